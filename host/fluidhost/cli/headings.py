"""A table's columns, matched by their headings with those that a model was trained on."""

import argparse
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fluidhost.cli import data
from fluidhost.cli.notes import Note
from fluidml.errors import FluidError, counted, some_of
from fluidml.formats import fields
from fluidml.formats.files import UserFile
from fluidml.formats.sets import Points, read_headings

Say = Callable[[str], None]


class Headings(NamedTuple):
    """Empty for anything but a table with a header."""

    inputs: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()


def of_examples(arguments: argparse.Namespace, as_labels: bool) -> Headings:
    """Of the columns that `data.read_examples` takes."""
    inputs, targets = data.source(arguments.inputs), data.source(arguments.targets or arguments.inputs)
    key = arguments.label or arguments.target or arguments.targets_key
    others, named = read_headings(targets, key)
    # A column of labels that was not named is found again by the same rules.
    taken = named if named or as_labels else others
    if data.is_same(inputs, targets):
        return Headings(others, taken)
    return Headings(read_headings(inputs, arguments.inputs_key)[0], taken)


def read_inputs(arguments: argparse.Namespace, known: Note, say: Say) -> Points:
    """In the model's order, and without the columns that it was trained to predict."""
    file = data.source(arguments.inputs)
    arguments = _with_known_targets(arguments, known, file)
    points = data.read_inputs(arguments)
    if not known.inputs:
        return points
    found, _ = read_headings(file, arguments.label or arguments.target or arguments.inputs_key)
    return _arranged(points, found, known.inputs, file, say)


def read_examples(arguments: argparse.Namespace, known: Note, as_labels: bool, say: Say) -> data.Examples:
    """With inputs and targets in the model's order."""
    file = data.source(arguments.targets or arguments.inputs)
    if as_labels or data.is_same(file, data.source(arguments.inputs)):
        arguments = _with_known_targets(arguments, known, file)
    inputs, targets = data.read_examples(arguments, as_labels)
    if arguments.by_position or not (known.inputs or known.targets):
        return data.Examples(inputs, targets)
    found = of_examples(arguments, as_labels)
    if isinstance(targets, Points):
        targets = _arranged(targets, found.targets, known.targets, file, say)
    inputs = _arranged(inputs, found.inputs, known.inputs, data.source(arguments.inputs), say)
    return data.Examples(inputs, targets)


def _with_known_targets(arguments: argparse.Namespace, known: Note, file: UserFile) -> argparse.Namespace:
    """Columns that were the targets in training need not be named again."""
    # An autoencoder's targets are its inputs.
    wanted = [name for name in known.targets if name not in known.inputs]
    if arguments.label or arguments.target or not wanted:
        return arguments
    found = read_headings(file, None, every=True)[0]
    present = [found[at] for name in wanted for at in _places(name, found)]
    return argparse.Namespace(**vars(arguments) | {"target": ",".join(present) or None})


def _arranged(
    points: Points, found: Sequence[str], wanted: Sequence[str], file: UserFile, say: Say
) -> Points:
    if not found or not wanted or found == wanted:
        return points
    remedy = "Correct the header, or add --by-position to take the columns in their order."
    places = [_places(name, found) for name in wanted]
    if missing := [name for name, at in zip(wanted, places, strict=True) if not at]:
        lacked = f"{counted(len(missing), 'column')} that the model was trained on: {_listed(missing)}"
        raise FluidError("file", f"{file} lacks {lacked}. It has {_listed(found)}. {remedy}")
    order = [at[0] for at in places]
    for name, at in zip(wanted, places, strict=True):
        if len(at) > 1 or order.count(at[0]) > 1:
            problem = f"{_listed([name])} heads several columns, here or in training"
            raise FluidError("file", f"{file}: {problem}, so they cannot be told apart. {remedy}")
    if unused := [found[at] for at in sorted(set(range(len(found))) - set(order))]:
        say(f"Leaving out {_listed(unused)}, which the model was not trained on.")
    return Points(points.ids, points.values[:, order])


def _places(name: str, headings: Sequence[str]) -> list[int]:
    """Letter case counts only where it tells columns apart."""
    if name in headings:
        return [at for at, each in enumerate(headings) if each == name]
    return [at for at, each in enumerate(headings) if _folded(each) == _folded(name)]


def _folded(heading: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", heading).casefold().split())


def _listed(headings: Sequence[str]) -> str:
    return some_of([fields.quoted(each) for each in headings], 8)
