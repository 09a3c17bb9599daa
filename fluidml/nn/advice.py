"""What to tell someone whose training goes nowhere, or blows up."""

import numpy as np

from fluidml.errors import FluidError
from fluidml.nn.examples import Examples
from fluidml.nn.layout import Record, Workspace
from fluidml.nn.model import Model, Plateau
from fluidml.nn.network import RELU, SIGMOID, TANH, Doubles, Floats
from fluidml.nn.progress import EARLY, FINISHED, TRAINING
from fluidml.nn.recipe import CROSS_ENTROPY, Recipe

RANGES = {
    SIGMOID: ("sigmoid", 0.0, 1.0, "0 to 1"),
    RELU: ("relu", 0.0, np.inf, "0 and above"),
    TANH: ("tanh", -1.0, 1.0, "-1 to 1"),
}
# Normalised data overshoots its range by rounding.
SLACK = 1e-3
# Beyond this, a column is the likelier culprit than the rate.
LARGE = 20.0
# The loss squares its errors, so it overflows once values pass this, while they are still finite.
HUGE = 1e18
# A loss above this share of the baseline earns a warning once it has been flat for so many epochs and steps.
POOR_SHARE = 0.75
FLAT_EPOCHS, FLAT_STEPS = 40, 400


def _baseline_loss(targets: Floats, softmax: bool) -> float:
    """The loss of ignoring the inputs and always answering with the mean. Estimated, for large sets."""
    sample = targets[:: 1 + targets.size // 16_384].astype(np.float64)
    mean = sample.mean(axis=0)
    if softmax:
        return float(-(mean * np.log(np.maximum(mean, 1e-30))).sum())
    sample -= mean
    return float(np.einsum("ij,ij->", sample, sample)) / len(sample)


def _unreachable_targets(targets: Doubles, activation: int) -> str | None:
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


class Adviser:
    """Warns once, also across a loop of fits on the same targets, which the model's plateau links."""

    def __init__(self, model: Model, examples: Examples, recipe: Recipe, scaled_targets: Floats) -> None:
        self._examples, self._activations = examples, model.network.activations
        self._baseline = _baseline_loss(scaled_targets, recipe.loss == CROSS_ENTROPY)
        continues = model.plateau.baseline == self._baseline
        self.start = model.plateau if continues else Plateau(self._baseline)
        self._unreachable = _unreachable_targets(examples.targets, self._activations[-1])
        self.told_unreachable = continues
        self.told_flat = self.start.epochs >= self._flat_limit(recipe)

    def _flat_limit(self, recipe: Recipe) -> int:
        return max(FLAT_EPOCHS, FLAT_STEPS // max(1, self._examples.training_rows // recipe.batchsize))

    def _is_stuck(self, progress: Record, recipe: Recipe) -> bool:
        gave_up = progress["reason"] == EARLY and progress["phase"] == FINISHED
        flat = gave_up or progress["flat_epochs"] >= self._flat_limit(recipe)
        # Smoothing alone keeps the loss about this high, which can be above the baseline of a lopsided set.
        is_poor = progress["loss"] > max(POOR_SHARE * self._baseline, recipe.smoothing)
        return bool(flat and is_poor and self._baseline > 0)

    def plateau(self, progress: Record, recipe: Recipe) -> Plateau:
        epochs = int(progress["flat_epochs"])
        if self._is_stuck(progress, recipe):
            epochs = max(epochs, self._flat_limit(recipe))
        return Plateau(self._baseline, float(progress["flat_loss"]), epochs)

    def news(self, progress: Record, recipe: Recipe) -> list[str]:
        if self._unreachable:  # which also explains a flat loss
            told, self.told_unreachable = self.told_unreachable, True
            return [] if told else [self._unreachable]
        if self.told_flat or not self._is_stuck(progress, recipe):
            return []
        self.told_flat = True
        if column := _unscaled_column(self._examples, recipe):
            remedy = f"Probably {column}: set autoscale 1, or standardize the data."
        elif RELU in self._activations:
            remedy = "Try another learnrate, wider hiddenlayers, or activation tanh, as relu units can die."
        else:
            remedy = "Try another learnrate or wider hiddenlayers; do the targets depend on the inputs?"
        return [
            f"the loss stays flat near {progress['loss']:.3g}; always giving the average answer "
            f"would reach {self._baseline:.3g}. {remedy}"
        ]


def _first_bad_layer(space: Workspace) -> int:
    """The first with huge weights or values, or else the last, where the loss overflowed."""
    layers = space.matrices("weights")
    for number, matrix in enumerate(layers, 1):
        if not all(np.abs(part).max() < HUGE for part in (matrix, space.values(number))):
            return number
    return len(layers)


def divergence(space: Workspace, progress: Record, examples: Examples, recipe: Recipe) -> FluidError:
    epoch = max(1, progress["epoch"] + (progress["phase"] == TRAINING and progress["position"] > 0))
    rate = f"learnrate {recipe.learnrate:g}"
    if column := _unscaled_column(examples, recipe):
        cause = f"{column}. Set autoscale 1, standardize the data, or lower {rate}."
    else:
        cause = f"{rate} is too high. Try a tenth of it."
    where = f"in epoch {epoch}, first in layer {_first_bad_layer(space)}"
    return FluidError("diverged", f"training diverged {where}. Probably {cause}")
