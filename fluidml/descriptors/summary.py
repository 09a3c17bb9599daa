"""Statistics over frames, as FluCoMa's BufStats gives them."""

import numpy as np
from numpy.typing import ArrayLike

from fluidml.descriptors.framing import Floats, Values
from fluidml.descriptors.settings import STATISTICS, Stats
from fluidml.errors import FluidError, counted


def statistics(frames: ArrayLike, settings: Stats, weights: ArrayLike | None = None) -> Values:
    """A row for each of `settings.names`, with a value for each column of `frames`.

    Negative weights count as 0. If no weight is positive, the result is zeros.

    >>> statistics([[1, 10], [3, 10]], Stats(select=("mean", "std"))).tolist()
    [[2.0, 10.0], [1.0, 0.0]]
    """
    values = np.asarray(frames, np.float32)
    if values.ndim != 2 or len(values) <= settings.numderivs:
        raise FluidError(
            "shape",
            f"statistics with numderivs {settings.numderivs} need a table of at least "
            f"{counted(settings.numderivs + 1, 'row')}, not one of shape {values.shape}",
        )
    shares = None if weights is None else np.asarray(weights, np.float64)
    if shares is not None and shares.shape != (len(values),):
        raise FluidError("shape", f"{counted(len(values), 'row')} need one weight each, not {shares.shape}")
    if not np.isfinite(values).all() or (shares is not None and not np.isfinite(shares).all()):
        raise FluidError("badargs", "statistics need finite numbers; remove the NaN or infinity")
    return summarise(values, settings, shares)


def summarise(frames: Values, settings: Stats, weights: Floats | None = None) -> Values:
    """`statistics` without the checks. Differences for which there are too few frames give zeros."""
    series = np.ascontiguousarray(frames.T, np.float64)
    out = np.zeros((settings.numderivs + 1, len(settings.select), len(series)), np.float32)
    if settings.outlierscutoff >= 0:
        first, third = _percentiles(series, [25, 75]).T[:, :, None]
        margin = settings.outlierscutoff * (third - first)
        kept = ((series >= first - margin) & (series <= third + margin)).all(axis=0)
        if kept.any():
            series, weights = series.compress(kept, axis=1), None if weights is None else weights[kept]
    if weights is not None:
        weights = np.maximum(weights, 0)
        if not weights.any():
            return out.reshape(-1, len(series))
        weights /= weights.sum()
    for order in range(min(len(out), series.shape[1])):
        if order:
            # As in FluCoMa, the remaining weights are not scaled back up to a sum of 1.
            series, weights = series[:, 1:] - series[:, :-1], None if weights is None else weights[1:]
        found = _describe(series, settings, weights)
        for row, name in enumerate(settings.select):
            out[order, row] = found[STATISTICS.index(name)]
    return out.reshape(-1, len(series))


def _describe(series: Floats, settings: Stats, weights: Floats | None) -> Floats:
    """A row for each of STATISTICS."""
    from fluidml.descriptors import kernels

    found, count = np.empty((len(STATISTICS), len(series))), series.shape[1]
    shares, divisor = (np.ones(count), count) if weights is None else (weights, 1)
    kernels.moments(series, shares, divisor, found)
    if settings.select[-1] in ("low", "mid", "high"):
        percents = [settings.low, settings.middle, settings.high]
        picks = _percentiles(series, percents) if weights is None else _weighted(series, percents, weights)
        found[4:] = picks.T
    return found


def _percentiles(series: Floats, percents: list[float]) -> Floats:
    return np.sort(series, axis=1)[:, [round(each / 100 * (series.shape[1] - 1)) for each in percents]]


def _weighted(series: Floats, percents: list[float], weights: Floats) -> Floats:
    """The low, middle and high percentile: the value at which the running weight comes nearest."""
    count = series.shape[1]
    out = np.empty((len(series), 3))
    for values, picks in zip(series, out, strict=True):
        order = np.argsort(values, kind="stable")
        running = np.cumsum(weights[order])
        running[0] = 0
        for which, unreached in enumerate((0, (count - 1) // 2, count - 1)):
            share = percents[which] / 100
            index = max(1, int(np.searchsorted(running, share)))
            if index == count:
                index = unreached
            else:
                under, over = share - running[index - 1], running[index] - share
                index -= int(under <= over if which == 0 else under < over)
            picks[which] = values[order[index]]
    return out
