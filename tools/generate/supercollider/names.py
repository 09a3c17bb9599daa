"""The protocol's lower-case names, as SuperCollider spells them. Users' code depends on the results."""

from pathlib import Path


def _listed(file: str) -> list[str]:
    return Path(__file__).with_name(file).read_text("utf-8").partition("\n")[2].split()


SPELLINGS = {spelled.lower(): spelled for spelled in _listed("spellings.txt")}
_OBJECT_METHODS = frozenset(_listed("object_methods.txt"))
# As in FluCoMa, or in SuperCollider's own players. Nothing in the class library needs Object's versions of them.
MEANT_OVERRIDES = frozenset({"clear", "dump", "help", "render", "reset", "size", "stop"})
_HAND_WRITTEN = frozenset({"await", "daemon", "free", "isTemporary", "name", "on", "sync"})
_KEYWORDS = frozenset(
    {"arg", "classvar", "const", "false", "inf", "nil", "pi", "super", "this", "true", "var"}
)
_ADDED_ARGUMENTS = frozenset({"action", "attributes", "buffer"})


def camel(name: str) -> str:
    """A name is never guessed, since a better guess later would rename a released method.

    >>> camel("knearestdist"), camel("inversetransformpoint"), camel("momentum")
    ('kNearestDist', 'inverseTransformPoint', 'momentum')
    """
    if name not in SPELLINGS:
        raise LookupError(f'add "{name}", in camel case, to tools/generate/supercollider/spellings.txt')
    return SPELLINGS[name]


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
