"""Asking a model of any type, or a pipeline, about one point."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fluidml.atoms import Atom
from fluidml.errors import FluidError
from fluidml.plugin import Text
from fluidml.plugin.base import BaseObject
from fluidml.plugin.messages import Message

_QUERIES = ("predictpoint", "transformpoint", "knearest")


class TextOrOff(Text):
    """A Max or Pd message box cannot send the empty string."""

    @property
    def accepts(self) -> str:
        return "text, or off"

    def parse(self, atoms: Sequence[Atom]) -> str:
        text = super().parse(atoms)
        return "" if text == "off" else text

    def atoms(self, value: str) -> tuple[Atom, ...]:
        return super().atoms(value or "off")


def query_of(model: BaseObject[Any]) -> Message:
    for name in _QUERIES:
        if name in model.messages:
            return model.messages[name]
    raise FluidError(
        "badargs", f'"{model.name}" is a {model.type_name}, which cannot answer for a point. Name a model.'
    )


async def answer_of(model: BaseObject[Any], point: Sequence[float]) -> list[Atom]:
    """Within the running request, so the model is as that request sees it."""
    query = query_of(model)
    answer = query.function(model, point)
    if query.is_async:
        answer = await answer
    if isinstance(answer, np.ndarray):
        return list(answer.tolist())
    return list(answer) if isinstance(answer, list | tuple) else [answer]
