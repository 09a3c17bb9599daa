"""The SuperCollider classes and their help files."""

from collections.abc import Mapping

from fluidhost.registry import Types
from tools.generate.supercollider.classes import class_file
from tools.generate.supercollider.declarations import classes_of
from tools.generate.supercollider.help_files import help_file

__all__ = ["OWNED", "files"]

_FOLDER = "patches/supercollider/Types"
OWNED = (f"{_FOLDER}/Classes/*.sc", f"{_FOLDER}/HelpSource/Classes/*.schelp")


def files(types: Types) -> Mapping[str, str]:
    made = {}
    for each in classes_of(types):
        made[f"{_FOLDER}/Classes/{each.name}.sc"] = class_file(each)
        made[f"{_FOLDER}/HelpSource/Classes/{each.name}.schelp"] = help_file(each)
    return made
