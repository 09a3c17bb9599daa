"""Loudness and peak of rectangular frames, after ITU-R BS.1770."""

import math

import numpy as np

from fluidml.descriptors import kernels
from fluidml.descriptors.framing import EPS, Floats, Frames
from fluidml.descriptors.settings import FFT, Loudness
from fluidml.errors import FluidError

_SHELF_HZ = 1681.974450955533


def biquad(hertz: float, q: float, rate: int, high: float, band: float = 0, low: float = 0) -> list[float]:
    """b0, b1, b2, a1, a2 of a filter with these gains above, at and below `hertz`."""
    k = math.tan(math.pi * hertz / rate)
    numerator = [
        high + band * k / q + low * k * k,
        2 * (low * k * k - high),
        high - band * k / q + low * k * k,
    ]
    return [term / (1 + k / q + k * k) for term in (*numerator, 2 * (k * k - 1), 1 - k / q + k * k)]


def no_filter() -> Floats:
    return np.array([[1.0, 0, 0, 0, 0]] * 2)


def _k_weighting(rate: int) -> Floats:
    if rate <= 2 * _SHELF_HZ:
        raise FluidError(
            "badargs", f"K-weighting needs a higher sample rate than {rate} Hz; set kweighting 0"
        )
    gain = 10 ** (3.999843853973347 / 20)
    shelf = biquad(_SHELF_HZ, 0.7071752369554196, rate, gain, gain**0.4996667741545416, 1)
    high_pass = biquad(38.13547087602444, 0.5003270373238773, rate, 1)
    return np.array([shelf, [1, -2, 1, *high_pass[3:]]])


def _interpolation_phases(factor: int) -> Floats:
    if factor == 1:
        return np.ones((1, 1))
    t = np.arange(48)  # The 49th tap is zero.
    taps = np.sinc((t - 24) / factor) * (0.5 - 0.5 * np.cos(2 * np.pi * t / 48))
    return np.ascontiguousarray(taps.reshape(-1, factor).T)


class Meter:
    """As in FluCoMa, both filters run on from the end of one frame into the start of the next."""

    def __init__(self, settings: Loudness, fft: FFT, rate: int) -> None:
        self._select, self._fft = settings.select, fft
        self._sections = _k_weighting(rate) if settings.kweighting else no_filter()
        factor = 1 if rate >= 176_400 or not settings.truepeak else 2 if rate >= 88_200 else 4
        self._phases = _interpolation_phases(factor)
        self._state = np.zeros((2, 2))
        self._line = np.zeros(fft.window + self._phases.shape[1] - 1)
        self._sums = np.empty(fft.window)

    def reset(self) -> None:
        self._state[:] = self._line[:] = 0

    def __call__(self, frames: Frames) -> Floats:
        samples, hop = frames.samples, self._fft.hop
        out, raw = np.empty((frames.total, len(self._select))), np.empty(frames.total)
        if "loudness" in self._select:
            kernels.filtered_powers(samples, hop, self._fft.window, self._sections, self._state, raw)
            out[:, 0] = 10 * np.log10(raw + EPS) - 0.691
        if "peak" in self._select:
            kernels.oversampled_peaks(samples, hop, self._phases, self._line, self._sums, raw)
            out[:, -1] = 20 * np.log10(raw + EPS)
        return out
