"""How far a point is from a classifier's training data.

A model keeps a small sample of its training rows, which costs a fit next to nothing. The rest is derived from
that sample when someone asks.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fluidml.tables import Rows

__all__ = ["Gauge", "Sample", "sample_of", "spread_over_classes", "squared_distances"]

Sample = NDArray[np.float32]

_SAMPLE_CELLS = 16_384
_FEWEST_ROWS, _MOST_ROWS = 32, 256
_PROBES = 64
_USUAL_QUANTILE = 0.95
_DOUBTED_ROWS = 4
# As a share of the columns' ranges. Without it, dense or repeated rows would make any other point look new.
_SHORTEST_REACH = 0.05
# A range below this share of the values' size is float32 rounding.
_ROUNDING = 1e-4
_FARTHEST = 1e15
_LARGEST = float(np.finfo(np.float32).max)


def spread_over_classes(classes: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """The positions of about `count` evenly spaced rows: half shared equally by the classes, half by size."""
    if len(classes) <= count:
        return np.arange(len(classes))
    sizes = np.bincount(classes)
    shares = count / 2 * (sizes / len(classes) + 1 / np.count_nonzero(sizes))
    quotas = np.minimum(sizes, np.ceil(shares).astype(np.intp))
    owner = np.repeat(np.arange(len(sizes)), quotas)
    rank = np.arange(len(owner)) - (quotas.cumsum() - quotas)[owner]
    places = (sizes.cumsum() - sizes)[owner] + (2 * rank + 1) * sizes[owner] // (2 * quotas[owner])
    # NumPy sorts 16-bit integers in linear time.
    positions: NDArray[np.intp] = np.argsort(classes.astype(np.int16), kind="stable")[places]
    return positions


def sample_of(rows: Rows, classes: NDArray[np.intp]) -> Sample:
    """Rows that stand for all of them, with some from every class. `classes` has each row's class number."""
    count = min(max(_SAMPLE_CELLS // rows.shape[1], _FEWEST_ROWS), _MOST_ROWS)
    sample = rows[spread_over_classes(classes, count)].clip(-_LARGEST, _LARGEST).astype(np.float32)
    sample.flags.writeable = False
    return sample


def squared_distances(these: Sample, those: Sample) -> Sample:
    """From each of `these` to each of `those`. Both must be centred, or rounding swamps the result."""
    # Not BLAS, whose threads would take the cores that answer predictions.
    squares: Sample = np.einsum("ik,jk->ij", these, those)
    squares *= -2
    squares += np.einsum("ik,ik->i", these, these)[:, None]
    squares += np.einsum("jk,jk->j", those, those)
    return np.maximum(squares, 0, out=squares)


class Gauge(NamedTuple):
    """Measures the distance to the nearest sampled row, with each column in units of its range.

    The result is 1 at a distance that 19 in 20 training rows are within.

    >>> rows = np.array([[0, 440], [0.01, 440], [0, 880], [0.01, 880]])
    >>> Gauge.of(sample_of(rows, np.arange(4))).novelty(np.array([[0, 440], [0.04, 880]])).round(2).tolist()
    [0.0, 1.5]
    """

    centre: Rows
    spread: Rows
    points: Sample
    reach: float

    @classmethod
    def of(cls, sample: Sample) -> "Gauge":
        low, high = sample.min(axis=0).astype(np.float64), sample.max(axis=0).astype(np.float64)
        centre, spread = (low + high) / 2, high - low
        varies = spread > 0
        spread[~varies] = spread[varies].mean() if varies.any() else max(np.abs(centre).max(), 1.0)
        spread = np.maximum(spread, _ROUNDING * np.abs(centre))
        points = ((sample - centre) / spread).astype(np.float32)
        reach = _SHORTEST_REACH * np.sqrt(max(1, int(varies.sum())))
        if len(points) > 1:
            probes = np.arange(0, len(points), -(-len(points) // _PROBES))
            squares = squared_distances(points[probes], points)
            squares[np.arange(len(probes)), probes] = np.inf
            nearest = np.sort(squares.min(axis=1))
            # A handful of rows understates how far the next one may fall.
            allowance = 1 + _DOUBTED_ROWS / len(points)
            reach = max(reach, allowance * np.sqrt(nearest[int(_USUAL_QUANTILE * len(nearest))]))
        for array in (centre, spread, points):
            array.flags.writeable = False
        return cls(centre, spread, points, float(reach))

    def novelty(self, rows: Rows) -> Rows:
        with np.errstate(over="ignore"):
            scaled = ((rows - self.centre) / self.spread).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
        nearest: Rows = np.sqrt(squared_distances(scaled, self.points).min(axis=1), dtype=np.float64)
        return nearest / self.reach
