"""Data sets and label sets in files. The file's extension chooses the format."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fluidml import limits
from fluidml.errors import FluidError
from fluidml.formats import fields
from fluidml.formats.documents import read_document, write_document
from fluidml.formats.fields import Document
from fluidml.formats.files import UserFile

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
    return read_document(file, key, decode_points, "dataset")


def read_columns(file: UserFile, key: str | None = None) -> Points:
    return read_points(file, key)


def read_labels(file: UserFile, key: str | None = None) -> Labels:
    return read_document(file, key, decode_labels, "labelset")


def holds_labels(file: UserFile, key: str | None = None) -> bool:
    return read_document(file, key, _has_text, "dataset or labelset")


def write_points(file: UserFile, key: str | None, points: Points) -> None:
    write_document(file, key, encode_points(points))


def write_labels(file: UserFile, key: str | None, labels: Labels) -> None:
    write_document(file, key, encode_labels(labels))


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
