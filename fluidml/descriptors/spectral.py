"""Descriptors of magnitude spectra. Each takes a row of bins per frame, and gives a row of values."""

import math
from collections.abc import Callable

import numpy as np

from fluidml.descriptors import kernels
from fluidml.descriptors.framing import EPS, Floats
from fluidml.descriptors.settings import FFT, MFCC, PITCHES, SHAPES, Chroma, MelBands, Pitch, SpectralShape

Measure = Callable[[Floats], Floats]
_NO_MIDI_PITCH = -999.0


def _product_with(weights: Floats) -> Measure:
    weights = np.ascontiguousarray(weights)
    used = weights != 0
    stops = np.where(used.any(axis=1), weights.shape[1] - used[:, ::-1].argmax(axis=1), 0)
    lengths = -((used.argmax(axis=1) - stops) // kernels.REGISTER) * kernels.REGISTER
    spans = np.column_stack((np.maximum(0, stops - lengths), np.maximum(stops, lengths))).astype(np.int64)
    spans = np.minimum(spans, weights.shape[1])

    def product(rows: Floats) -> Floats:
        out = np.empty((len(rows), len(weights)))
        kernels.banded_product(rows, weights, spans, out)
        return out

    return product


def _decibels(values: Floats, dynamic_range: float = 0) -> Floats:
    kernels.to_decibels(values, 10 ** (-dynamic_range / 20) if dynamic_range else 0.0)
    return values


def _midi(hertz: Floats) -> Floats:
    return np.asarray(69 + 12 * np.log2(hertz / 440))


def _mel_filters(settings: MelBands | MFCC, fft: FFT, rate: int) -> Measure:
    ends = np.log1p(np.array([settings.minfreq, settings.maxfreq]) / 700)
    edges = 700 * np.expm1(np.linspace(ends[0], ends[1], settings.numbands + 2))[:, None]
    hertz = np.arange(fft.bins) * rate / fft.size
    widths = np.maximum(np.diff(edges, axis=0), EPS)
    rising, falling = (hertz - edges[:-2]) / widths[:-1], (edges[2:] - hertz) / widths[1:]
    return _product_with(np.maximum(0, np.minimum(rising, falling)))


def melbands(settings: MelBands, fft: FFT, rate: int) -> Measure:
    filters = _mel_filters(settings, fft, rate)

    def measure(spectra: Floats) -> Floats:
        bands = filters(spectra)
        if settings.normalize:
            bands *= 4 / fft.window
            energy = spectra.sum(axis=1, keepdims=True) * 2 / fft.size
            bands *= energy / np.maximum(bands.sum(axis=1, keepdims=True), EPS)
        return _decibels(bands) if settings.scale == "db" else bands

    return measure


def mfcc(settings: MFCC, fft: FFT, rate: int) -> Measure:
    filters, bands = _mel_filters(settings, fft, rate), settings.numbands
    orders = settings.startcoeff + np.arange(settings.numcoeffs)[:, None]
    cosines = np.cos(np.pi * orders * (np.arange(bands) + 0.5) / bands)
    dct = _product_with(cosines * np.sqrt(np.where(orders == 0, 1, 2) / bands))
    return lambda spectra: dct(_decibels(filters(spectra), settings.dynamicrange))


def _bin_range(settings: SpectralShape | Chroma, fft: FFT, rate: int) -> tuple[int, int]:
    spacing = rate / fft.size
    top = rate / 2 if settings.maxfreq == -1 else settings.maxfreq
    return math.ceil(settings.minfreq / spacing), min(math.floor(top / spacing), fft.bins - 1)


def spectralshape(settings: SpectralShape, fft: FFT, rate: int) -> Measure:
    start, stop = _bin_range(settings, fft, rate)
    # 0 Hz has no MIDI pitch, so its bin joins the next.
    joins_first = settings.unit == "midi" and start == 0
    start += joins_first
    if stop <= start:
        return lambda spectra: np.zeros((len(spectra), len(settings.select)))
    # FluCoMa's axis ends at `stop` though its bins end before it.
    hertz = np.linspace(start, stop, stop - start) * rate / fft.size
    axis = _midi(hertz) if settings.unit == "midi" else hertz
    selected = np.array([SHAPES.index(name) for name in settings.select])

    def measure(spectra: Floats) -> Floats:
        amounts = np.maximum(spectra[:, start:stop], EPS)
        if joins_first:
            amounts[:, 0] += np.maximum(spectra[:, 0], EPS)
        if settings.power:
            amounts *= amounts
        out = np.empty((len(spectra), len(SHAPES)))
        kernels.spectral_shapes(amounts, np.log(amounts), axis, settings.rolloffpercent / 100, out)
        return out[:, selected]

    return measure


def chroma(settings: Chroma, fft: FFT, rate: int) -> Measure:
    classes = settings.numchroma
    # FluCoMa spaces these frequencies by size - 1.
    steps = classes * np.log2(np.arange(1, fft.bins + 1) * rate / (fft.size - 1) / (settings.ref / 16))
    steps = np.concatenate(([steps[0] - 1.5 * classes], steps))
    offsets = steps[:-1] - np.arange(classes)[:, None] + 10 * classes + classes // 2
    distances = np.fmod(offsets, classes) - classes // 2
    weights = np.exp(-0.5 * (2 * distances / np.maximum(1, np.diff(steps))) ** 2)
    weights /= np.maximum(np.linalg.norm(weights, axis=0), EPS)
    if settings.minfreq != 0 or settings.maxfreq != -1:
        start, stop = _bin_range(settings, fft, rate)
        weights[:, : start + 1] = weights[:, max(stop, 0) :] = 0
    weights[weights < 1e-100] = 0  # Their products would be denormals, which are slow.
    filters = _product_with(weights * 2 / (fft.size * classes))

    def measure(spectra: Floats) -> Floats:
        values = filters(spectra * spectra)
        if settings.normalize != "none":
            whole = values.sum(axis=1) if settings.normalize == "sum" else values.max(axis=1)
            values /= np.maximum(whole, EPS)[:, None]
        return values

    return measure


def pitch(settings: Pitch, fft: FFT, rate: int) -> Measure:
    estimate = {"cepstrum": _cepstrum, "hps": _harmonic_product, "yinfft": _yin}[settings.algorithm]
    selected = np.array([PITCHES.index(name) for name in settings.select])

    def measure(spectra: Floats) -> Floats:
        hertz, confidence = estimate(spectra, settings, fft, rate)
        if settings.unit == "midi":
            hertz = np.where(hertz > 0, _midi(np.maximum(hertz, EPS)), _NO_MIDI_PITCH)
        return np.column_stack((hertz, confidence))[:, selected]

    return measure


def _periods(settings: Pitch, rate: int) -> tuple[int, int]:
    return round(rate / settings.maxfreq), round(rate / max(settings.minfreq, 1))


def _strongest_period(curves: Floats, start: int, stop: int, rate: int) -> tuple[Floats, Floats]:
    """Its frequency and its peak's height; 0 and minus infinity where there is no peak."""
    periods, heights = np.empty(len(curves)), np.empty(len(curves))
    kernels.highest_peaks(curves, start, stop, periods, heights)
    return _ratio(np.full(len(curves), float(rate)), periods), heights


def _ratio(above: Floats, below: Floats) -> Floats:
    ratio: Floats = np.divide(above, below, out=np.zeros(above.shape), where=below != 0)
    return ratio


def _yin(spectra: Floats, settings: Pitch, fft: FFT, rate: int) -> tuple[Floats, Floats]:
    import scipy.fft

    power = spectra * spectra
    # The type 1 DCT of half a spectrum is the inverse FFT of the whole, unscaled.
    differences = 2 * power.sum(axis=1, keepdims=True) - scipy.fft.dct(power, type=1)
    differences[:, 0] = 0
    running = np.cumsum(differences, axis=1)
    curves = -_ratio(differences * np.arange(fft.bins), running)
    curves[:, 0] = -1
    curves[running[:, -1] <= 0] = 0
    shortest, longest = _periods(settings, rate)
    start = min(shortest, fft.bins - 1)
    hertz, heights = _strongest_period(curves, start, min(longest, fft.bins - start - 1), rate)
    return hertz, np.maximum(0, 1 + heights)


def _harmonic_product(spectra: Floats, settings: Pitch, fft: FFT, rate: int) -> tuple[Floats, Floats]:
    count, spacing = fft.bins // 3, rate / fft.size
    products = np.zeros(spectra.shape)
    products[:, :count] = spectra[:, :count] * spectra[:, : 2 * count : 2] * spectra[:, : 3 * count : 3]
    start = round(settings.minfreq / spacing)
    candidates = products[:, start : round(settings.maxfreq / spacing)]
    if not candidates.size:
        return np.zeros(len(spectra)), np.zeros(len(spectra))
    best = candidates.max(axis=1)
    hertz = np.where(best > 0, (start + candidates.argmax(axis=1)) * spacing, 0)
    return hertz, _ratio(best, products.sum(axis=1))


def _cepstrum(spectra: Floats, settings: Pitch, fft: FFT, rate: int) -> tuple[Floats, Floats]:
    import scipy.fft

    cepstra = scipy.fft.dct(np.log(np.maximum(spectra, EPS)), norm="ortho")
    cepstra[spectra.max(axis=1) <= EPS] = 0  # Silence has only rounding errors for peaks.
    shortest, longest = _periods(settings, rate)
    hertz, heights = _strongest_period(cepstra, min(shortest, fft.bins), min(longest, fft.bins), rate)
    return hertz, np.minimum(1, np.abs(_ratio(np.where(hertz > 0, heights, 0), cepstra[:, 0])))
