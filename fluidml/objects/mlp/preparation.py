"""From two sets and the attributes to what a run starts with. This is whole-set work, for a low-priority thread."""

from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from fluidml import limits
from fluidml.errors import FluidError, counted
from fluidml.learn.pairing import Named, can_spare_rows, paired_classes, paired_values, validating_rows
from fluidml.nn.examples import Examples
from fluidml.nn.model import Model
from fluidml.nn.network import SIGMOID, Network
from fluidml.nn.recipe import Recipe
from fluidml.objects.mlp.fitted import Fitted
from fluidml.plugin import Settings
from fluidml.tables import LabelTable, PointTable

_RECIPE_FIELDS = tuple(field.name for field in fields(Recipe))


class Prepared(NamedTuple):
    start: Fitted
    examples: Examples
    recipe: Recipe
    advice: tuple[str, ...]


def recipe_from(settings: Settings) -> Recipe:
    values = {name: settings[name] for name in _RECIPE_FIELDS if name in settings}
    values["hiddenlayers"] = tuple(width for width in values["hiddenlayers"] if width)
    # A classifier has no such attribute.
    values.setdefault("outputactivation", SIGMOID)
    return Recipe(**values)


def prepare(
    current: Fitted | None, inputs: Named[PointTable], targets: Named[Any], recipe: Recipe
) -> Prepared:
    """Continue `current` if it has the recipe's shape, else start afresh."""
    advice = []
    is_classifier = isinstance(targets.table, LabelTable)
    inputs.require_rows()
    targets.require_rows()
    if current is not None:
        network = current.model.network
        _check_width(network.sizes[0], "takes", inputs)
        if not is_classifier:
            _check_width(network.sizes[-1], "gives", targets)
        if changed := _reshaped_by(network, recipe, is_classifier):
            advice.append(f"{changed} changed, so training starts again from random weights")
            current = None

    numbers, classes = (
        paired_classes(inputs, targets, current.classes if current else ()) if is_classifier else (None, ())
    )
    outputs = len(classes) or targets.table.cols
    if current is None:
        activations = (*[recipe.activation] * len(recipe.hiddenlayers), recipe.outputactivation)
        model = Model.fresh((inputs.table.cols, *recipe.hiddenlayers, outputs), activations, recipe.seed)
    else:
        model = current.model.with_outputs(outputs)

    rows = len(inputs.table)
    if numbers is None:
        wanted = paired_values(inputs, targets)
    else:
        limits.check(rows * outputs, limits.CELLS, "rows times classes")
        wanted = np.zeros((rows, outputs))
        wanted[np.arange(rows), numbers] = 1
    validates = np.zeros(rows, np.bool_)
    if can_spare_rows(rows, recipe.validation):
        validates = validating_rows(inputs.table.ids(), recipe.validation, numbers)
    elif recipe.validation:
        too_few = f'"{inputs.name}" has {counted(rows, "row")}, too few to spare any for validation'
        advice.append(f"{too_few}, so all of them train. Set validation 0 to say so.")
    return Prepared(
        Fitted(model, classes), Examples.build(inputs.table.array(), wanted, validates), recipe, tuple(advice)
    )


def _check_width(width: int, verb: str, given: Named[PointTable]) -> None:
    if given.table.cols != width:
        problem = f'the network {verb} {counted(width, "value")}, but "{given.name}" has {given.table.cols}'
        raise FluidError("shape", f"{problem}. Send clear to start again with that width.")


def _reshaped_by(network: Network, recipe: Recipe, is_classifier: bool) -> str | None:
    if tuple(network.sizes[1:-1]) != recipe.hiddenlayers:
        return "hiddenlayers"
    if recipe.hiddenlayers and network.activations[0] != recipe.activation:
        return "activation"
    if not is_classifier and network.activations[-1] != recipe.outputactivation:
        return "outputactivation"
    return None
