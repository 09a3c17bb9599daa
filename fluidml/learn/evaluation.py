"""Judging predictions against the truth, and the layout of the reply that reports it.

A reply is a headline, `accuracy A rows N` or `rmse E rows N`, and then sections. Each section is
`name total shown`, followed by `shown` rows with the columns in `COLUMNS`.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fluidml import limits
from fluidml.atoms import Atom, atom_of
from fluidml.errors import FluidError, counted
from fluidml.plugin.messages import wire_bytes
from fluidml.tables import Rows, Table

__all__ = ["COLUMNS", "Evaluation", "Section", "fold_numbers", "judge_labels", "judge_values"]

COLUMNS: Mapping[str, tuple[str, ...]] = {
    "classes": ("label", "rows", "recall"),
    "confusion": ("label", "predicted", "rows"),
    "misjudged": ("id", "label", "predicted"),
    "outputs": ("column", "rmse", "mean-error", "largest-error", "r2"),
    "worst": ("id", "rmse"),
}
# A reply is one burst of UDP packets, which must fit the receiver's buffer.
_SECTION_BYTES = 16_000
_MISJUDGED_ROWS = 200
_WORST_ROWS = 10
_LARGEST = float(np.finfo(np.float32).max)

Row = tuple[Atom, ...]


class Section(NamedTuple):
    """The first `rows` of `total`."""

    total: int
    rows: tuple[Row, ...]


class Evaluation(NamedTuple):
    """
    >>> from fluidml.tables import LabelTable
    >>> truth = LabelTable.of("abcd", ["rim", "rim", "edge", "edge"])
    >>> reply = judge_labels(truth, truth.labels(), ["rim", "edge", "edge", "edge"]).atoms()
    >>> reply[:13]
    ['accuracy', 0.75, 'rows', 4, 'classes', 2, 2, 'rim', 2, 0.5, 'edge', 2, 1.0]
    >>> Evaluation.parse(reply).sections["misjudged"].rows
    (('b', 'rim', 'edge'),)
    >>> Evaluation.parse(reply).confusion_matrix()
    (['rim', 'edge'], [[1, 1], [0, 2]])
    """

    measure: str
    """`accuracy` or `rmse`."""
    score: float
    rows: int
    sections: Mapping[str, Section]

    def atoms(self) -> list[Atom]:
        atoms: list[Atom] = [self.measure, self.score, "rows", self.rows]
        for name, (total, rows) in self.sections.items():
            atoms += [name, total, len(rows), *(atom for row in rows for atom in row)]
        return atoms

    @classmethod
    def parse(cls, atoms: Sequence[Any]) -> "Evaluation":
        """The inverse of `atoms`. It stops at a section that a later release has added."""
        if len(atoms) < 4 or atoms[0] not in ("accuracy", "rmse"):
            raise FluidError("badargs", "this is not the reply to evaluate or crossvalidate")
        sections, at = {}, 4
        while at < len(atoms) and atoms[at] in COLUMNS:
            name, total, shown = atoms[at : at + 3]
            width, start = len(COLUMNS[name]), at + 3
            at = start + int(shown) * width
            rows = tuple(tuple(atoms[row : row + width]) for row in range(start, at, width))
            sections[name] = Section(int(total), rows)
        return cls(atoms[0], float(atoms[1]), int(atoms[3]), sections)

    def confusion_matrix(self) -> tuple[list[Atom], list[list[int]]]:
        """Labels, and counts with a row for each true label and a column for each predicted one."""
        cells = {(label, given): int(rows) for label, given, rows in self.sections["confusion"].rows}
        listed = [row[0] for row in self.sections["classes"].rows]
        labels = list(dict.fromkeys([*listed, *(label for pair in cells for label in pair)]))
        return labels, [[cells.get((label, given), 0) for given in labels] for label in labels]


def judge_labels(source: Table[Any], truth: Sequence[str], predicted: Sequence[str]) -> Evaluation:
    """`truth` and `predicted` have a label for each row of `source`."""
    sizes: Counter[str] = Counter()
    cells: Counter[tuple[str, str]] = Counter()
    wrong = []
    # A Python loop, as Counter's own would hold the GIL until the last row.
    for position, (label, given) in enumerate(zip(truth, predicted, strict=True)):
        sizes[label] += 1
        cells[label, given] += 1
        if label != given:
            wrong.append(position)
    shown = wrong[:_MISJUDGED_ROWS]
    classes = ((atom_of(label), size, cells[label, label] / size) for label, size in sizes.items())
    confusion = ((atom_of(label), atom_of(given), rows) for (label, given), rows in cells.most_common())
    misjudged = (
        (atom_of(id), atom_of(truth[position]), atom_of(predicted[position]))
        for id, position in zip(source.ids_at(np.array(shown, np.intp)), shown, strict=True)
    )
    sections = {
        "classes": _section(len(sizes), classes),
        "confusion": _section(len(cells), confusion),
        "misjudged": _section(len(wrong), misjudged),
    }
    return Evaluation("accuracy", (len(truth) - len(wrong)) / len(truth), len(truth), sections)


def judge_values(source: Table[Any], truth: Rows, predicted: Rows) -> Evaluation:
    """`truth` and `predicted` have a row for each row of `source`. A constant column has an r2 of 0."""
    truth = truth.clip(-_LARGEST, _LARGEST)
    errors = np.abs(predicted.clip(-_LARGEST, _LARGEST) - truth).clip(max=_LARGEST)
    squares = np.square(errors)
    by_column, by_row, variance = squares.mean(axis=0), squares.mean(axis=1), (truth - truth[0]).var(axis=0)
    with np.errstate(over="ignore"):
        unexplained = np.divide(by_column, variance, out=np.ones_like(variance), where=variance > 0)
    columns = [
        np.sqrt(by_column),
        errors.mean(axis=0),
        errors.max(axis=0),
        1 - unexplained.clip(max=_LARGEST),
    ]
    outputs = ((number, *row) for number, row in enumerate(np.column_stack(columns).tolist()))
    worst = np.argsort(-by_row, kind="stable")[:_WORST_ROWS]
    worst_rows = zip(map(atom_of, source.ids_at(worst)), np.sqrt(by_row[worst]).tolist(), strict=True)
    sections = {"outputs": _section(truth.shape[1], outputs), "worst": _section(len(truth), worst_rows)}
    return Evaluation("rmse", float(np.sqrt(by_column.mean())), len(truth), sections)


def fold_numbers(rows: int, folds: int, classes: NDArray[np.intp] | None = None) -> NDArray[np.intp]:
    """Row number modulo `folds`. If that puts a whole class in one fold, rows are counted class by class.

    >>> fold_numbers(4, 2, np.array([0, 0, 1, 1])).tolist(), fold_numbers(4, 2, np.array([0, 1, 0, 1])).tolist()
    ([0, 1, 0, 1], [0, 0, 1, 1])
    """
    if folds < 2:
        raise FluidError("badargs", f"crossvalidate needs at least 2 folds, got {folds}")
    if rows < 2:
        raise FluidError("shape", f"crossvalidate needs at least 2 rows, got {counted(rows, 'row')}")
    folds = min(folds, rows)
    limits.check(folds, limits.FOLDS, "folds")
    numbers = np.arange(rows) % folds
    if classes is not None:
        sizes = np.bincount(classes)
        folds_reached = np.bincount(np.unique(classes * folds + numbers) // folds)
        if ((sizes > 1) & (folds_reached == 1)).any():
            numbers[np.argsort(classes, kind="stable")] = numbers.copy()
    return numbers


def _section(total: int, rows: Iterable[Row]) -> Section:
    taken, room = [], _SECTION_BYTES
    for row in rows:
        room -= sum(map(wire_bytes, row))
        if room < 0:
            break
        taken.append(row)
    return Section(total, tuple(taken))
