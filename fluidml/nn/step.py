"""One training step on a chunk of rows: forward, loss, backward and update."""

import math

import numpy as np

from fluidml.nn.activations import activate, exp, times_slope
from fluidml.nn.compiler import LANES, inlined, kernel
from fluidml.nn.layout import Record
from fluidml.nn.network import IDENTITY
from fluidml.nn.product import ACCUMULATE, ACTIVATE, BACKPROPAGATE, DESCEND, Product
from fluidml.nn.recipe import ADAM
from fluidml.nn.vector import Pointer, load, square_root, store, total, zeros

ADAM_MOMENTUM = 0.9
ADAM_MEMORY = 0.999
ADAM_EPSILON = 1e-8
ZERO = np.float32(0)


@inlined
def forward_product(layer: Record, memory: Pointer, rows: int) -> Product:
    """result = activation([1, source] @ matrix)"""
    result = memory + layer.result
    return Product(
        rows, layer.inputs + 1, layer.outputs,
        memory + (layer.source - 1), layer.source_stride, np.int64(1),
        memory + layer.weights, layer.stride,
        result, result, layer.result_stride,
        np.int64(ACTIVATE), layer.activation, ZERO, ZERO,
    )  # fmt: skip


@inlined
def backward_product(layer: Record, below: Record, memory: Pointer, rows: int) -> Product:
    """delta below = (delta @ weights.T) * slope(source)"""
    return Product(
        rows, layer.outputs, layer.inputs,
        memory + layer.delta, layer.result_stride, np.int64(1),
        memory + (layer.weights + layer.stride), layer.stride,
        memory + below.delta, memory + layer.source, layer.source_stride,
        np.int64(BACKPROPAGATE), below.activation, ZERO, ZERO,
    )  # fmt: skip


@inlined
def gradient_product(
    layer: Record, plan: Record, memory: Pointer, rows: int, descend: bool, momentum: float, gain: float
) -> Product:
    """[1, source].T @ delta, which either moves the weights at once or is added to the gradient."""
    weights = memory + layer.weights
    return Product(
        layer.inputs + 1, rows, layer.outputs,
        memory + (layer.source - 1), np.int64(1), layer.source_stride,
        memory + layer.delta, layer.result_stride,
        weights if descend else weights + plan.gradient, weights + plan.velocity, layer.stride,
        DESCEND if descend else ACCUMULATE, np.int64(IDENTITY), momentum, gain,
    )  # fmt: skip


@inlined
def squared_error(last: Record, plan: Record, memory: Pointer, row: int, target: Pointer) -> float:
    """One row's loss. Leaves its gradient as the last layer's delta."""
    like = squares = zeros(memory, 1, 1)
    result, delta = (
        memory + (last.result + row * last.result_stride),
        memory + (last.delta + row * last.result_stride),
    )
    for column in range(0, last.outputs, LANES):
        mask, output = load(like, memory + (plan.mask + column), 0), load(like, result + column, 0)
        wanted = load(like, target + column, 0)
        error = (output - wanted) * mask
        squares = squares + error * error
        if plan.smoothing:
            error = error + (wanted - mask * (1 / last.outputs)) * plan.smoothing
        store(times_slope(error + error, output, last.activation), delta + column, 0)
    return total(squares)  # type: ignore[no-any-return]


@kernel
def cross_entropy(last: Record, plan: Record, memory: Pointer, row: int, target: Pointer) -> float:
    """Like `squared_error`, for the softmax of a last layer that has no activation."""
    like = sums = surprise = zeros(memory, 1, 1)
    result, delta = (
        memory + (last.result + row * last.result_stride),
        memory + (last.delta + row * last.result_stride),
    )
    largest = result[0]
    for column in range(1, last.outputs):
        largest = result[column] if result[column] > largest else largest
    for column in range(0, last.outputs, LANES):
        shifted = load(like, result + column, 0) - largest
        odds = exp(shifted) * load(like, memory + (plan.mask + column), 0)
        store(odds, delta + column, 0)
        sums = sums + odds
        surprise = surprise - shifted * load(like, target + column, 0)
    all_odds = total(sums)
    for column in range(0, last.outputs, LANES):
        even = load(like, memory + (plan.mask + column), 0) * (plan.smoothing / last.outputs)
        wanted = load(like, target + column, 0) * (1 - plan.smoothing) + even
        store(load(like, delta + column, 0) / all_odds - wanted, delta + column, 0)
    return total(surprise) + math.log(all_odds)  # type: ignore[no-any-return]


@kernel
def apply_gradient(layer: Record, plan: Record, progress: Record, memory: Pointer, rows: int) -> None:
    """Move a layer by the gradient summed over `rows` rows, and clear that sum."""
    zero = zeros(memory, 1, 1)
    adam = plan.optimizer == ADAM
    momentum, gain, rate, epsilon = progress.momentum, (1 - progress.momentum) * progress.rate, 0.0, 0.0
    if adam:
        unbias = math.sqrt(1 - math.pow(ADAM_MEMORY, float(progress.steps)))
        momentum, gain, epsilon = ADAM_MOMENTUM, 1 - ADAM_MOMENTUM, ADAM_EPSILON * unbias
        rate = progress.rate * unbias / (1 - math.pow(ADAM_MOMENTUM, float(progress.steps)))
    weights, stride, weightdecay = memory + layer.weights, layer.stride, np.float32(plan.weightdecay)
    sums, velocities, variances = weights + plan.gradient, weights + plan.velocity, weights + plan.variance
    for at in range(0, (layer.inputs + 1) * stride, LANES):
        weight = load(zero, weights + at, 0)
        # The first row is the biases, which do not decay.
        gradient = load(zero, sums + at, 0) * (1 / rows) + weight * (weightdecay if at >= stride else ZERO)
        change = load(zero, velocities + at, 0) * momentum + gradient * gain
        store(change, velocities + at, 0)
        if adam:
            variance = load(zero, variances + at, 0) * ADAM_MEMORY + gradient * gradient * (1 - ADAM_MEMORY)
            store(variance, variances + at, 0)
            change = change * rate / (square_root(variance) + epsilon)
        store(weight - change, weights + at, 0)
        store(zero, sums + at, 0)


@inlined
def forward_one(layer: Record, memory: Pointer) -> None:
    """`forward_product` for a single row, where setting up tiles would cost more than the sums."""
    like = zeros(memory, 1, 1)
    source, stride = memory + layer.source, layer.stride
    for column in range(0, layer.outputs, LANES):
        weights = memory + (layer.weights + column)
        sums = load(like, weights, 0)
        for unit in range(layer.inputs):
            weights = weights + stride
            sums = sums + load(like, weights, 0) * source[unit]
        store(activate(sums, layer.activation), memory + (layer.result + column), 0)


@inlined
def descend_one(layer: Record, plan: Record, memory: Pointer, momentum: float, gain: float) -> None:
    """Backward pass and update for a single row, in one walk over the weights, with no transpose.

    Leaves the gradient of the layer's inputs in the panel.
    """
    zero = zeros(memory, 1, 1)
    source, delta, below = memory + layer.source, memory + layer.delta, memory + plan.panel
    weights, velocity, stride, outputs = memory + layer.weights, plan.velocity, layer.stride, layer.outputs
    for unit in range(-1, layer.inputs):
        sums, scale = zero, source[unit] * gain
        for column in range(0, outputs, LANES):
            weight, error = load(zero, weights + column, 0), load(zero, delta + column, 0)
            sums = sums + weight * error
            change = load(zero, weights + (velocity + column), 0) * momentum + error * scale
            store(change, weights + (velocity + column), 0)
            store(weight - change, weights + column, 0)
        if unit >= 0:
            below[unit] = total(sums)
        weights = weights + stride
