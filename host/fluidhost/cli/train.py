"""`fluidml train`: from files of examples to a model file."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from typing import Any

from fluidhost.api.objects import Handle
from fluidhost.api.patch import Patch
from fluidhost.api.runs import Run
from fluidhost.cli import data, flags, plot
from fluidhost.cli.terminal import Terminal, interruptions_noted
from fluidhost.cli.words import take_negative_numbers
from fluidml.atoms import Atom
from fluidml.errors import FluidError, counted
from fluidml.formats.files import JSON, UserFile
from fluidml.formats.sets import Labels
from fluidml.objects.mlpclassifier import MLPClassifier
from fluidml.objects.mlpregressor import MLPRegressor

# These steer predictions or events, and a model's file does not keep them.
_NOT_FOR_TRAINING = {"output", "tapin", "tapout", "progressrate", "follow"}
_REASONS = {
    "done": "",
    "early": " (validation stopped improving; the best weights are kept)",
    "target": " (the target loss was reached)",
    "stopped": " (interrupted)",
}
_INTERRUPTED = 130


def add_arguments(parser: argparse.ArgumentParser) -> None:
    take_negative_numbers(parser)
    parser.usage = "%(prog)s INPUTS [TARGETS] -o MODEL [options]"
    parser.epilog = "example: fluidml train hits.csv --label zone -o model.json --hiddenlayers 32 16"
    data.add_examples(parser)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the JSON file to write")
    parser.add_argument(
        "--classify", action="store_true", help="take the targets as labels, even if they are numbers"
    )
    plot.add_argument(parser)
    flags.add_attribute_flags(parser, data.NETWORKS, lambda name: name not in _NOT_FOR_TRAINING)


def run(arguments: argparse.Namespace) -> int:
    terminal = Terminal()
    output = data.destination(arguments.output, JSON, arguments.inputs, arguments.targets)
    plot_file = None if arguments.plot is None else plot.destination(arguments.plot)
    examples = data.read_examples(arguments, as_labels=arguments.classify or None)
    declared = MLPClassifier if isinstance(examples.targets, Labels) else MLPRegressor
    attributes = flags.given_attributes(arguments, declared)
    terminal.say(_introduction(examples))
    with terminal.patch() as patch, interruptions_noted() as is_interrupted:
        model = patch.new(declared.type_name, "model", **attributes)
        _warn_of_clamping(terminal, declared, attributes)
        picture = plot_file and plot.Picture(patch, plot_file)
        began = time.monotonic()
        training, epochs = _start(patch, model, examples)
        result = _finish(terminal, model, training, epochs, is_interrupted)
        seconds = time.monotonic() - began
        if result is None:
            terminal.say(f"Interrupted before anything was learnt, so {output} was not written.")
            return _INTERRUPTED
        _save(model, output)
        reason = _REASONS.get(result.reason, f" ({result.reason})")
        print(f"loss {result.loss:.4g} after {counted(result.epochs, 'epoch')} in {seconds:.2f} s{reason}")
        print(f"wrote {output}")
        if picture:
            picture.save(examples)
            print(f"wrote {plot_file}")
    return _INTERRUPTED if result.reason == "stopped" and epochs else 0


def _start(patch: Patch, model: Handle, examples: data.Examples) -> tuple[Run, int | None]:
    """The run, and the most epochs that it will take, if there is a most."""
    inputs = patch.new("dataset", "inputs").from_arrays(examples.inputs.values, examples.inputs.ids)
    ids, rows = examples.targets
    kind = "labelset" if isinstance(examples.targets, Labels) else "dataset"
    return model.fit(inputs, patch.new(kind, "targets").from_arrays(rows, ids)), model.maxiter or None


def _finish(
    terminal: Terminal, model: Handle, training: Run, epochs: int | None, is_interrupted: Callable[[], bool]
) -> Any:
    """The run's result, or None if it was stopped with nothing to show."""
    try:
        result = terminal.follow(training, epochs, is_interrupted)
    except FluidError as error:
        if error.code == "cancelled" and is_interrupted():
            return None
        raise
    return result if model.size() else None


def _save(model: Handle, output: UserFile) -> None:
    try:
        model.write(output.path)
    except FluidError as error:
        # The disk may have filled or gone during hours of training.
        try:
            rescued = model.write(os.path.join(tempfile.mkdtemp(prefix="fluidml-"), "model.json"))
        except (FluidError, OSError):
            raise error from None
        raise FluidError(
            error.code, f"{error.text.rstrip('.')}. The model is in {rescued} instead."
        ) from None


def _introduction(examples: data.Examples) -> str:
    rows, cols = examples.inputs.values.shape
    inputs = f"{counted(rows, 'row')} of {counted(cols, 'value')}"
    if isinstance(examples.targets, Labels):
        return (
            f"Training a classifier from {inputs} to {counted(len(set(examples.targets.labels)), 'label')}."
        )
    values = examples.targets.values
    text = f"Training a regressor from {inputs} to {counted(values.shape[1], 'value')}."
    may_be_classes = values.shape[1] == 1 and (values == values.round()).all()
    return text + " If those whole numbers are classes, add --classify." * bool(may_be_classes)


def _warn_of_clamping(terminal: Terminal, declared: flags.Declared, given: dict[str, list[Atom]]) -> None:
    for name, atoms in given.items():
        attribute = declared.attributes[name]
        if len(atoms) == 1 and not isinstance(atoms[0], str):
            (used,) = attribute.atoms(attribute.parse(atoms)) or atoms
            if not isinstance(used, str) and abs(used - atoms[0]) > 1e-6 * abs(used):
                terminal.say(f"warning: --{name} takes {attribute.accepts}, so it is {used:g}", "yellow")
