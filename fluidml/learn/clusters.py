"""k-means."""

from typing import NamedTuple

import numpy as np

from fluidml import limits
from fluidml.learn import distances as kernels
from fluidml.learn.frozen import Positions, read_only
from fluidml.tables import Rows

STARTS = ("partition", "points", "sampling")
# Relative to a point's own squared length. A point this near its mean is off it by rounding alone.
_ROUNDING = 1e-24


class Assignment(NamedTuple):
    nearest: Positions
    squares: Rows
    sums: Rows
    counts: Positions


def assigned(rows: Rows, means: Rows) -> Assignment:
    """Each row's nearest mean and squared distance to it; and each cluster's sum and size."""
    _check_widths(rows, means)
    result = Assignment(
        np.empty(len(rows), np.intp),
        np.empty(len(rows)),
        np.zeros(means.shape),
        np.zeros(len(means), np.intp),
    )
    kernels.assign(read_only(rows), read_only(means), *result)
    return result


def squared_distances(rows: Rows, means: Rows) -> Rows:
    _check_widths(rows, means)
    limits.check(len(rows) * len(means), limits.CELLS, "values in one data set")
    squares = np.empty((len(rows), len(means)))
    kernels.all_squares(read_only(rows), read_only(means), squares)
    return squares


def first_means(rows: Rows, count: int, start: str, seed: int) -> Rows:
    random = np.random.default_rng(None if seed < 0 else seed)
    if start == "sampling":
        return _spread_out(rows, count, random)
    shuffled = np.argsort(random.random(len(rows)))
    if start == "points":
        return rows.take(shuffled[:count], axis=0)
    return np.array([rows.take(shuffled[part::count], axis=0).mean(axis=0) for part in range(count)])


def refined(rows: Rows, means: Rows, iterations: int) -> tuple[Rows, Assignment]:
    """The means after Lloyd's iterations, and the last assignment.

    >>> refined(np.array([[0.0], [2], [10]]), np.array([[0.0], [3]]), 9)[0].tolist()
    [[1.0], [10.0]]
    """
    previous = None
    for _ in range(iterations):
        assignment = assigned(rows, means)
        if not assignment.counts.all():
            means = _revived(rows, means, assignment)
            assignment = assigned(rows, means)
        if previous is not None and np.array_equal(previous, assignment.nearest):
            break
        previous, counts = assignment.nearest, assignment.counts[:, None]
        means = np.where(counts > 0, assignment.sums / np.maximum(counts, 1), means)
    return read_only(means), assignment


def warm_up() -> None:
    rows = np.zeros((1, 1))
    refined(rows, first_means(rows, 1, STARTS[0], 0), 1)
    squared_distances(rows, rows)


def _revived(rows: Rows, means: Rows, assignment: Assignment) -> Rows:
    """Move the mean of each empty cluster to the row that is farthest from any."""
    means, squares = means.copy(), assignment.squares
    for empty in np.flatnonzero(assignment.counts == 0):
        farthest = squares.argmax()
        if squares[farthest] <= _ROUNDING * np.square(rows[farthest]).sum():
            break
        means[empty] = rows[farthest]
        squares = np.minimum(squares, _squares_to(rows, farthest))
    return means


def _spread_out(rows: Rows, count: int, random: "np.random.Generator") -> Rows:
    """k-means++: a row's chance grows with its squared distance from those already chosen."""
    chosen = [random.integers(len(rows))]
    squares = _squares_to(rows, chosen[0])
    while len(chosen) < count:
        totals = np.cumsum(squares)
        chosen.append(np.searchsorted(totals[:-1], random.random() * totals[-1], side="right"))
        squares = np.minimum(squares, _squares_to(rows, chosen[-1]))
    return rows[chosen]


def _squares_to(rows: Rows, position: int | np.intp) -> Rows:
    return squared_distances(rows, rows[position : position + 1])[:, 0]


def _check_widths(rows: Rows, means: Rows) -> None:
    if rows.shape[1] != means.shape[1] or not len(means):
        raise ValueError(f"rows of shape {rows.shape} do not suit means of shape {means.shape}")
