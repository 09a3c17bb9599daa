"""Prediction. Nothing here keeps state, so any number of threads can share a network."""

import struct
from collections.abc import Sequence

import numpy as np

from fluidml.errors import FluidError, counted
from fluidml.nn.examples import check_float32
from fluidml.nn.forward import BAD_INPUT, forward
from fluidml.nn.network import OVERRUN, Doubles, Floats, Network

__all__ = ["predict", "predict_point"]

CHUNK_ROWS = 64


def _last_tap(network: Network, tap_in: int, tap_out: int, columns: int) -> int:
    layers = len(network.activations)
    last = layers if tap_out == -1 else tap_out
    if not 0 <= tap_in < last <= layers:
        raise FluidError("badargs", f"taps must rise from 0 to at most {layers}, got {tap_in} and {tap_out}")
    if columns != network.sizes[tap_in]:
        raise FluidError(
            "shape", f"the network takes {counted(network.sizes[tap_in], 'value')}, got {columns}"
        )
    return last


def _overflow(what: str) -> FluidError:
    return FluidError(
        "badargs", f"the prediction for {what} overflows float32. Scale the inputs as in training."
    )


def predict_point(
    network: Network,
    values: Sequence[float] | Doubles,
    tap_in: int = 0,
    tap_out: int = -1,
    softmax: bool = False,
    exact: bool = False,
) -> Floats | Doubles:
    """Feed one point in at `tap_in` and read it at `tap_out`. `softmax` applies to the output layer only.

    The result is float32 unless it is to be `exact`: rounding would tie sigmoids that FluCoMa tells apart.
    """
    columns = len(values)
    last = _last_tap(network, tap_in, tap_out, columns)
    softmax = bool(softmax) and last == len(network.activations)
    work = np.empty((2, 1, network.widest + OVERRUN))
    if isinstance(values, np.ndarray):
        work[0, 0, :columns] = values
    else:
        try:  # several times faster than NumPy, for a list
            struct.pack_into(f"{columns}d", work, 0, *values)  # type: ignore[arg-type]
        except struct.error as error:
            raise FluidError("badargs", "a point must consist of numbers that fit float32") from error
    if fault := forward(network.parameters, network.table, int(tap_in), int(last), softmax, work):
        if fault == BAD_INPUT:
            check_float32(work[0, :, :columns], "point")
        raise _overflow("this point")
    result = work[(last - tap_in) & 1, 0, : network.sizes[last]]
    return result if exact else result.astype(np.float32)


def predict(
    network: Network, rows: Doubles, tap_in: int = 0, tap_out: int = -1, softmax: bool = False
) -> Doubles:
    """`predict_point` for each row, without rounding to float32."""
    if rows.ndim != 2:
        raise FluidError("shape", f"prediction takes a table of rows, got {counted(rows.ndim, 'dimension')}")
    count, columns = rows.shape
    last = _last_tap(network, tap_in, tap_out, columns)
    softmax = bool(softmax) and last == len(network.activations)
    results = np.empty((count, network.sizes[last]))
    # Small networks take more rows at a time, to keep Python's share small.
    step = max(CHUNK_ROWS, 32_768 // (network.widest + OVERRUN))
    work = np.empty((2, 0, 0))
    for start in range(0, count, step):
        chunk = rows[start : start + step]
        if len(chunk) != work.shape[1]:
            work = np.empty((2, len(chunk), network.widest + OVERRUN))
        work[0, :, :columns] = chunk
        if forward(network.parameters, network.table, int(tap_in), int(last), softmax, work):
            check_float32(rows, "inputs")
            raise _overflow(f"one of rows {start} to {start + len(chunk) - 1}")
        results[start : start + step] = work[(last - tap_in) & 1, :, : results.shape[1]]
    return results
