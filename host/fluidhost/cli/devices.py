"""`fluidml devices`: what a listener or a voice can open."""

import argparse
import sys

from fluidhost.audio.devices import devices
from fluidhost.cli.words import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Choose one by its number, its name or part of that. Names outlast replugging; numbers may not."
    )


def run(arguments: argparse.Namespace) -> int:
    found = devices()
    if not found:
        print("There are no sound devices. Connect one, or use sound files.", file=sys.stderr)
        return 0
    print("  #  inputs  outputs    rate  name")
    for each in found:
        default = f"  (default {' and '.join(each.default_for)})" if each.default_for else ""
        counts = f"{each.channels['input']:6}  {each.channels['output']:7}  {each.samplerate:6}"
        print(f"{each.number:3}  {counts}  {printable(str(each))}{default}")
    return 0
