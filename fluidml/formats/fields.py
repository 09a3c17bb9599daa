"""Checked values from a parsed JSON document.

Max's dictionaries turn a one-element array into its element, a label such as "60" into a number, and
an empty array or dictionary into null. These functions undo that, and refuse everything else.
"""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fluidml import atoms, limits
from fluidml.errors import FluidError, counted

__all__ = ["Document", "integer", "matrix", "number", "section", "sections", "texts", "vector"]

Document = dict[str, Any]

# Compared by type(), because isinstance() takes true and false for numbers.
_NUMBER_TYPES = {int, float}


def integer(document: Document, key: str) -> int:
    value = number(document, key)
    if not value.is_integer():
        raise FluidError("file", f'"{key}" must be a whole number, but is {value}')
    return int(value)


def number(document: Document, key: str) -> float:
    value = bare(_required(document, key))
    if type(value) not in _NUMBER_TYPES or not math.isfinite(value):
        raise FluidError("file", f'"{key}" must be a number, but is {described(value)}')
    return float(value)


def vector(document: Document, key: str, length: int | None = None) -> NDArray[np.float64]:
    values = listed(document.get(key) if length == 0 else _required(document, key))
    row: NDArray[np.float64] = stacked(
        [values], len(values) if length is None else length, lambda _: f'"{key}"'
    )[0]
    return row


def matrix(document: Document, key: str, rows: int, cols: int) -> NDArray[np.float64]:
    if rows < 0 or cols < 0:
        raise FluidError("file", f'"{key}" cannot have {rows} rows and {cols} columns')
    limits.check(rows, limits.ROWS, f'rows in "{key}"')
    limits.check(cols, limits.COLUMNS, f'columns in "{key}"')
    values = listed(document.get(key) if rows == 0 else _required(document, key))
    if rows == 1 and len(values) != 1 and not any(isinstance(value, list) for value in values):
        values = [values]
    if len(values) != rows:
        raise FluidError("file", f'"{key}" has {counted(len(values), "row")}, but should have {rows:,}')
    return stacked(values, cols, lambda row: f'row {row} of "{key}"')


def texts(document: Document, key: str) -> list[str]:
    """A list of ids or labels."""
    values = listed(_required(document, key))
    return [text(value, f'item {index} of "{key}"') for index, value in enumerate(values)]


def section(document: Document, key: str) -> Document:
    """A nested dictionary; an empty one if the whole document is empty."""
    return {} if is_blank(document) else _dictionary(_required(document, key), f'"{key}"')


def sections(document: Document, key: str) -> list[Document]:
    """A list of nested dictionaries; an empty one if the whole document is empty."""
    values = [] if is_blank(document) else listed(_required(document, key))
    return [_dictionary(value, f'item {index} of "{key}"') for index, value in enumerate(values)]


def is_blank(document: Document, keys: Collection[str] = ()) -> bool:
    """Whether the document has no keys beyond `keys`, so that nothing marks it as another type's."""
    return all(key in keys for key in document)


def stacked(rows: Sequence[Any], cols: int, name_row: Callable[[int], str]) -> NDArray[np.float64]:
    """Rows of `cols` finite numbers as an array. `name_row` says how an error refers to a row."""
    limits.check(len(rows) * cols, limits.CELLS, "values")
    lists = [row if type(row) is list else listed(row) for row in rows]
    for index, row in enumerate(lists):
        if len(row) != cols:
            raise FluidError(
                "file", f"{name_row(index)} has {counted(len(row), 'value')}, but should have {cols:,}"
            )
    if not set(map(type, chain.from_iterable(lists))) <= _NUMBER_TYPES:
        for index, row in enumerate(lists):
            for value in row:
                if type(value) not in _NUMBER_TYPES:
                    raise FluidError(
                        "file", f"{name_row(index)} holds {described(value)} where a number belongs"
                    )
    values = np.fromiter(chain.from_iterable(lists), np.float64, len(lists) * cols).reshape(len(lists), cols)
    require_finite(values, name_row)
    return values


def require_finite(values: NDArray[np.float64], name_row: Callable[[int], str]) -> None:
    finite = np.isfinite(values).all(axis=1)
    if not finite.all():
        raise FluidError(
            "file", f"{name_row(int(finite.argmin()))} holds NaN or infinity. Correct or remove it."
        )


def text(value: Any, where: str) -> str:
    """One id or label, the same as a patch would get by sending `value`."""
    value = bare(value)
    if type(value) not in (str, int, float):
        raise FluidError("file", f"{where} must be a word or a number, but is {described(value)}")
    try:
        return atoms.text_of(value)
    except FluidError as error:
        raise in_file(where, error) from None


def in_file(where: str, error: FluidError) -> FluidError:
    """`error`, as a fault in a file's content at `where`."""
    return FluidError("limit" if error.code == "limit" else "file", f"{where}: {error.text}")


def listed(value: Any) -> list[Any]:
    """The array that `value` was before Max simplified it."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list):
        return value
    return [] if value is None or value == {} else [value]


def bare(value: Any) -> Any:
    """A lone value, whether or not it is in an array of one."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def described(value: Any) -> str:
    """
    >>> described(None), described("rim"), described([1, 2]), described(True)
    ('null', 'the text "rim"', 'a list of 2 items', 'true')
    """
    if isinstance(value, str):
        return f"the text {quoted(value)}"
    if isinstance(value, list):
        return f"a list of {counted(len(value), 'item')}"
    if isinstance(value, dict):
        return "a dictionary"
    return "null" if value is None else str(value).lower()


def quoted(words: str) -> str:
    """A user's text, short and on one line, for an error message."""
    shown = "".join(letter if letter.isprintable() else " " for letter in words[:40])
    return f'"{shown}..."' if len(words) > 40 else f'"{shown}"'


def _required(document: Document, key: str) -> Any:
    if key not in document:
        raise FluidError("file", f'the key "{key}" is missing')
    return document[key]


def _dictionary(value: Any, where: str) -> Document:
    if isinstance(value, dict):
        return value
    if not listed(value):
        return {}
    raise FluidError("file", f"{where} must be a dictionary, but is {described(value)}")
