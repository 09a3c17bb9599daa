"""The protocol's lower-case names, as SuperCollider spells them. Users' code depends on the results."""

import re
from functools import cache
from pathlib import Path

# A name is split only if it consists of these alone. Adding one can rename a method, so read the diff.
_WORDS_TEXT = """
    activation add algorithm auto band bands batch block chan chans check chroma clusters coeff coeffs column
    confidence cross cutoff decay delete delta derivs device dimensions dist distance down dynamic fast fft
    filter fit frame frames freq get grad hidden high hop hops ids in init inverse iter join k label labels
    last layers learn length loss loudness max means mel method min nearest neighbours normalize num off
    offset on onset out outliers output pass peak percent pitch point points power predict progress ramp range
    rate ref reject rolloff sample scale select set settings shape size slice slow start tap target threshold
    transform true unit up update validate waveform weight weighting window
"""
_WORDS = frozenset(_WORDS_TEXT.split())
_OBJECT_METHODS = frozenset(
    Path(__file__).with_name("object_methods.txt").read_text("utf-8").partition("\n")[2].split()
)
# As in FluCoMa, or in SuperCollider's own players. Nothing in the class library needs Object's versions of them.
MEANT_OVERRIDES = frozenset({"clear", "dump", "help", "render", "reset", "size", "stop"})
_HAND_WRITTEN = frozenset({"await", "daemon", "free", "isTemporary", "name", "on", "sync"})
_KEYWORDS = frozenset(
    {"arg", "classvar", "const", "false", "inf", "nil", "pi", "super", "this", "true", "var"}
)
_ADDED_ARGUMENTS = frozenset({"action", "attributes", "buffer"})


@cache
def _words(name: str) -> tuple[str, ...] | None:
    if name in _WORDS:
        return (name,)
    splits = [
        (name[:cut], *rest)
        for cut in range(len(name) - 1, 0, -1)
        if name[:cut] in _WORDS and (rest := _words(name[cut:]))
    ]
    return min(splits, key=len, default=None)


def camel(name: str) -> str:
    """
    >>> camel("knearestdist"), camel("inversetransformpoint"), camel("momentum"), camel("dry_wet")
    ('kNearestDist', 'inverseTransformPoint', 'momentum', 'dryWet')
    """
    first, *rest = [word for part in re.findall("[a-z0-9]+", name) for word in _words(part) or (part,)]
    return first + "".join(word.capitalize() for word in rest)


def method_name(name: str) -> str:
    spelled = camel(name)
    return spelled + "Message" if _is_taken(spelled) and spelled not in MEANT_OVERRIDES else spelled


def attribute_name(name: str) -> str:
    spelled = camel(name)
    return spelled + "Attribute" if _is_taken(spelled) else spelled


def argument_name(name: str) -> str:
    spelled = camel(name)
    return spelled + "Argument" if spelled in _KEYWORDS | _ADDED_ARGUMENTS else spelled


def _is_taken(spelled: str) -> bool:
    return spelled in _OBJECT_METHODS | _HAND_WRITTEN | _KEYWORDS
