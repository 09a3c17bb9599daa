"""Atoms are the numbers and words of a message. Ids and labels are text, however they were typed."""

import math
import re
import struct

from fluidml import limits
from fluidml.errors import FluidError

Atom = int | float | str

# Pd holds every number as a float32, which counts exactly only this far.
EXACT_INTEGERS = 2**24
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,7}")


def text_of(atom: Atom) -> str:
    """The id or label that an atom stands for.

    >>> text_of(60), text_of(60.0), text_of("60"), text_of(0.10000000149)
    ('60', '60', '60', '0.1')
    """
    if isinstance(atom, str):
        return checked_text(atom)
    if isinstance(atom, int):
        return str(atom)
    if not math.isfinite(atom) or abs(atom) >= EXACT_INTEGERS:
        raise FluidError(
            "badargs",
            f"{atom:g} cannot be an id or label: floats are exact only below 2^24. Send it as text.",
        )
    if atom.is_integer():
        return str(int(atom))
    import numpy as np  # Not at the top: `fluidml send` uses this module and must start fast.

    return np.format_float_positional(np.float32(atom), trim="-")


def checked_text(text: str) -> str:
    """An id or label that OSC can carry back to a patch."""
    if not text:
        raise FluidError("badargs", "an id or label cannot be empty")
    if "\0" in text:
        raise FluidError("badargs", f"{text[:40]!r} holds a NUL character, which OSC cannot carry")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise FluidError("badargs", f"{text[:40]!a} is not valid Unicode text") from None
    if size > limits.ID_BYTES:
        limits.check(size, limits.ID_BYTES, f'bytes in the id or label "{text[:20]}..."')
    return text


def atom_of(text: str) -> Atom:
    """How an id or label is sent, so that a patch gets back the number it gave.

    >>> atom_of("60"), atom_of("007"), atom_of("rim tip")
    (60, '007', 'rim tip')
    """
    if _PLAIN_INTEGER.fullmatch(text) and abs(number := int(text)) < EXACT_INTEGERS:
        return number
    return text


def number_of(atom: Atom, what: str) -> float:
    """A finite number. One that came as a float32 gets its short spelling back: 0.1, not 0.10000000149."""
    if isinstance(atom, str) or not math.isfinite(atom):
        raise FluidError("badargs", f"{what} must be a finite number, got {atom!r:.60}")
    short = float(f"{atom:.7g}")
    return (
        short if abs(short) < 1e38 and struct.unpack("f", struct.pack("f", short))[0] == atom else float(atom)
    )


def integer_of(atom: Atom, what: str) -> int:
    """A whole number, which Pd can only send as a float."""
    if isinstance(atom, str) or not math.isfinite(atom) or atom != int(atom):
        raise FluidError("badargs", f"{what} must be a whole number, got {atom!r:.60}")
    return int(atom)
