"""The one matrix product behind the forward pass, the backward pass and the weight update."""

from typing import NamedTuple

from fluidml.nn.activations import activate, times_slope
from fluidml.nn.compiler import LANES, REGISTERS, inlined, kernel
from fluidml.nn.vector import Pointer, Tile, broadcast, height, load, store, transposed, zeros

# What becomes of each finished tile while it is still in registers.
ACTIVATE = 0  # out = activation(product)
BACKPROPAGATE = 1  # out = product * slope(other); `right` is given transposed
ACCUMULATE = 2  # out += product
DESCEND = 3  # other = momentum * other + gain * product; out -= other

# A tile's sums, one row of `right` and one broadcast number must all fit in registers.
TALL = 6 if REGISTERS == 16 else 10
PANEL = 2 * LANES


class Product(NamedTuple):
    """`left[rows, depth] @ right[depth, columns]`. Columns are computed in whole vectors."""

    rows: int
    depth: int
    columns: int
    left: Pointer
    left_row_stride: int
    left_depth_stride: int
    right: Pointer
    right_stride: int
    out: Pointer
    other: Pointer
    out_stride: int  # also that of `other`
    finish: int
    activation: int
    momentum: float
    gain: float


@inlined
def _tiles(
    zero: Tile, job: Product, right: Pointer, right_stride: int, column: int, row: int, end: int
) -> int:
    """Compute tiles shaped like `zero` down one panel while they fit before `end`. Gives the next row."""
    stride = job.out_stride
    while row + height(zero) <= end:
        sums = zero
        a, b, remaining = job.left + row * job.left_row_stride, right, job.depth
        while remaining:
            sums = sums + broadcast(zero, a, job.left_row_stride) * load(zero, b, 0)
            a, b, remaining = a + job.left_depth_stride, b + right_stride, remaining - 1
        out, other = job.out + (row * stride + column), job.other + (row * stride + column)
        if job.finish == ACTIVATE:
            sums = activate(sums, job.activation)
        elif job.finish == BACKPROPAGATE:
            sums = times_slope(sums, load(zero, other, stride), job.activation)
        elif job.finish == ACCUMULATE:
            sums = sums + load(zero, out, stride)
        else:
            sums = load(zero, other, stride) * job.momentum + sums * job.gain
            store(sums, other, stride)
            sums = load(zero, out, stride) - sums
        store(sums, out, stride)
        row += height(zero)
    return row


@kernel
def multiply(job: Product, panel: Pointer) -> None:
    """Work through `right` a panel of columns at a time, which stays in the nearest cache."""
    rows = job.rows
    # Giving up one tall tile is worth it if tiles of four rows then leave less over.
    tall_end = rows - TALL if rows % TALL % 4 >= 2 else rows
    for column in range(0, job.columns, PANEL):
        wide = job.columns - column > LANES
        right, stride = job.right + column, job.right_stride
        if job.finish == BACKPROPAGATE:
            square = zeros(panel, LANES, 1)
            for across in range(0, PANEL if wide else LANES, LANES):
                source = job.right + (column + across) * stride
                for down in range(0, job.depth, LANES):
                    store(
                        transposed(load(square, source + down, stride)),
                        panel + (down * PANEL + across),
                        PANEL,
                    )
            right, stride = panel, PANEL
        if wide:
            row = _tiles(zeros(panel, TALL, 2), job, right, stride, column, 0, tall_end)
            row = _tiles(zeros(panel, 4, 2), job, right, stride, column, row, rows)
            _tiles(zeros(panel, 1, 2), job, right, stride, column, row, rows)
        else:
            row = _tiles(zeros(panel, 8, 1), job, right, stride, column, 0, rows)
            _tiles(zeros(panel, 1, 1), job, right, stride, column, row, rows)
