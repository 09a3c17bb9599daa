"""The sets that a plugin's messages take, and their content. docs/writing-objects.md shows their use."""

from fluidml.objects.dataset import DataSet
from fluidml.objects.labelset import LabelSet
from fluidml.tables import LabelTable, PointTable

__all__ = ["DataSet", "LabelSet", "LabelTable", "PointTable"]
