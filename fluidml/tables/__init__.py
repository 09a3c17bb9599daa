"""Immutable tables of rows by id. An edit makes a new table that shares nearly all of the old one."""

from fluidml.tables.labels import LabelTable
from fluidml.tables.points import PointTable, Rows
from fluidml.tables.table import Chunk, Table

__all__ = ["Chunk", "LabelTable", "PointTable", "Rows", "Table"]
