"""Nearest neighbours, and the labels and values that they suggest."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fluidml import limits
from fluidml.learn import distances as kernels
from fluidml.learn.frozen import Ids, Positions, moderate, read_only
from fluidml.learn.pairing import Named, paired_classes, paired_values
from fluidml.learn.tree import LabelledTree, Tree, ValuedTree, tree_order
from fluidml.tables import LabelTable, PointTable, Rows

_NO_BUDGET = 2**62
_VALUES_AT_A_TIME = 1 << 18


class Found(NamedTuple):
    """A row for each point that was looked up, nearest first."""

    positions: Positions
    distances: Rows


def fit_tree(source: Named[PointTable]) -> Tree:
    return Tree(*_arranged(source)[:2])


def fit_labelled(inputs: Named[PointTable], targets: Named[LabelTable]) -> LabelledTree:
    numbers, classes = paired_classes(inputs, targets)
    ids, rows, order = _arranged(inputs)
    return LabelledTree.of(Tree(ids, rows), numbers.take(order), classes)


def fit_valued(inputs: Named[PointTable], targets: Named[PointTable]) -> ValuedTree:
    values = moderate(paired_values(inputs, targets), f'"{targets.name}"')
    ids, rows, order = _arranged(inputs)
    return ValuedTree(ids, rows, values.take(order, axis=0))


def nearest_within(tree: Tree, points: Rows, count: int, radius: float, budget: int) -> Found | None:
    """None if it takes more than about `budget` operations. A radius (0 is none) suits one point only."""
    if points.shape[1] != tree.cols or not 0 < count <= len(tree):
        raise ValueError(f"{count} neighbours of {points.shape} points among {tree.rows.shape}")
    positions, distances = np.empty((len(points), count), np.intp), np.empty((len(points), count))
    reach = max(radius * radius, 5e-324) if radius else np.inf
    size = kernels.search(
        tree.rows, read_only(points), reach, budget, kernels.search_stack(), positions, distances
    )
    if size == kernels.GAVE_UP:
        return None
    return Found(positions, distances) if size == count else Found(positions[:, :size], distances[:, :size])


def nearest(tree: Tree, points: Rows, count: int, radius: float = 0) -> Found:
    found = nearest_within(tree, points, count, radius, _NO_BUDGET)
    assert found is not None
    return found


def nearest_in_blocks(tree: Tree, points: Rows, count: int, width: int = 1) -> Iterator[Found]:
    """A few points at a time, so that `count` or `width` values for each take little memory."""
    step = max(1, _VALUES_AT_A_TIME // max(count, width))
    return (nearest(tree, points[start : start + step], count) for start in range(0, len(points), step))


def voted(tree: LabelledTree, found: Found, by_distance: bool) -> tuple[Positions, Rows]:
    """For each point, the class that wins and every class's share of the vote."""
    points = len(found.positions)
    winners, shares = np.zeros(points, np.intp), np.zeros((points, len(tree.classes)))
    kernels.vote(found.positions, found.distances, by_distance, tree.numbers, shares, winners)
    return winners, shares


def blended(tree: ValuedTree, found: Found, by_distance: bool) -> Rows:
    means = np.zeros((len(found.positions), tree.targets.shape[1]))
    kernels.blend(found.positions, found.distances, by_distance, tree.targets, means)
    return means


def predicted_values(tree: ValuedTree, points: Rows, count: int, by_distance: bool) -> Rows:
    limits.check(len(points) * tree.targets.shape[1], limits.CELLS, "values in one data set")
    return np.concatenate(
        [blended(tree, each, by_distance) for each in nearest_in_blocks(tree, points, count)]
    )


def warm_up() -> None:
    ids, rows = Ids.of("a"), np.zeros((1, 1))
    found = nearest(Tree(ids, rows), rows, 1)
    voted(LabelledTree.of(Tree(ids, rows), np.zeros(1, np.intp), ("a",)), found, True)
    blended(ValuedTree(ids, rows, rows), found, True)


def _arranged(source: Named[PointTable]) -> tuple[Ids, Rows, Positions]:
    rows = moderate(source.require_rows().array(), f'"{source.name}"')
    order = tree_order(rows)
    return Ids.of(source.table.ids()).reordered(order), rows.take(order, axis=0), order
