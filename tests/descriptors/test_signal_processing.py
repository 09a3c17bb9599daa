import numpy as np
import pytest

from fluidml.descriptors import FFT, Stats, statistics
from fluidml.descriptors.fourier import Spectrum
from fluidml.descriptors.resampler import Resampler
from fluidml.errors import FluidError
from tests.descriptors.sounds import tone


@pytest.mark.parametrize(
    "fft", [FFT(3), FFT(8, 11), FFT(30, 7), FFT(64), FFT(500, 100, 2048), FFT(65536)], ids=str
)
@pytest.mark.parametrize("total", [1, 8, 19])
def test_the_fft_agrees_with_numpys(fft, total):
    samples = np.random.default_rng(0).normal(size=(total - 1) * fft.hop + fft.window)
    frames = np.lib.stride_tricks.sliding_window_view(samples, fft.window)[:: fft.hop]
    expected = np.fft.rfft(frames * np.hanning(fft.window + 1)[:-1], fft.size)
    np.testing.assert_allclose(Spectrum(fft).complex(samples, total), expected, atol=1e-9)
    np.testing.assert_allclose(Spectrum(fft).magnitudes(samples, total), abs(expected), atol=1e-9)


def converted(sound, source, target):
    resampler = Resampler(source, target)
    return np.concatenate([resampler.push(sound), resampler.finish()])


@pytest.mark.parametrize(
    ("source", "target"), [(48000, 44100), (44100, 48000), (192000, 44100), (47993, 44100)]
)
@pytest.mark.parametrize("hertz", [100, 16000])
def test_resampling_keeps_a_tone_and_its_timing(source, target, hertz):
    found = converted(tone(hertz, seconds=1, rate=source), source, target)
    assert len(found) == target
    np.testing.assert_allclose(found[100:-100], tone(hertz, seconds=1, rate=target)[100:-100], atol=4e-4)


def test_resampling_removes_what_would_alias():
    assert abs(converted(tone(30000, rate=96000), 96000, 44100)[100:-100]).max() < 1e-5


def test_resampling_holds_back_under_a_millisecond():
    assert len(Resampler(48000, 44100).push(np.ones(4800))) > 4410 - 44


def test_constant_columns_and_useless_weights_give_zeros():
    assert statistics([[0.1]] * 7, Stats(("std", "skew", "kurtosis"))).tolist() == [[0], [0], [0]]
    assert not statistics([[1], [2]], Stats(), [0, -1]).any()


@pytest.mark.parametrize(
    ("frames", "weights", "complaint"),
    [
        ([[1]], None, "at least 2 rows"),
        ([[1], [2]], [1], "one weight each"),
        ([[1], [np.inf]], None, "finite"),
    ],
)
def test_statistics_refuse_what_they_cannot_summarise(frames, weights, complaint):
    with pytest.raises(FluidError, match=complaint):
        statistics(frames, Stats(numderivs=1), weights)
