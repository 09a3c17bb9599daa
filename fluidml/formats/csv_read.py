"""Ids, values and labels from the columns of a CSV or TSV table. docs/files.md has the rules."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fluidml import atoms, limits
from fluidml.errors import FluidError, some_of
from fluidml.formats import cells
from fluidml.formats.csv_table import ID_NAMES, INDEX_NAME, LABEL_NAMES, Table, parse_table
from fluidml.formats.fields import in_file, quoted

# These mean ids only over a column that counts the rows: "index" is also a synthesis parameter.
_COUNTER_NAME = re.compile(r"index|idx|row|no\.?|nr\.?|#|name|point|.*[ _]id")
_WHOLE = re.compile(r"[0-9]{1,18}")
_QUANTITY = re.compile(r"[-+(\$\u20ac\u00a3]*[0-9][0-9.,]*\s?([-%)\u00b0\u20ac]|[A-Za-z]{1,3})?")
_ZERO_PADDED = re.compile(r"0[0-9]+")
# From this many rows up, a column that counts them exactly is no coincidence.
_CONVINCING_ROWS = 8


def points(text: str, key: str | None) -> tuple[list[str], NDArray[np.float64]]:
    """Every column of values except those that `key` names."""
    table, chosen = _table(text, key)
    id_column = _id_column(table, chosen)
    columns = _value_columns(table, id_column, chosen)
    for column in columns:
        if _is_text(table, column):
            example = next(filter(cells.is_word, table.cells(column)))
            remedy = (
                "Remove that column, or leave only numbers in it"
                if chosen
                else "If it holds labels, name it after the path, or with --label on the command line"
            )
            raise FluidError(
                "file", f"{table.title(column)} holds text, such as {quoted(example)}. {remedy}."
            )
    ids, values = _ids(table, id_column), _values(table, columns)
    if len(ids) > 2 and ids[-1].lower() in ("total", "totals", "sum"):
        with np.errstate(all="ignore"):
            if np.allclose(values[:-1].sum(axis=0), values[-1], rtol=1e-3):
                raise FluidError("file", f"line {table.rows[-1].line} is the total of the others. Remove it.")
    return ids, values


def columns(text: str, key: str | None) -> tuple[list[str], NDArray[np.float64]]:
    """Only the columns that `key` names, in its order."""
    if not key:
        return points(text, None)
    table, chosen = _table(text, key)
    return _ids(table, _id_column(table, chosen)), _values(table, chosen)


def labels(text: str, key: str | None) -> tuple[list[str], list[str]]:
    table, chosen = _table(text, key)
    if len(chosen) > 1:
        raise FluidError("file", f"labels come from one column, but {quoted(key or '')} names {len(chosen)}")
    if not table.rows:
        return [], []
    column = chosen[0] if chosen else _label_column(table)
    first = table.columns[0]
    is_pair = not chosen and len(table.columns) == 2 and column != first
    has_ids = is_pair and not _has_fractions(table, first)
    return _ids(table, first if has_ids else _id_column(table, [column])), _texts(table, column)


def holds_labels(text: str, key: str | None) -> bool:
    table, chosen = _table(text, key)
    content = _content_columns(table)
    if not chosen and len(content) > 1 and _named_id_column(table, []) is None:
        content = content[1:]  # Text in the first column is ids.
    # Whole numbers beside words are class names. A word among measurements is a mistake to report.
    return any(
        _is_text(table, column)
        or (any(map(cells.is_word, table.cells(column))) and not _has_fractions(table, column))
        for column in chosen or content
    )


def headings(text: str, key: str | None, *, every: bool = False) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those of the columns that `points` takes, and of those that `key` names. Empty without a header.

    With `every`, a column that only its content marks as ids counts among the first.
    """
    table, chosen = _table(text, key)
    if table.header is None:
        return (), ()
    others = _value_columns(table, None if every else _id_column(table, chosen), chosen)
    return tuple(table.header[each] for each in others), tuple(table.header[each] for each in chosen)


def _table(text: str, key: str | None) -> tuple[Table, list[int]]:
    """The table, and the columns that `key` names."""
    key = (key or "").strip()
    names = [name.strip() for name in key.split(",") if name.strip()]
    table = parse_table(text, [key, *names])
    if key and key in (table.header or ()):
        names = [key]
    return table, list(dict.fromkeys(_find_column(table, name) for name in names))


def _find_column(table: Table, name: str) -> int:
    header = table.header or []
    found = [column for column, heading in enumerate(header) if heading == name] or [
        column for column in table.columns if table.name(column) == name.lower()
    ]
    if len(found) > 1:
        raise FluidError("file", f"{len(found)} columns are named {quoted(name)}. Rename all but one.")
    if found:
        return found[0]
    if _WHOLE.fullmatch(name) and int(name) - 1 in table.columns:
        return int(name) - 1
    numbers = f"a column number from 1 to {table.columns[-1] + 1}"
    names = some_of([quoted(heading) for heading in header if heading], 12)
    remedy = f"Give one of {names}, or {numbers}" if header else f"It has no header, so give {numbers}"
    raise FluidError("file", f"there is no column {quoted(name)}. {remedy}.")


def _content_columns(table: Table) -> list[int]:
    """The columns that are not headed as ids or as an index."""
    columns = list(table.columns)
    while table.header and columns and INDEX_NAME.fullmatch(table.name(columns[0]) or ""):
        del columns[0]
    return [column for column in columns if table.name(column) not in ID_NAMES]


def _value_columns(table: Table, id_column: int | None, chosen: Sequence[int]) -> list[int]:
    return [column for column in _content_columns(table) if column != id_column and column not in chosen]


def _named_id_column(table: Table, chosen: Sequence[int]) -> int | None:
    named = [column for column in table.columns if table.name(column) in ID_NAMES and column not in chosen]
    if len(named) > 1:
        raise FluidError("file", f"{len(named)} columns are headed as ids. Rename all but one.")
    return named[0] if named else None


def _id_column(table: Table, chosen: Sequence[int]) -> int | None:
    named = _named_id_column(table, chosen)
    if named is not None:
        return named
    content = _content_columns(table)
    rest = [column for column in content if column not in chosen]
    if rest and len(table.columns) > 1 and _has_text_ids(table, rest[0]):
        return rest[0]
    first = table.columns[0]
    if first in chosen or len(table.columns) == 1:
        return None
    return first if first not in content or _has_numeric_ids(table, first, rest[1:]) else None


def _has_text_ids(table: Table, column: int) -> bool:
    if table.name(column) in LABEL_NAMES or not _is_text(table, column):
        return False
    if all(_QUANTITY.fullmatch(cell.strip()) for cell in table.cells(column) if cells.is_word(cell)):
        raise FluidError(
            "file",
            f"{table.title(column)} ({quoted(table.rows[0].cells[column])}, ...) could be ids, or values "
            'with units. Head it "id", or leave only numbers in it.',
        )
    return True


def _has_numeric_ids(table: Table, first: int, others: list[int]) -> bool:
    column = [cell.strip() for cell in table.cells(first)]
    if not all(map(_WHOLE.fullmatch, column)):
        return False
    if any(map(_ZERO_PADDED.fullmatch, column)):
        return True
    distinct = set(map(int, column))
    if len(distinct) < max(len(column), 2):
        return False
    counts_rows = min(distinct) <= 1 and max(distinct) - min(distinct) == len(column) - 1
    if table.header:
        name = table.name(first) or ""
        return bool(_COUNTER_NAME.fullmatch(name)) and (counts_rows or name.endswith("id"))
    if counts_rows and len(column) >= _CONVINCING_ROWS:
        return True
    if counts_rows or all(_has_fractions(table, other) for other in others):
        raise FluidError(
            "file",
            f"the first column ({some_of(column, 3)}) could be ids or values. Add a header line that "
            'names it "id", or something else if it holds values.',
        )
    return False


def _label_column(table: Table) -> int:
    content = _content_columns(table)
    named = [column for column in content if table.name(column) in LABEL_NAMES]
    text = [column for column in content if _is_text(table, column)]
    after_ids = [column for column in text if column != content[0] or _named_id_column(table, []) is not None]
    second = content[1:] if len(table.columns) == 2 else []
    for candidates in (content, named, after_ids, second, text):
        if len(candidates) == 1:
            return candidates[0]
    choices = some_of([table.title(column) for column in text or content], 8)
    remedy = f"Name one after the path: {choices}" if choices else 'Add a column "label"'
    raise FluidError("file", f"no one column stands out as the labels. {remedy}.")


def _is_text(table: Table, column: int) -> bool:
    """Decided by majority, so that one mistyped number is reported rather than changing the layout."""
    sample = [row.cells[column] for row in table.rows[:: max(1, len(table.rows) // 50)]]
    return sum(map(cells.is_word, sample)) > sum(map(cells.is_number, sample))


def _has_fractions(table: Table, column: int) -> bool:
    return any(cells.is_number(cell) and re.search(r"[.,]0*[1-9]", cell) for cell in table.cells(column))


def _ids(table: Table, column: int | None) -> list[str]:
    if column is None:
        return [str(index) for index in range(len(table.rows))]
    ids = _texts(table, column)
    lines: dict[str, int] = {}
    for name, row in zip(ids, table.rows, strict=True):
        if lines.setdefault(name, row.line) != row.line:
            raise FluidError(
                "file",
                f"lines {lines[name]} and {row.line} have the same id, {quoted(name)}, in "
                f"{table.title(column)}. Make the ids differ or, if that column holds labels, name it after "
                "the path or with --label.",
            )
    return ids


def _texts(table: Table, column: int) -> list[str]:
    texts = cells.texts(table.cells(column))
    for text, row in zip(texts, table.rows, strict=True):
        try:
            atoms.checked_text(text)
        except FluidError as error:
            raise in_file(f"line {row.line}, {table.title(column)}", error) from None
    return texts


def _values(table: Table, columns: list[int]) -> NDArray[np.float64]:
    if not table.rows:
        return np.empty((0, 0))
    if not columns:
        raise FluidError("file", "it has no column of numbers")
    limits.check(len(columns), limits.COLUMNS, "columns")

    def place(index: int) -> str:
        row, column = divmod(index, len(columns))
        return f"line {table.rows[row].line}, {table.title(columns[column])}"

    flat = [row[column] for _, row in table.rows for column in columns]
    return cells.numbers(flat, table.delimiter, place).reshape(-1, len(columns))
