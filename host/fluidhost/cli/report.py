"""An evaluation as plain tables. Labels and ids are shown as they are, with control characters spelt out."""

from collections.abc import Sequence

from rich.cells import cell_len

from fluidhost.cli.words import printable
from fluidml.atoms import Atom
from fluidml.errors import counted
from fluidml.learn.evaluation import Evaluation, Section

_MOST_CLASSES_IN_MATRIX = 16
_MOST_LISTED = 20


def report(evaluation: Evaluation, folds: int | None, outputs: Sequence[str]) -> str:
    """`outputs` are the headings of a regressor's targets, if they are known."""
    scope = f"on {counted(evaluation.rows, 'row')}" + (f", cross-validated in {folds} folds" if folds else "")
    if evaluation.measure == "accuracy":
        parts = [f"accuracy {evaluation.score:.1%} {scope}", *_for_labels(evaluation)]
    else:
        parts = [f"rmse {evaluation.score:.4g} {scope}", *_for_values(evaluation, outputs)]
    return "\n\n".join(parts) + "\n"


def _for_labels(evaluation: Evaluation) -> list[str]:
    classes, confusion, misjudged = (
        evaluation.sections[name] for name in ("classes", "confusion", "misjudged")
    )
    recalls = [(label, rows, f"{recall:.1%}") for label, rows, recall in classes.rows]
    parts = [_table(_title("Classes", len(recalls), classes), ("label", "rows", "recall"), recalls, 1)]
    if not misjudged.total:
        return parts
    labels, counts = evaluation.confusion_matrix()
    if len(labels) <= _MOST_CLASSES_IN_MATRIX and len(confusion.rows) == confusion.total:
        # Numbers head the columns, so that long labels do not make the table wider than the terminal.
        numbers = [f"({number})" for number in range(1, len(labels) + 1)]
        matrix = [
            (number, label, *(count or "." for count in row))
            for number, label, row in zip(numbers, labels, counts, strict=True)
        ]
        parts.append(_table("Confusion: a column for each prediction", ("", "label", *numbers), matrix, 2))
    elif wrong := [row for row in confusion.rows if row[0] != row[1]][:_MOST_LISTED]:
        parts.append(_table("Commonest confusions", ("label", "predicted", "rows"), wrong, 2))
    listed = misjudged.rows[:_MOST_LISTED]
    return [
        *parts,
        _table(_title("Misjudged", len(listed), misjudged), ("id", "label", "predicted"), listed, 3),
    ]


def _for_values(evaluation: Evaluation, names: Sequence[str]) -> list[str]:
    outputs, worst = evaluation.sections["outputs"], evaluation.sections["worst"]
    errors = [
        (names[int(column)] if len(names) == outputs.total else column, *(f"{each:.4g}" for each in figures))
        for column, *figures in outputs.rows
    ]
    headings = ("output", "rmse", "mean error", "largest error", "r2")
    return [
        _table(_title("Outputs", len(errors), outputs), headings, errors, 1),
        _table("Worst rows", ("id", "rmse"), [(id, f"{error:.4g}") for id, error in worst.rows], 1),
    ]


def _title(name: str, shown: int, section: Section) -> str:
    return name if shown == section.total else f"{name}: the first {shown:,} of {section.total:,}"


def _table(title: str, headings: Sequence[str], rows: Sequence[Sequence[Atom]], text_columns: int) -> str:
    """The first `text_columns` are aligned left. Unlike rich's tables, it never wraps or cuts a label."""
    cells = [[printable(str(cell)).replace("\n", r"\n") for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = [title]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [cell + gaps[at] if at < text_columns else gaps[at] + cell for at, cell in enumerate(row)]
        lines.append("  ".join(["", *padded]).rstrip())
    return "\n".join(lines)
