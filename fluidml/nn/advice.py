"""What to tell someone whose training goes nowhere, or blows up."""

import numpy as np

from fluidml.errors import FluidError
from fluidml.nn.examples import Examples
from fluidml.nn.network import RELU, SIGMOID, TANH, Doubles, Floats
from fluidml.nn.recipe import Recipe

RANGES = {
    SIGMOID: ("sigmoid", 0.0, 1.0, "0 to 1"),
    RELU: ("relu", 0.0, np.inf, "0 and above"),
    TANH: ("tanh", -1.0, 1.0, "-1 to 1"),
}
# Normalised data overshoots its range by rounding.
SLACK = 1e-3
# Beyond this, a column is the likelier culprit than the rate.
LARGE = 20.0


def baseline_loss(targets: Floats, softmax: bool) -> float:
    """The loss of ignoring the inputs and always answering with the mean. Estimated, for large sets."""
    sample = targets[:: 1 + targets.size // 16_384].astype(np.float64)
    mean = sample.mean(axis=0)
    if softmax:
        return float(-(mean * np.log(np.maximum(mean, 1e-30))).sum())
    sample -= mean
    return float(np.einsum("ij,ij->", sample, sample)) / len(sample)


def unreachable_targets(targets: Doubles, activation: int) -> str | None:
    if activation not in RANGES:
        return None
    name, low, high, reach = RANGES[activation]
    if targets.min() >= low - SLACK and targets.max() <= high + SLACK:
        return None
    lows, highs = targets.min(axis=0), targets.max(axis=0)
    column = int(np.argmax(np.maximum(low - lows, highs - high)))
    return (
        f"target column {column} runs from {lows[column]:g} to {highs[column]:g}, but a {name} output only "
        f"reaches {reach}. Set outputactivation 0, or normalize the targets."
    )


def _unscaled_column(examples: Examples, recipe: Recipe) -> str | None:
    if recipe.autoscale:
        return None
    peak, what, column = max(
        (float(peaks.max()), what, int(peaks.argmax()))
        for what, rows in (("input", examples.inputs), ("target", examples.targets))
        for peaks in [np.maximum(rows.max(axis=0), -rows.min(axis=0))]
    )
    return f"{what} column {column} is unscaled (it reaches {peak:g})" if peak > LARGE else None


def flat_loss(loss: float, examples: Examples, recipe: Recipe, activations: tuple[int, ...]) -> str:
    if column := _unscaled_column(examples, recipe):
        remedy = f"Probably {column}: set autoscale 1, or standardize the data."
    elif RELU in activations:
        remedy = "Try another learnrate, wider hiddenlayers, or activation tanh, as relu units can die."
    else:
        remedy = (
            "Try another learnrate or wider hiddenlayers, and check that the targets depend on the inputs."
        )
    return f"the loss stays flat near {loss:.4g}, hardly better than always giving the same answer. {remedy}"


def divergence(epoch: int, layer: int, examples: Examples, recipe: Recipe) -> FluidError:
    rate = f"learnrate {recipe.learnrate:g}"
    if column := _unscaled_column(examples, recipe):
        cause = f"{column}. Set autoscale 1, standardize the data, or lower {rate}."
    else:
        cause = f"{rate} is too high. Try a tenth of it."
    return FluidError(
        "diverged", f"training diverged in epoch {epoch}, first in layer {layer}. Probably {cause}"
    )
