"""A multilayer perceptron as an immutable value."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fluidml import limits
from fluidml.errors import FluidError, counted

__all__ = ["IDENTITY", "RELU", "SIGMOID", "TANH", "Layer", "Network", "check_shape"]

IDENTITY, SIGMOID, RELU, TANH = range(4)
FLOAT32_MAX = float(np.finfo(np.float32).max)
# Prediction reads whole tiles, so it runs past the end of a row by less than this many values.
OVERRUN = 64

Doubles = NDArray[np.float64]
Floats = NDArray[np.float32]
Scalar = TypeVar("Scalar", bound=np.generic)


class Layer(NamedTuple):
    """`activation(inputs @ weights + biases)`."""

    weights: NDArray[Any]
    biases: NDArray[Any]
    activation: int


def frozen(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """A read-only, contiguous view of an array that nobody else writes to."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def fits_float32(values: NDArray[Any]) -> bool:
    """False for NaN too."""
    return values.size == 0 or bool(values.min() >= -FLOAT32_MAX and values.max() <= FLOAT32_MAX)


def count_weights(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


def check_shape(sizes: Sequence[int]) -> None:
    """Refuse layer sizes (inputs, hidden..., outputs) that are empty or beyond the limits."""
    if len(sizes) < 2:
        raise FluidError("shape", "a network needs at least one layer")
    limits.check(len(sizes) - 1, limits.LAYERS, "layers")
    if min(sizes) < 1:
        raise FluidError("shape", f"every layer needs at least 1 unit, got {min(sizes)}")
    limits.check(max(sizes), limits.LAYER_WIDTH, "units in a layer")
    limits.check(count_weights(sizes), limits.WEIGHTS, "weights")


def matrices(flat: NDArray[Scalar], sizes: Sequence[int]) -> list[NDArray[Scalar]]:
    """Views of each layer in a flat array: a row of biases, then a row of weights for each input."""
    views, start = [], 0
    for inputs, outputs in pairwise(sizes):
        end = start + (inputs + 1) * outputs
        views.append(flat[start:end].reshape(inputs + 1, outputs))
        start = end
    return views


class Network:
    """Weights are float64, so a file loses nothing and large offsets folded into a bias cancel cleanly."""

    __slots__ = ("activations", "parameters", "sizes", "table", "weight_count", "widest")

    sizes: tuple[int, ...]
    activations: tuple[int, ...]
    weight_count: int
    widest: int
    parameters: Doubles
    table: NDArray[np.int64]

    def __init__(self, sizes: Sequence[int], activations: Sequence[int], flat: NDArray[Any]) -> None:
        """Copy `flat`, which is laid out as `matrices` reads it."""
        sizes = tuple(int(size) for size in sizes)
        check_shape(sizes)
        count = count_weights(sizes)
        if len(activations) != len(sizes) - 1 or flat.shape != (count,):
            raise FluidError("shape", f"the weights and activations do not fit layers of sizes {sizes}")
        for number, activation in enumerate(activations, 1):
            if activation not in (IDENTITY, SIGMOID, RELU, TANH):
                raise FluidError("badargs", f"layer {number} has activation {activation}; use 0, 1, 2 or 3")
        if not fits_float32(flat):
            number = [fits_float32(matrix) for matrix in matrices(flat, sizes)].index(False) + 1
            raise FluidError("badargs", f"layer {number} has weights that are not finite in float32")
        parameters = np.zeros(count + OVERRUN)
        parameters[:count] = flat
        table, start = [], 0
        for (inputs, outputs), activation in zip(pairwise(sizes), activations, strict=True):
            table.append((start, inputs, outputs, activation))
            start += (inputs + 1) * outputs
        for name, value in {
            "sizes": sizes,
            "activations": tuple(int(activation) for activation in activations),
            "weight_count": count,
            "widest": max(sizes),
            "parameters": frozen(parameters),
            "table": frozen(np.array(table, np.int64)),
        }.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_layers(cls, layers: Iterable[Layer]) -> "Network":
        sizes: list[int] = []
        activations, pieces = [], []
        for number, layer in enumerate(layers, 1):
            misshapen = FluidError("shape", f"layer {number} needs a table of weights and a bias per column")
            try:
                weights, biases = np.asarray(layer.weights, np.float64), np.asarray(layer.biases, np.float64)
            except (TypeError, ValueError) as error:
                raise misshapen from error
            if weights.ndim != 2 or biases.shape != weights.shape[1:]:
                raise misshapen
            sizes = sizes or [len(weights)]
            if len(weights) != sizes[-1]:
                raise FluidError(
                    "shape",
                    f"layer {number} takes {counted(len(weights), 'value')}, "
                    f"but layer {number - 1} gives {sizes[-1]}",
                )
            sizes.append(len(biases))
            activations.append(layer.activation)
            pieces += [biases, weights.ravel()]
        check_shape(sizes)
        return cls(sizes, activations, np.concatenate(pieces))

    @property
    def flat(self) -> Doubles:
        return self.parameters[: self.weight_count]

    def layers(self) -> list[Layer]:
        return [
            Layer(matrix[1:], matrix[0], activation)
            for matrix, activation in zip(matrices(self.flat, self.sizes), self.activations, strict=True)
        ]

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Network is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.sizes, self.activations, self.flat)

    def __repr__(self) -> str:
        return f"Network({'-'.join(map(str, self.sizes))}, activations={self.activations})"
