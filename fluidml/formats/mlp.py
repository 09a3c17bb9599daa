"""FluCoMa's JSON for a network's layers and a classifier's classes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from fluidml import limits
from fluidml.errors import FluidError, counted
from fluidml.formats import fields
from fluidml.formats.fields import Document

__all__ = ["Layer", "decode_classes", "decode_layers", "encode_classes", "encode_layers"]

# Weights [inputs, outputs], biases [outputs], activation.
Layer = tuple[NDArray[np.float64], NDArray[np.float64], int]

_ACTIVATIONS = range(4)


def decode_layers(document: Document) -> list[Layer]:
    """The layers from input to output; none for an unfitted model."""
    entries = fields.sections(document, "layers")
    limits.check(len(entries), limits.LAYERS, "layers")
    layers: list[Layer] = []
    for index, entry in enumerate(entries):
        try:
            layers.append(_decode_layer(entry, layers))
        except FluidError as error:
            raise fields.in_file(f"layer {index + 1} of {len(entries)}", error) from None
    return layers


def encode_layers(
    layers: Iterable[tuple[NDArray[np.floating[Any]], NDArray[np.floating[Any]], int]],
) -> Document:
    return {
        "layers": [
            {
                "activation": int(activation),
                "biases": _lossless(biases),
                "cols": weights.shape[1],
                "rows": weights.shape[0],
                "weights": _lossless(weights),
            }
            for weights, biases, activation in layers
        ]
    }


def decode_classes(document: Document) -> list[str]:
    """The labels in class order, from the "labels" section of a classifier's file."""
    labels = [] if fields.is_blank(document, ["rows"]) else fields.texts(document, "labels")
    limits.check(len(labels), limits.CLASSES, "classes")
    if document.get("rows") is not None and (rows := fields.integer(document, "rows")) != len(labels):
        raise FluidError("file", f'"labels" has {counted(len(labels), "label")}, but "rows" says {rows:,}')
    for label, count in Counter(labels).items():
        if count > 1:
            raise FluidError("file", f'the class {fields.quoted(label)} appears {count} times in "labels"')
    return labels


def encode_classes(labels: Sequence[str]) -> Document:
    return {"labels": list(labels), "rows": len(labels)}


def _decode_layer(entry: Document, earlier: list[Layer]) -> Layer:
    inputs, outputs = fields.integer(entry, "rows"), fields.integer(entry, "cols")
    if inputs < 1 or outputs < 1:
        raise FluidError("file", f'"rows" and "cols" must be at least 1, but are {inputs} and {outputs}')
    limits.check(max(inputs, outputs), limits.LAYER_WIDTH, "units")
    limits.check(inputs * outputs + sum(layer[0].size for layer in earlier), limits.WEIGHTS, "weights")
    if earlier and inputs != (given := len(earlier[-1][1])):
        raise FluidError("file", f"it takes {counted(inputs, 'value')}, but the layer before gives {given:,}")
    activation = fields.integer(entry, "activation")
    if activation not in _ACTIVATIONS:
        raise FluidError(
            "file", f'"activation" is {activation}, not 0 (identity), 1 (sigmoid), 2 (relu) or 3 (tanh)'
        )
    weights, biases = (
        fields.matrix(entry, "weights", inputs, outputs),
        fields.vector(entry, "biases", outputs),
    )
    largest = max(np.abs(weights).max(), np.abs(biases).max())
    with np.errstate(over="ignore"):
        if np.isinf(np.float32(largest)):
            raise FluidError("file", f"a weight or bias of {largest:g} is too large for a float32 network")
    return weights, biases, activation


def _lossless(values: NDArray[np.floating[Any]]) -> NDArray[np.floating[Any]]:
    """A copy of `values` in a type whose JSON text gives them back exactly."""
    values = np.array(values, order="C")
    if values.dtype == np.float32:
        # A float32's shortest text is half as long as a float64's. But readers parse it as float64,
        # and rounding twice can land on the neighbour, as it does for 7.038531e-26.
        parsed = np.array(orjson.loads(orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)), np.float64)
        if np.array_equal(parsed.astype(np.float32), values):
            return values
    return values.astype(np.float64, copy=False)
