"""NumPy's .npy files, read without ever unpickling.

A plain array's ids are its row numbers. A set with other ids is an array of records, so that they survive.
"""

import io
import math
import warnings
from collections import Counter
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from fluidml import limits
from fluidml.errors import FluidError
from fluidml.formats import fields

_HEADER_READERS = {(1, 0): npy_format.read_array_header_1_0, (2, 0): npy_format.read_array_header_2_0}


def points(data: bytes) -> tuple[list[str], NDArray[np.float64]]:
    ids, array = _rows(data)
    if not ids:
        return [], np.empty((0, 0))
    if array.dtype.kind not in "fiub":
        raise FluidError("file", f"it holds {_contents(array)}, but a data set needs real numbers")
    with np.errstate(all="ignore"):
        values = np.array(array, np.float64, order="C")
    fields.require_finite(values, lambda row: f"row {row}")
    return ids, values


def labels(data: bytes) -> tuple[list[str], list[str]]:
    ids, array = _rows(data)
    if ids and array.shape[1] != 1:
        raise FluidError("file", f"it has {array.shape[1]:,} columns, but a label set has 1")
    return ids, _texts(array.reshape(-1), "label")


def holds_labels(data: bytes) -> bool:
    return _rows(data)[1].dtype.kind in "US"


def render(ids: list[str], array: NDArray[Any], field: str) -> bytes:
    """`field` names the rows' content if they need to be records."""
    row_of = {name: row for row, name in enumerate(ids)}
    order = [row_of.get(str(number), -1) for number in range(len(ids))]
    if -1 in order:
        names = np.array(ids, np.str_)
        saved = np.empty(len(ids), [("id", names.dtype), (field, array.dtype, array.shape[1:])])
        saved["id"], saved[field] = names, array
    else:
        saved = array[order]
    stream = io.BytesIO()
    np.save(stream, saved, allow_pickle=False)
    return stream.getvalue()


def _rows(data: bytes) -> tuple[list[str], NDArray[Any]]:
    """The ids, and a two-dimensional view of `data` with a row for each."""
    array, names = _array(data), None
    if array.dtype.names in (("id", "values"), ("id", "label")) and array.ndim == array["id"].ndim == 1:
        names, array = array["id"], array[array.dtype.names[1]]
    if array.ndim not in (1, 2) or (len(array) and not array.size):
        raise FluidError("file", f"its shape is {array.shape}, but a set is (rows, columns) or (rows,)")
    array = array[:, np.newaxis] if array.ndim == 1 else array
    limits.check(len(array), limits.ROWS, "rows")
    limits.check(array.shape[1], limits.COLUMNS, "columns")
    limits.check(array.size, limits.CELLS, "values")
    if names is None:
        return [str(row) for row in range(len(array))], array
    ids = _texts(names, "id")
    for name, count in Counter(ids).items():
        if count > 1:
            raise FluidError(
                "file", f"the id {fields.quoted(name)} appears {count} times. Make the ids differ."
            )
    return ids, array


def _array(data: bytes) -> NDArray[Any]:
    """A view of `data`, so that no header can make us allocate."""
    stream = io.BytesIO(data)
    try:
        with warnings.catch_warnings(action="ignore"):
            shape, fortran_order, dtype = _HEADER_READERS[npy_format.read_magic(stream)](stream)
    except Exception:  # NumPy reads the header with Python's own parser, which fails in many ways.
        raise FluidError("file", "it is not an array saved by numpy.save, or its header is damaged") from None
    if dtype.hasobject:
        raise FluidError(
            "file",
            "it holds pickled Python objects, which could run code and are never loaded. "
            "Save it again after .astype(float) or .astype(str).",
        )
    needed, present = math.prod(shape) * dtype.itemsize, len(data) - stream.tell()
    if needed != present:
        raise FluidError(
            "file",
            f"its header promises {needed:,} bytes of values, but {present:,} follow. "
            "It was cut short, or holds more than one array.",
        )
    try:
        return np.frombuffer(data, dtype, offset=stream.tell()).reshape(
            shape, order="F" if fortran_order else "C"
        )
    except (ValueError, TypeError, OverflowError):
        raise FluidError("file", f"its header is damaged: it gives the shape {shape} of {dtype}") from None


def _texts(column: NDArray[Any], what: str) -> list[str]:
    if column.dtype.kind not in "fiubUS":
        raise FluidError("file", f"it holds {_contents(column)}, but each {what} must be a word or a number")
    if column.dtype.kind == "U":
        # NumPy does not check that its letters exist, so they are decoded here instead.
        letters, encoding = column.astype(column.dtype.newbyteorder("<")).tobytes(), "utf-32-le"
    elif column.dtype.kind == "S":
        letters, encoding = column.tobytes(), "utf-8"
    else:
        numbers = column.astype(np.uint8) if column.dtype.kind == "b" else column
        return [fields.text(value, f"the {what} in row {row}") for row, value in enumerate(numbers.tolist())]
    size = column.dtype.itemsize
    try:
        words = [letters[at : at + size].decode(encoding).rstrip("\0") for at in range(0, len(letters), size)]
    except UnicodeDecodeError:
        raise FluidError("file", f"its {what}s are not valid Unicode text") from None
    return [fields.text(word, f"the {what} in row {row}") for row, word in enumerate(words)]


def _contents(array: NDArray[Any]) -> str:
    return "text" if array.dtype.kind in "US" else f"values of type {str(array.dtype)[:60]}"
