"""Words from the command line, and text for the terminal."""

import argparse
import re

from fluidml.atoms import Atom
from fluidml.errors import FluidError

_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_INTEGER = re.compile(r"[-+]?[0-9]{1,10}")


def atom_typed(word: str) -> Atom:
    """As a patcher would read it. Double quotes that reach us make a number text.

    >>> [atom_typed(word) for word in ("60", "-1e-3", "007", "nan", '"1.50"')]
    [60, -0.001, '007', 'nan', '1.50']
    """
    if _NUMBER.fullmatch(word):
        return int(word) if _INTEGER.fullmatch(word) else float(word)
    if word.encode(errors="replace").decode() != word:
        raise FluidError("badargs", f"{word!a:.60} is not UTF-8 text")
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] == '"' else word


def take_negative_numbers(parser: argparse.ArgumentParser) -> None:
    # Before Python 3.14, argparse takes -1e-3 for a flag, and has no public way to say otherwise.
    parser._negative_number_matcher = re.compile(r"-\.?\d")


def printable(text: str) -> str:
    """Files and other clients choose part of the text, and a terminal would obey control characters in it."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)
