"""Choosing rows and columns of a data set."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fluidml import limits
from fluidml.errors import FluidError, counted
from fluidml.learn.pairing import Named
from fluidml.tables import PointTable, Rows

COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


class Condition(NamedTuple):
    column: int
    comparison: str
    value: float

    def __str__(self) -> str:
        return f"{self.column} {self.comparison} {self.value:g}"

    def holds(self, rows: Rows) -> NDArray[np.bool_]:
        column = rows[:, self.column]
        # A patch sends 0.1 as a float32 and a file holds it as a float64. Both are the 0.1 that the user means.
        with np.errstate(over="ignore"):
            same = column == float(np.float32(self.value))
        result: NDArray[np.bool_] = COMPARISONS[self.comparison](
            np.where(same, self.value, column), self.value
        )
        return result


@dataclass(frozen=True)
class Query:
    """A row passes if all of `required` hold, or any of `alternatives`."""

    columns: int = 0
    """A bit for each chosen column."""
    required: tuple[Condition, ...] = ()
    alternatives: tuple[Condition, ...] = ()
    limit: int = 0

    def chosen(self) -> list[int]:
        """
        >>> Query(0b1010).chosen()
        [1, 3]
        """
        packed = np.frombuffer(self.columns.to_bytes(limits.COLUMNS // 8, "little"), np.uint8)
        return list(np.flatnonzero(np.unpackbits(packed, bitorder="little")).tolist())


def checked_column(column: int) -> int:
    if column < 0:
        raise FluidError("badargs", f"columns count from 0, got {column}")
    limits.check(column + 1, limits.COLUMNS, "columns")
    return column


def condition(column: int, comparison: str, value: float) -> Condition:
    if comparison not in COMPARISONS:
        raise FluidError(
            "badargs", f'"{comparison:.40}" is no comparison; use one of {" ".join(COMPARISONS)}'
        )
    return Condition(checked_column(column), comparison, value)


def selected(query: Query, source: Named[PointTable], joined: Named[PointTable] | None = None) -> PointTable:
    """With `joined`, only the ids that it has too, and its columns first."""
    table, columns = source.require_rows(), query.chosen()
    last = max([*columns[-1:], *(each.column for each in query.required + query.alternatives)], default=0)
    if last >= table.cols:
        width = f'"{source.name}" has {counted(table.cols, "column")}, counted from 0'
        raise FluidError(
            "shape", f"the query uses column {last}, but {width}. Send clear and build it again."
        )
    rows = table.array()
    passes = np.ones(len(rows), np.bool_)
    for each in query.required:
        passes &= each.holds(rows)
    for each in query.alternatives:
        passes |= each.holds(rows)
    if query.limit:
        passes &= np.cumsum(passes) <= query.limit
    parts = []
    if joined is not None:
        partners = table.positions_in(joined.require_rows())
        passes &= partners >= 0
        parts.append(joined.table.array().take(partners[passes], axis=0))
    parts.append(rows.take(np.flatnonzero(passes), axis=0).take(columns, axis=1))
    ids = (id for id, passed in zip(table.ids(), passes, strict=True) if passed)
    return PointTable.of(ids, np.concatenate(parts, axis=1))
