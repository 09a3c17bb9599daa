"""What users can rely on, as lines of text. `public_surface.txt` holds the lines that have been promised.

A compatible change keeps every line true: a new optional argument or choice at the end adds a longer line beside
the old one. `python -m tests.public_surface` prints the lines that are not promised yet. Add those that the manual
describes, and never remove one.
"""

import argparse
import inspect
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import get_args

from fluidhost.api.objects import handle_class
from fluidhost.cli import COMMANDS
from fluidhost.registry import installed_types
from fluidhost.scheduler.control import Control
from fluidml.errors import Code
from fluidml.plugin import Choice, Words
from fluidml.sets import DataSet, LabelSet

MODULES = ("fluidhost", "fluidhost.audio", "fluidml.descriptors", "fluidml.plugin", "fluidml.sets")
PROMISED = Path(__file__).with_suffix(".txt")
_OPERATORS = {"__contains__", "__enter__", "__getitem__", "__len__"}


def beginnings(start, words, least):
    """`start` with each number of `words` from `least` up."""
    return [" ".join([start, *words[:count]]) for count in range(least, len(words) + 1)]


def of_callable(name, function):
    """The ways to call it: by position, and by each keyword that is optional."""
    places, needed_keywords, least = [], [], 0
    for each in inspect.signature(function).parameters.values():
        if each.name == "self":
            continue
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name}() takes {'*' if each.kind is each.VAR_POSITIONAL else '**'}"
            continue
        word = "_" if each.kind is each.POSITIONAL_ONLY else each.name
        if each.kind is not each.KEYWORD_ONLY:
            places.append(word)
            least += each.default is each.empty
        elif each.default is each.empty:
            needed_keywords.append(f"{word}=")
        if each.default is not each.empty:
            is_plain = isinstance(each.default, int | float | str | None)
            yield f"{name}() takes {word}={repr(each.default) if is_plain else '...'}"
    yield from beginnings(" ".join([f"{name}()", *needed_keywords]), places, least)


def of_class(name, declared):
    if not issubclass(declared, Enum) and (
        inspect.isfunction(declared.__init__) or inspect.isfunction(declared.__new__)
    ):
        yield from of_callable(name, declared)
    ours = [base for base in declared.__mro__ if base.__module__.startswith("fluid")]
    members = {member for base in ours for member in (*vars(base), *inspect.get_annotations(base))}
    for member in sorted(each for each in members if not each.startswith("_") or each in _OPERATORS):
        value = getattr(declared, member, None)
        if inspect.isfunction(value) or inspect.ismethod(value):
            yield from of_callable(f"{name}.{member}", value)
        else:
            yield f"{name}.{member}"


def of_module(module):
    for name in import_module(module).__all__:
        value, path = getattr(import_module(module), name), f"{module}.{name}"
        yield path
        if inspect.isclass(value):
            yield from of_class(path, value)
        elif inspect.isfunction(value):
            yield from of_callable(path, value)


def of_type(name, declared):
    for message in declared.messages.values():
        start = f"/{name}/{message.name}"
        words = [each.usage if each.required else f"[{each.usage}]" for each in message.parameters]
        reply = f" -> {message.reply}".rstrip()
        least = sum(each.required for each in message.parameters)
        yield from (line + reply for line in beginnings(start, words, least))
        yield from (f"{start} @{option}" for option in message.options)
    for attribute in declared.attributes.values():
        start = f"/{name} @{attribute.name}"
        yield " ".join([start, "=", *map(str, attribute.atoms(attribute.default))])
        if isinstance(attribute, Choice | Words):
            choices = attribute.names if isinstance(attribute, Choice) else attribute.among
            yield from beginnings(f"{start} offers", choices, 1)
    yield from (f"/{name} emits {event}" for event in declared.events)


def of_command(name, parser):
    # argparse has no public list of a parser's arguments.
    actions = parser._actions
    places = [each for each in actions if not each.option_strings]
    words = [each.metavar or each.dest for each in places]
    yield from beginnings(f"fluidml {name}", words, sum(each.nargs in (None, "+") for each in places))
    for action in actions:
        for flag in action.option_strings:
            yield f"fluidml {name} {flag}" + " VALUE" * (action.nargs != 0) + " (required)" * action.required
        yield from (f"fluidml {name} offers {choice}" for choice in action.choices or ())


def surface():
    yield from (f"error {code}" for code in get_args(Code))
    for module in MODULES:
        yield from of_module(module)
    for declared in (DataSet, LabelSet):
        for name in ("from_arrays", "to_arrays"):
            yield from of_callable(f"{declared.type_name}.{name}", getattr(handle_class(declared), name))
    for name, declared in {"fluid": Control, **installed_types()}.items():
        yield from of_type(name, declared)
    for name in COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        import_module(f"fluidhost.cli.{name}").add_arguments(parser)
        yield from of_command(name, parser)


def promised():
    return PROMISED.read_text("utf-8").splitlines()


if __name__ == "__main__":
    known = set(promised())
    print(*(line for line in surface() if line not in known), sep="\n")
