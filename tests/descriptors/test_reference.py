"""Results equal those that flucoma-core gave for the same signal and settings."""

import json
from pathlib import Path

import numpy as np
import pytest

from fluidml.descriptors import FFT, Stats, describe_file, slice_file, statistics
from fluidml.descriptors.settings import DESCRIPTORS, SLICERS

REFERENCE = Path(__file__).parents[1] / "reference"
SIGNAL = REFERENCE / "signal.wav"


def cases(*kinds):
    return sorted(path.stem for kind in kinds for path in REFERENCE.glob(f"{kind}_*.json"))


def load(case):
    document = json.loads((REFERENCE / f"{case}.json").read_text())
    return {name.lower(): value for name, value in document["params"].items()}, document


def fft_of(params):
    return FFT(*params.pop("fftsettings", (params.pop("windowsize", 1024), params.pop("hopsize", 512))))


def assert_close(found, expected):
    assert found.shape == np.shape(expected)
    assert np.max(np.abs(found - expected) / np.maximum(1, np.abs(expected))) < 1e-6


def test_no_reference_file_is_missing():
    assert [len(cases(*kinds)) for kinds in (DESCRIPTORS, SLICERS, ["bufstats"])] == [14, 15, 5]


@pytest.mark.parametrize("case", cases(*DESCRIPTORS))
def test_descriptors_give_flucomas_numbers(case):
    params, document = load(case)
    fft, padding = fft_of(params), params.pop("padding", 1)
    found = describe_file(SIGNAL, DESCRIPTORS[case.split("_")[0]](**params), fft, padding)
    expected = np.array(document["expected"]["features"])
    if case == "pitch_cepstrum":
        # In silence FluCoMa reports a peak of its rounding errors; we report no pitch.
        expected[expected[:, 1] < 1e-12] = 0
    assert_close(found, expected)


@pytest.mark.parametrize("case", cases(*SLICERS))
def test_slicers_give_flucomas_positions(case):
    params, document = load(case)
    fft = fft_of(params)
    found = slice_file(SIGNAL, SLICERS[case.split("_")[0]](**params), fft)
    assert (found.tolist() or [-1]) == document["expected"]["positions"]


@pytest.mark.parametrize("case", cases("bufstats"))
def test_statistics_give_flucomas_numbers(case):
    params, document = load(case)
    frames = document["input"]["features"][params.pop("startframe", 0) :][: params.pop("numframes", None)]
    found = statistics(frames, Stats(**params), document["input"].get("weights"))
    assert_close(found, document["expected"]["stats"])
