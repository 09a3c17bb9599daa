"""A training run: a value that its owner advances a slice at a time."""

import math
import time
from dataclasses import replace
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fluidml.errors import FluidError
from fluidml.nn import advice, epochs
from fluidml.nn.examples import Examples
from fluidml.nn.layout import (
    DIVERGED,
    EARLY,
    FINISHED,
    GOING,
    MEASURING,
    PLAN,
    PROGRESS,
    STOPPED,
    TRAINING,
    VALIDATING,
    Workspace,
    scaled_rows,
)
from fluidml.nn.model import Arrays, Model, Plateau, damaged, random_state, stored
from fluidml.nn.network import IDENTITY, SIGMOID, Network, fits_float32, frozen
from fluidml.nn.recipe import ADAM, CROSS_ENTROPY, Recipe
from fluidml.nn.scaling import OFF, STANDARD, Scale, fold

__all__ = ["Report", "Run"]

Reason = Literal["done", "early", "target", "stopped"]
REASONS: tuple[Reason | None, ...] = (None, "done", "early", "target", "stopped")

MOST_WORK = 2**60
# A loss above this share of the baseline, for this many epochs without a clear fall, earns a warning.
POOR_SHARE = 0.9
FLAT_EPOCHS = 200


def _gaussian_quantiles(count: int) -> NDArray[np.float32]:
    normal = NormalDist()
    quantiles = np.array([normal.inv_cdf((index + 0.5) / count) for index in range(count)])
    return frozen((quantiles / quantiles.std()).astype(np.float32))


GAUSSIAN = _gaussian_quantiles(2**epochs.NOISE_BITS)


class Report(NamedTuple):
    """`loss` is the latest epoch's mean (0 before the first chunk); once there is a reason, the final loss."""

    epoch: int
    loss: float
    validation_loss: float | None
    reason: Reason | None


def _check(model: Model, examples: Examples, recipe: Recipe, classifier: bool) -> None:
    sizes = model.network.sizes
    given = examples.inputs.shape[1], examples.targets.shape[1]
    if given != (sizes[0], sizes[-1]):
        raise FluidError(
            "shape",
            f"the network maps {sizes[0]} values to {sizes[-1]}, but the examples map {given[0]} to {given[1]}",
        )
    if not 0 < examples.training_rows <= len(examples) == len(examples.targets):
        raise FluidError("shape", "the examples need a target for each input, and a row to train on")
    if recipe.batchsize < 1 or recipe.maxiter < 0:
        raise FluidError("badargs", "batchsize must be at least 1, and maxiter at least 0")
    if recipe.loss == CROSS_ENTROPY and not (classifier and model.network.activations[-1] == SIGMOID):
        raise FluidError("badargs", "cross-entropy is a loss for classifiers. Set loss 0.")


def scaled_for(model: Model, examples: Examples, recipe: Recipe) -> Model:
    """The model in the space that the recipe trains it in."""
    count = examples.training_rows
    scales_targets = recipe.autoscale != OFF and model.network.activations[-1] == IDENTITY
    return model.rescaled(
        Scale.of(examples.inputs[:count], recipe.autoscale),
        Scale.of(examples.targets[:count], STANDARD if scales_targets else OFF),
    )


class Run:
    """Mutable, with one owner at a time. Making one takes time in proportion to the examples."""

    def __init__(self, model: Model, examples: Examples, recipe: Recipe, *, classifier: bool) -> None:
        _check(model, examples, recipe, classifier)
        self._start = model = scaled_for(model, examples, recipe)
        self._examples, self._recipe, self._classifier = examples, recipe, classifier
        self._softmax = recipe.loss == CROSS_ENTROPY
        sizes, activations = model.network.sizes, model.network.activations
        self._inputs = scaled_rows(examples.inputs, model.input_scale if recipe.autoscale else None)
        self._targets = scaled_rows(examples.targets, model.target_scale if recipe.autoscale else None)
        self._noise = GAUSSIAN * np.float32(recipe.noise)
        self._order = np.arange(examples.training_rows, dtype=np.int32)
        self.workspace = Workspace(sizes, (*activations[:-1], IDENTITY) if self._softmax else activations)
        self.chunk = np.zeros(self.workspace.chunk_rows, np.int32)
        self._plan = self._make_plan()
        self._baseline = advice.baseline_loss(self._targets[: examples.training_rows], self._softmax)
        self._progress = self._take_over(model)

        unreachable = None if classifier else advice.unreachable_targets(examples.targets, activations[-1])
        self._advice = [unreachable] if unreachable else []
        self._told_flat = bool(unreachable or self._progress["flat_epochs"][0] >= FLAT_EPOCHS)
        # A cautious guess at units of work per second, until one has been measured.
        self._speed = 5e9 / (model.network.weight_count + 500)

    def _make_plan(self) -> NDArray[Any]:
        recipe, space = self._recipe, self.workspace
        fields = {
            "training_rows": self._examples.training_rows,
            "rows": len(self._examples),
            "input_stride": self._inputs.shape[1],
            "target_stride": self._targets.shape[1],
            "maxiter": min(recipe.maxiter, MOST_WORK),
            "batchsize": min(recipe.batchsize, MOST_WORK),
            "patience": min(max(recipe.patience, 0), MOST_WORK) if recipe.maxiter else 0,
            "softmax": self._softmax,
            "smoothing": recipe.smoothing if self._classifier else 0.0,
        }
        fields |= {name: getattr(space, name) for name in ("chunk_rows", "span", "panel", "mask")}
        fields |= {role: space.distance(role) for role in ("velocity", "variance", "gradient", "best")}
        return np.array(
            [tuple(fields[name] if name in fields else getattr(recipe, name) for name in PLAN.names or ())],
            PLAN,
        )

    def _take_over(self, model: Model) -> NDArray[Any]:
        progress = np.zeros(1, PROGRESS)
        progress["random"] = random_state(self._recipe.seed) if model.random is None else model.random
        progress["loss"] = progress["validation_loss"] = math.nan
        progress["best_loss"] = progress["flat_loss"] = math.inf
        if model.plateau.baseline == self._baseline:
            progress["flat_loss"], progress["flat_epochs"] = model.plateau.loss, model.plateau.epochs
        self.workspace.write("weights", model.weights)
        if model.optimizer == self._recipe.optimizer and model.velocity is not None:
            progress["steps"] = model.steps
            self.workspace.write("velocity", model.velocity)
            if model.variance is not None:
                self.workspace.write("variance", model.variance)
        return progress

    def advance(self, seconds: float) -> Report:
        """Train for about this long, without the GIL."""
        began = time.perf_counter()
        spent = self._work(self._speed * seconds)
        elapsed = time.perf_counter() - began
        if spent and 0 < elapsed < seconds / 2:
            spent += self._work(spent / elapsed * (seconds - elapsed))
            elapsed = time.perf_counter() - began
        if spent and elapsed > 0:
            self._speed = spent / elapsed
        return self.report()

    def advance_work(self, units: int) -> Report:
        """Do at least this much work, in whole chunks. Measuring a row is 1 unit, and training on it 3."""
        self._work(units)
        return self.report()

    def _work(self, units: float) -> int:
        space = self.workspace
        return epochs.advance(
            self._plan, self._progress, space.layers, space.memory, self._inputs, self._targets,
            self._noise, self._order, self.chunk, int(max(1, min(units, MOST_WORK))),
        )  # fmt: skip

    def report(self) -> Report:
        progress = self._progress[0]
        phase, loss, validation_loss = (
            progress["phase"],
            float(progress["loss"]),
            float(progress["validation_loss"]),
        )
        if phase == DIVERGED or (phase == FINISHED and not self._is_finite()):
            raise self._divergence()
        if math.isnan(loss):
            loss = float(progress["loss_sum"] / max(1, progress["position"]))
        return Report(
            int(progress["epoch"]),
            loss,
            None if math.isnan(validation_loss) else validation_loss,
            REASONS[progress["reason"]] if phase == FINISHED else None,
        )

    def _is_finite(self) -> bool:
        start = self.workspace.starts["weights"]
        return fits_float32(self.workspace.memory[start : start + self.workspace.span])

    def _divergence(self) -> FluidError:
        space, progress = self.workspace, self._progress[0]
        weights = space.matrices("weights")
        peaks = [
            max(
                np.nan_to_num(np.abs(part), nan=np.inf, posinf=np.inf).max()
                for part in (matrix, space.values(tap))
            )
            for tap, matrix in enumerate(weights, 1)
        ]
        # The loss squares its errors, so it overflows while the values are still finite.
        layer = next((number for number, peak in enumerate(peaks, 1) if peak > 1e18), len(weights))
        epoch = int(progress["epoch"]) + int(progress["position"] < progress["batch_end"] <= len(self._order))
        return advice.divergence(max(epoch, 1), layer, self._examples, self._recipe)

    def model(self) -> Model:
        """A copy of the weights as they stand, with all that a later run needs to continue."""
        start, space, progress = self._start, self.workspace, self._progress[0]
        sizes = start.network.sizes
        weights, velocity = space.read("weights"), space.read("velocity")
        variance = space.read("variance") if self._recipe.optimizer == ADAM else None
        raw: NDArray[Any] = weights
        if self._recipe.autoscale and fits_float32(weights):
            raw = weights.astype(np.float64)
            fold(raw, sizes, start.input_scale, start.target_scale)
        if progress["phase"] == DIVERGED or not all(
            fits_float32(part) for part in (raw, velocity, variance) if part is not None
        ):
            raise self._divergence()
        if progress["reason"] == EARLY:
            velocity[:] = 0  # it belongs to the weights that were given up
        return replace(
            start,
            network=Network(sizes, start.network.activations, raw),
            softmax=self._softmax,
            weights=weights,
            velocity=velocity,
            variance=variance,
            optimizer=self._recipe.optimizer,
            steps=int(progress["steps"]),
            random=int(progress["random"]),
            trained=start.trained or bool(progress["steps"]),
            plateau=Plateau(self._baseline, float(progress["flat_loss"]), int(progress["flat_epochs"])),
        )

    def stop(self) -> None:
        """Keep the weights as they stand. Further slices only measure their loss."""
        progress = self._progress[0]
        if progress["phase"] < MEASURING:
            progress["phase"], progress["reason"] = MEASURING, STOPPED
            progress["position"], progress["loss_sum"] = 0, 0.0

    def retune(
        self, learnrate: float | None = None, momentum: float | None = None, batchsize: int | None = None
    ) -> None:
        """Change settings from the next epoch on."""
        if batchsize is not None and batchsize < 1:
            raise FluidError("badargs", f"batchsize must be at least 1, got {batchsize}")
        changes: dict[str, Any] = {"learnrate": learnrate, "momentum": momentum, "batchsize": batchsize}
        self._recipe = replace(
            self._recipe, **{name: value for name, value in changes.items() if value is not None}
        )
        self._plan = self._make_plan()

    def warnings(self) -> list[str]:
        """Advice that has come up since this was last asked."""
        progress = self._progress[0]
        stuck = progress["flat_epochs"] >= FLAT_EPOCHS or (
            progress["reason"] == EARLY and progress["phase"] == FINISHED
        )
        if stuck and not self._told_flat and progress["loss"] > POOR_SHARE * self._baseline > 0:
            self._told_flat = True
            activations = self._start.network.activations
            self._advice.append(advice.flat_loss(progress["loss"], self._examples, self._recipe, activations))
        fresh, self._advice = self._advice, []
        return fresh

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """A checkpoint, which any processor can continue from."""
        progress, recipe = self._progress[0], self._recipe
        arrays = self.model().to_arrays()
        arrays |= {f"run_{name}": np.array([progress[name]]) for name in PROGRESS.names or ()}
        arrays["run_settings"] = np.array([recipe.learnrate, recipe.momentum, recipe.batchsize], np.float64)
        arrays["run_flags"] = np.array([self._classifier, self._told_flat, bool(self._advice)])
        arrays["run_rows"] = np.array([len(self._examples)], np.int64)
        arrays["run_order"] = self._order.copy()
        if progress["phase"] == TRAINING and progress["position"] > progress["batch_start"]:
            arrays["run_gradient"] = self.workspace.read("gradient")
        if progress["best_loss"] < math.inf:
            arrays["run_best"] = self.workspace.read("best")
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, examples: Examples, recipe: Recipe) -> "Run":
        """Continue a checkpoint, given the examples and the recipe that its run began with."""
        model = Model.from_arrays(arrays)
        classifier, told_flat, has_advice = stored(arrays, "run_flags", np.bool_, (3,)).tolist()
        run = cls(model, examples, recipe, classifier=classifier)
        learnrate, momentum, batchsize = settings = stored(arrays, "run_settings", np.float64, (3,))
        if not np.isfinite(settings).all() or batchsize < 1:
            raise damaged("run_settings")
        run.retune(float(learnrate), float(momentum), int(batchsize))
        for name in PROGRESS.names or ():
            run._progress[name] = stored(arrays, f"run_{name}", PROGRESS[name].type, (1,))
        run._order = stored(arrays, "run_order", np.int32, (examples.training_rows,))
        if stored(arrays, "run_rows", np.int64, (1,))[0] != len(examples) or not run._is_in_bounds():
            raise damaged("run_position")
        for role in ("gradient", "best"):
            if f"run_{role}" in arrays or (role == "best" and run._progress["best_loss"][0] < math.inf):
                run.workspace.write(role, stored(arrays, f"run_{role}", np.float32, model.weights.shape))
        run._told_flat, run._advice = told_flat, run._advice if has_advice else []
        return run

    def _is_in_bounds(self) -> bool:
        """Whether the kernel, which checks nothing, would stay inside its arrays from here."""
        progress, rows = self._progress[0], len(self._order)
        phase, position, start, end, batchsize = (
            int(progress[name]) for name in ("phase", "position", "batch_start", "batch_end", "batchsize")
        )
        if not (TRAINING <= phase <= FINISHED and GOING <= progress["reason"] <= STOPPED):
            return False
        if (phase >= MEASURING) != (progress["reason"] != GOING) or min(
            progress["epoch"], progress["steps"]
        ) < 0:
            return False
        if not 0 <= self._order.min() <= self._order.max() < rows:
            return False
        if phase == VALIDATING:
            return rows <= position < len(self._examples)
        if phase == TRAINING and position:
            return (
                0 <= start <= position < end <= rows
                and 1 <= batchsize <= rows
                and (rows - end) % batchsize == 0
            )
        return 0 <= position < rows

    def __repr__(self) -> str:
        return f"Run({self._start.network!r}, epoch {self._progress['epoch'][0]})"
