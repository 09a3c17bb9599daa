"""Data sets and label sets in files. The file's extension chooses the format."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fluidml import limits
from fluidml.errors import FluidError
from fluidml.formats import csv_read, fields, npy
from fluidml.formats.csv_write import csv_text, encoded, points_text
from fluidml.formats.documents import read_document, write_document
from fluidml.formats.fields import Document
from fluidml.formats.files import JSON, SETS, UserFile
from fluidml.formats.text import decoded

__all__ = [
    "Labels",
    "Points",
    "decode_labels",
    "decode_points",
    "encode_labels",
    "encode_points",
    "holds_labels",
    "read_columns",
    "read_labels",
    "read_points",
    "write_labels",
    "write_points",
]

T = TypeVar("T")

_DELIMITERS = {".csv": ",", ".tsv": "\t"}


class Points(NamedTuple):
    """`values` has a row for each id. Read from an empty set, its shape is (0, 0)."""

    ids: list[str]
    values: NDArray[np.float64]


class Labels(NamedTuple):
    ids: list[str]
    labels: list[str]


def decode_points(document: Document) -> Points:
    rows = _rows(document)
    if not rows:
        return Points([], np.empty((0, 0)))
    ids, values = list(rows), list(rows.values())
    cols = len(fields.listed(values[0])) if document.get("cols") is None else fields.integer(document, "cols")
    if cols < 1:
        raise FluidError("file", f"the points have {cols} columns, but need at least 1")
    limits.check(cols, limits.COLUMNS, "columns")
    return Points(ids, fields.stacked(values, cols, lambda row: f"the point {fields.quoted(ids[row])}"))


def encode_points(points: Points) -> Document:
    values = np.ascontiguousarray(points.values, np.float64)
    return {"cols": values.shape[1] if len(values) else 0, "data": dict(zip(points.ids, values, strict=True))}


def decode_labels(document: Document) -> Labels:
    rows = _rows(document)
    if rows and document.get("cols") is not None and (cols := fields.integer(document, "cols")) != 1:
        raise FluidError("file", f'"cols" is {cols}, but a label set has 1 column')
    labels = [fields.text(label, f"the label of {fields.quoted(name)}") for name, label in rows.items()]
    return Labels(list(rows), labels)


def encode_labels(labels: Labels) -> Document:
    return {"cols": 1, "data": {name: [label] for name, label in zip(*labels, strict=True)}}


def read_points(file: UserFile, key: str | None = None) -> Points:
    """`key` names an object in a JSON file, or the columns of a table to leave out."""
    if file.suffix in JSON:
        return read_document(file, key, decode_points, "dataset")
    return Points(*_read(file, key, npy.points, csv_read.points))


def read_columns(file: UserFile, key: str | None = None) -> Points:
    """As `read_points`, but `key` names the only columns of a table to take."""
    if file.suffix in JSON:
        return read_points(file, key)
    return Points(*_read(file, key, npy.points, csv_read.columns))


def read_labels(file: UserFile, key: str | None = None) -> Labels:
    """`key` names an object in a JSON file, or the column of a table that holds the labels."""
    if file.suffix in JSON:
        return read_document(file, key, decode_labels, "labelset")
    return Labels(*_read(file, key, npy.labels, csv_read.labels))


def holds_labels(file: UserFile, key: str | None = None) -> bool:
    """Whether the targets are words. Numbers could be either labels or values, and give False."""
    if file.suffix in JSON:
        return read_document(file, key, _has_text, "dataset or labelset")
    return _read(file, key, npy.holds_labels, csv_read.holds_labels)


def read_headings(file: UserFile, key: str | None, *, every: bool = False) -> tuple[tuple[str, ...], ...]:
    """As `csv_read.headings`. Only tables have any."""
    if file.suffix not in _DELIMITERS:
        return (), ()
    return _read(file, key, lambda _: ((), ()), partial(csv_read.headings, every=every))


def write_points(file: UserFile, key: str | None, points: Points) -> None:
    if file.suffix in JSON:
        write_document(file, key, encode_points(points))
        return
    _check_whole_file(file, key)
    fields.require_finite(points.values, lambda row: f"cannot write {file}: {fields.quoted(points.ids[row])}")
    if file.suffix == ".npy":
        data = npy.render(points.ids, points.values, "values")
    else:
        data = encoded(points_text(points.ids, points.values, _DELIMITERS[file.suffix]))
    file.write_bytes(data, SETS)


def write_labels(file: UserFile, key: str | None, labels: Labels) -> None:
    if file.suffix in JSON:
        write_document(file, key, encode_labels(labels))
        return
    _check_whole_file(file, key)
    if file.suffix == ".npy":
        data = npy.render(labels.ids, np.array(labels.labels, np.str_), "label")
    else:
        data = encoded(csv_text(["id", "label"], zip(*labels, strict=True), _DELIMITERS[file.suffix]))
    file.write_bytes(data, SETS)


def _read(
    file: UserFile,
    key: str | None,
    from_npy: Callable[[bytes], T],
    from_table: Callable[[str, str | None], T],
) -> T:
    if file.suffix == ".npy":
        _check_whole_file(file, key)
    data = file.read_bytes(SETS)
    text = None if file.suffix == ".npy" else decoded(data, file.path)
    try:
        return from_npy(data) if text is None else from_table(text, key)
    except FluidError as error:
        raise fields.in_file(file.path, error) from None


def _check_whole_file(file: UserFile, key: str | None) -> None:
    file.checked(SETS)
    if key:
        raise FluidError(
            "badargs", f"{file} is taken as a whole. Leave out {fields.quoted(key)}, or use a .json file."
        )


def _rows(document: Document) -> Document:
    """The rows by id. FluCoMa leaves "data" out of an empty set."""
    if "data" not in document and fields.is_blank(document, ["cols"]):
        return {}
    rows = fields.section(document, "data")
    if not rows and not fields.is_blank(document, ["cols", "data"]):
        raise FluidError("file", 'it has no rows, and keys other than "cols" and "data"')
    limits.check(len(rows), limits.ROWS, "rows")
    for name in rows:
        fields.text(name, 'an id in "data"')
    return rows


def _has_text(document: Document) -> bool:
    rows = _rows(document)
    if any(isinstance(fields.bare(row), str) for row in rows.values()):
        return True
    decode_points(document)
    return False
