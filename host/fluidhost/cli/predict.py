"""`fluidml predict`: a model's answer for every row of a file."""

import argparse
import os
import sys

import numpy as np

from fluidhost.cli import data, flags
from fluidhost.cli.terminal import Terminal
from fluidhost.cli.words import printable, take_negative_numbers
from fluidml.errors import FluidError, counted
from fluidml.formats import sets
from fluidml.formats.csv_write import csv_text, encoded, points_text
from fluidml.formats.files import SETS

_FOR_PREDICTING = {"tapin", "tapout"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    take_negative_numbers(parser)
    parser.usage = "%(prog)s MODEL INPUTS [options]"
    parser.epilog = "example: fluidml predict model.json hits.csv --label zone"
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model's JSON file, from fluidml or FluCoMa")
    data.add_inputs(parser)
    add("--model-key", metavar="KEY", help="the key of MODEL in a larger JSON dictionary")
    add("-o", "--output", metavar="FILE", help=".csv, .tsv, .json or .npy (default: CSV on standard output)")
    flags.add_attribute_flags(parser, data.NETWORKS, _FOR_PREDICTING.__contains__)


def run(arguments: argparse.Namespace) -> int:
    terminal = Terminal()
    output = None
    if arguments.output not in (None, "-"):
        output = data.destination(arguments.output, SETS, arguments.model, arguments.inputs)
    model_file = data.source(arguments.model)
    declared = data.model_type(model_file, arguments.model_key)
    attributes = flags.given_attributes(arguments, declared)
    ids, values = data.read_inputs(arguments)
    with terminal.patch() as patch:
        model = patch.new(declared.type_name, "model")
        model.read(model_file.path, arguments.model_key)
        rows = model.predict(patch.new("dataset", "inputs").from_arrays(values, ids), **attributes)
    if isinstance(rows, np.ndarray):
        if output is None:
            return _print(points_text(ids, rows, ","))
        sets.write_points(output, None, sets.Points(ids, rows))
    else:
        labels = [str(label) for label in rows]
        if output is None:
            return _print(csv_text(["id", "label"], zip(ids, labels, strict=True)))
        sets.write_labels(output, None, sets.Labels(ids, labels))
    terminal.say(f"wrote {counted(len(ids), 'row')} to {output}")
    return 0


def _print(text: str) -> int:
    try:
        if sys.stdout.isatty():
            sys.stdout.write(printable(text))
        else:
            # The same bytes as -o writes, whatever the locale.
            sys.stdout.buffer.write(encoded(text))
        sys.stdout.flush()
    except OSError as error:
        # Python would try again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise FluidError("file", f"cannot write to standard output: {error.strerror}") from None
    return 0
