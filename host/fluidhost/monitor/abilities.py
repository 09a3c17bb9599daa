"""What the page may do with each type, derived from its declarations. The server holds it to the same list."""

from collections.abc import Mapping
from typing import Any

from fluidhost.registry import Types
from fluidml.plugin import Attribute, Choice, Integer, Number, Switch
from fluidml.plugin.base import BaseObject
from fluidml.plugin.messages import Message
from fluidml.plugin.parameters import PATH_KINDS, Kind

Declared = type[BaseObject[Any]]

_MARKS_OF_A_MODEL = {"fit", "predictpoint", "transformpoint"}
QUERIES = ("predictpoint", "transformpoint", "scores", "knearest")
_TRAINING = ("fit", "autofit", "pause", "resume", "stop", "undo", "redo", "evaluate", "crossvalidate")
_OUT_OF_REACH = (*PATH_KINDS, Kind.DOCUMENT)


def allowed_messages(declared: Declared) -> dict[str, Message]:
    """None of these touches a file or changes a set. Only models have any."""
    allowed = {
        name: message
        for name in (*_TRAINING, *QUERIES)
        if (message := declared.messages.get(name))
        and not any(
            each.kind in _OUT_OF_REACH or (each.kind is Kind.CHANGED_OBJECT and each.required)
            for each in message.parameters
        )
    }
    return allowed if allowed.keys() & _MARKS_OF_A_MODEL else {}


def allows(declared: Declared, message: str, arguments: int) -> bool:
    """Only a model's attributes may be set: those of a route or of audio open ports and devices."""
    allowed = allowed_messages(declared)
    if message not in allowed:
        return bool(allowed) and message in declared.attributes
    return all(each.kind is not Kind.CHANGED_OBJECT for each in allowed[message].parameters[:arguments])


def catalogue(types: Types) -> dict[str, Any]:
    return {
        name: {
            "doc": " ".join((declared.__doc__ or "").split()),
            "messages": {key: _message(each, types) for key, each in allowed_messages(declared).items()},
            "attributes": {key: _attribute(each) for key, each in declared.attributes.items()},
        }
        for name, declared in types.items()
    }


def _message(message: Message, types: Mapping[str, Declared]) -> dict[str, Any]:
    sets = [
        {"name": each.name, "types": [name for name in types if issubclass(types[name], each.object_types)]}
        for each in message.parameters
        if each.kind is Kind.OBJECT and each.required
    ]
    return {"doc": message.doc, "sets": sets}


def _attribute(attribute: Attribute[Any]) -> dict[str, Any]:
    told: dict[str, Any] = {
        "doc": attribute.doc,
        "accepts": attribute.accepts,
        "default": attribute.atoms(attribute.default),
        "numeric": isinstance(attribute, Integer | Number) and attribute.low >= 0,
    }
    if isinstance(attribute, Choice | Switch):
        told["choices"] = attribute.names if isinstance(attribute, Choice) else ("off", "on")
    return told
