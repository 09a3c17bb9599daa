"""The rows that a run learns from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fluidml.errors import FluidError, counted
from fluidml.nn.network import FLOAT32_MAX, Doubles, fits_float32, frozen

__all__ = ["Examples"]


def check_float32(rows: Doubles, what: str) -> None:
    """Refuse a table with a value that no network can take. Rows and columns count from 0."""
    if not fits_float32(rows):
        row, column = divmod(int(np.argmin(np.abs(rows) <= FLOAT32_MAX)), rows.shape[1])
        raise FluidError(
            "badargs",
            f"row {row}, column {column} of the {what} is {rows[row, column]:g}, which does not fit "
            "the float32 numbers of a network. Scale that column.",
        )


@dataclass(frozen=True, eq=False)
class Examples:
    """The first `training_rows` rows train and the rest validate.

    They stay float64 so that scaling can remove a large offset before anything is rounded.
    """

    inputs: Doubles
    targets: Doubles
    training_rows: int

    @classmethod
    def build(cls, inputs: NDArray[Any], targets: NDArray[Any], validates: NDArray[np.bool_]) -> "Examples":
        inputs, targets = np.asarray(inputs, np.float64), np.asarray(targets, np.float64)
        validates = np.asarray(validates, np.bool_)
        if inputs.ndim != 2 or targets.ndim != 2 or 0 in (inputs.shape[1], targets.shape[1]):
            raise FluidError("shape", "inputs and targets must be tables with at least one column")
        if len(targets) != len(inputs) or validates.shape != (len(inputs),):
            raise FluidError(
                "shape",
                f"{counted(len(inputs), 'input')} need as many targets and validation marks, "
                f"got {len(targets)} and {validates.size}",
            )
        training = np.flatnonzero(~validates)
        if len(training) == 0:
            raise FluidError("shape", "there are no rows to train on. Add some, or lower validation.")
        check_float32(inputs, "inputs")
        check_float32(targets, "targets")
        if len(training) == len(inputs) and not (inputs.flags.writeable or targets.flags.writeable):
            return cls(frozen(inputs), frozen(targets), len(training))
        order = np.concatenate([training, np.flatnonzero(validates)])
        return cls(frozen(inputs.take(order, axis=0)), frozen(targets.take(order, axis=0)), len(training))

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        return f"Examples({self.training_rows} to train, {len(self) - self.training_rows} to validate)"
