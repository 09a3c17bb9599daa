"""Attributes as flags, from the types' declarations."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fluidhost.api.values import atoms_of
from fluidhost.cli.words import atom_typed
from fluidml.atoms import Atom
from fluidml.errors import FluidError
from fluidml.plugin import Attribute, Choice, Integers, Object, Words

Declared = type[Object[Any]]
_PREFIX = "@"


def add_attribute_flags(
    parser: argparse.ArgumentParser, types: Sequence[Declared], is_wanted: Callable[[str], bool]
) -> None:
    group = parser.add_argument_group("attributes")
    for name in filter(is_wanted, dict.fromkeys(name for each in types for name in each.attributes)):
        owners = {each.type_name: each.attributes[name] for each in types if name in each.attributes}
        attribute = next(iter(owners.values()))
        defaults = {kind: _default(each) for kind, each in owners.items()}
        if len(owners) == len(types) and len(set(defaults.values())) == 1:
            default = _default(attribute)
        else:
            default = ", ".join(f"{value} for {kind}" for kind, value in defaults.items())
        group.add_argument(
            f"--{name}",
            dest=_PREFIX + name,
            nargs="+" if isinstance(attribute, Integers | Words) else 1,
            metavar="NAME" if isinstance(attribute, Choice | Words) else "N",
            help=f"{attribute.doc} ({attribute.accepts}; default {default})".replace("%", "%%"),
        )


def given_attributes(arguments: argparse.Namespace, declared: Declared) -> dict[str, Any]:
    """The flags that were given, once they are known to suit the type."""
    given = {}
    for key, words in vars(arguments).items():
        if not key.startswith(_PREFIX) or words is None:
            continue
        name = key.removeprefix(_PREFIX)
        attribute = declared.attributes.get(name)
        if attribute is None:
            raise FluidError(
                "badargs", f"--{name} does not apply, as the model's type is {declared.type_name}"
            )
        if isinstance(attribute, Integers | Words):
            words = " ".join(words).replace(",", " ").split()
        given[name] = [atom_typed(word) for word in words]
        attribute.parse(given[name])
    return given


def spelt(attributes: Mapping[str, Any]) -> str:
    """
    >>> spelt({"hiddenlayers": (32, 16), "activation": "relu", "noise": 0.25})
    '--hiddenlayers 32 16 --activation relu --noise 0.25'
    """
    return " ".join(f"--{name} {_words(atoms_of(value, name))}" for name, value in attributes.items())


def _words(atoms: Sequence[Atom]) -> str:
    return " ".join(f"{atom:g}" if isinstance(atom, float) else str(atom) for atom in atoms)


def _default(attribute: Attribute[Any]) -> str:
    if isinstance(attribute, Choice):
        return attribute.names[attribute.default]
    return _words(attribute.atoms(attribute.default)) or "none"
