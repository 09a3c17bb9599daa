"""The errors that a request can end with."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Literal

Code = Literal[
    "noobject",
    "nomessage",
    "badargs",
    "notfound",
    "exists",
    "shape",
    "notfitted",
    "busy",
    "cancelled",
    "diverged",
    "file",
    "denied",
    "limit",
    "internal",
]


class FluidError(Exception):
    """A refused or failed request: `code` is for patches, `text` for people."""

    def __init__(self, code: Code, text: str) -> None:
        super().__init__(code, text)
        self.code = code
        self.text = text

    def __str__(self) -> str:
        return self.text


def not_fitted(name: str) -> FluidError:
    remedy = "Send fit, or read a model. If one is under way, wait for its reply or add @wait 1."
    return FluidError("notfitted", f"{name} is not fitted yet. {remedy}")


def wrong_width(name: str, wanted: int, given: int, source: str | None = None) -> FluidError:
    """For a point or, with the name of a `source`, a set."""
    found = f"got {given}" if source is None else f'but "{source}" has {given}'
    return FluidError("shape", f"{name} takes {counted(wanted, 'value')}, {found}")


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def some_of(items: Sequence[object], most: int = 5) -> str:
    """
    >>> some_of(range(9), most=3)
    '0, 1, 2, ...'
    """
    return ", ".join(str(item) for item in items[:most]) + (", ..." if len(items) > most else "")


def suggestion(name: str, names: Iterable[str]) -> str:
    # Only a few are compared closely, because this runs on the scheduler.
    alike = [
        each for each in names if each[:1].lower() == name[:1].lower() and abs(len(each) - len(name)) < 4
    ]
    closest = get_close_matches(name[:40], alike[:12], n=1)
    return f' Did you mean "{closest[0]}"?' if closest else ""
