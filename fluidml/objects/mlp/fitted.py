"""A network object's content, and its file. Nothing here needs Numba, so the child process starts fast."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fluidml.errors import FluidError, counted
from fluidml.formats import fields
from fluidml.formats.documents import Document
from fluidml.formats.mlp import decode_classes, decode_layers, encode_classes, encode_layers
from fluidml.nn.model import Model
from fluidml.nn.network import SIGMOID, Layer, Network
from fluidml.plugin import Atom, Format, Loaded
from fluidml.plugin.format import EXTRAS_KEY, AttributeAtoms

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    classes: tuple[str, ...] = ()
    """Empty for a regressor."""

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """All of it, with the optimiser's state, which FluCoMa's file has no place for."""
        return self.model.to_arrays() | {"classes": np.array(self.classes, np.str_)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Fitted":
        return cls(Model.from_arrays(arrays), tuple(arrays["classes"].tolist()))


class RegressorFormat(Format[Fitted | None]):
    def encode(self, content: Fitted | None, attributes: AttributeAtoms, kind: str) -> Document:
        return _encode_network(content)

    def decode(self, document: Document, kind: str) -> Loaded[Fitted | None]:
        network = _decode_network(document)
        if network is None:
            return Loaded(None)
        output = {"outputactivation": (network.activations[-1],), "tapin": (0,), "tapout": (-1,)}
        return Loaded(Fitted(Model.from_network(network)), _shape_attributes(network) | output)


class ClassifierFormat(Format[Fitted | None]):
    def encode(self, content: Fitted | None, attributes: AttributeAtoms, kind: str) -> Document:
        document = {
            "labels": encode_classes(content.classes if content else ()),
            "mlp": _encode_network(content),
        }
        if content is not None and content.model.softmax:
            document[EXTRAS_KEY] = {"softmax": 1}
        return document

    def decode(self, document: Document, kind: str) -> Loaded[Fitted | None]:
        network = _decode_network(fields.section(document, "mlp"))
        classes = decode_classes(fields.section(document, "labels"))
        if network is None:
            return Loaded(None)
        if len(classes) != network.sizes[-1]:
            outputs = counted(network.sizes[-1], "output")
            raise FluidError("file", f'the network has {outputs}, but "labels" has {len(classes)}')
        extras = fields.section(document, EXTRAS_KEY) if EXTRAS_KEY in document else {}
        softmax = "softmax" in extras and fields.integer(extras, "softmax") != 0
        model = Model.from_network(network, softmax and network.activations[-1] == SIGMOID)
        return Loaded(Fitted(model, tuple(classes)), _shape_attributes(network))


def _encode_network(content: Fitted | None) -> Document:
    return encode_layers(content.model.network.layers() if content else ())


def _decode_network(document: Document) -> Network | None:
    layers = [Layer(*layer) for layer in decode_layers(document)]
    return Network.from_layers(layers) if layers else None


def _shape_attributes(network: Network) -> dict[str, tuple[Atom, ...]]:
    hidden = tuple(network.sizes[1:-1])
    return (
        {"hiddenlayers": hidden, "activation": (network.activations[0],)}
        if hidden
        else {"hiddenlayers": (0,)}
    )
