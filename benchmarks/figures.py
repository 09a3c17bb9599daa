"""Taking a figure beside its baseline, and printing it against its target."""

from collections.abc import Callable, Sequence
from statistics import median


def alternating(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each measure. They take turns, so that a slow spell of the machine hits all alike."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [median(column) for column in zip(*samples, strict=True)]


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[round(share * (len(values) - 1))]


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def show(
    what: str,
    value: float,
    unit: str = "",
    *,
    least: float | None = None,
    most: float | None = None,
    note: str = "",
) -> None:
    verdict = ""
    if least is not None:
        verdict = f"{'met' if value >= least else 'MISSED'} (at least {least:.4g})"
    elif most is not None:
        verdict = f"{'met' if value <= most else 'MISSED'} (at most {most:.4g})"
    print(f"  {what:<52} {value:>9.4g} {unit:<8} {verdict:<26} {note}".rstrip(), flush=True)
