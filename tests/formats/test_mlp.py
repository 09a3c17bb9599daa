import json

import numpy as np
import pytest

from fluidml.errors import FluidError
from fluidml.formats.documents import decode_bytes, read_document, render
from fluidml.formats.fields import section
from fluidml.formats.mlp import decode_classes, decode_layers, encode_classes, encode_layers


def layer(rows, cols, **changes):
    whole = {"rows": rows, "cols": cols, "activation": 1, "weights": [[0.5] * cols] * rows}
    return whole | {"biases": [0.0] * cols} | changes


def reread(layers):
    return decode_bytes(render(encode_layers(layers)), "net", decode_layers, "mlpregressor")


def test_float32_weights_read_back_exactly_and_are_written_short():
    bits = np.random.default_rng(0).integers(0, 0x7F800000, (100, 200), np.uint32)
    awkward = np.array([[0x15AE43FD]], np.uint32).view(np.float32)
    largest = np.full((1, 1), np.finfo(np.float32).max)
    for weights in (bits.view(np.float32).T, awkward, largest):
        [(read, biases, activation)] = reread([(weights, -weights[0], 3)])
        assert np.array_equal(read.astype(np.float32), weights) and activation == 3
        assert np.array_equal(biases.astype(np.float32), -weights[0])
    assert b" 0.1\n" in render(encode_layers([(np.float32([[0.1]]), np.float32([0]), 0)]))


@pytest.mark.parametrize("saved", [b"null", b"{}", b'{"layers": []}', b'{"layers": null}', b'{"layers": {}}'])
def test_an_unfitted_model_has_no_layers(saved):
    assert decode_bytes(saved, "net", decode_layers, "mlpregressor") == reread([]) == []


def test_a_model_survives_maxs_dictionaries():
    [(weights, biases, _)] = decode_layers({"layers": layer(2, 1, weights=[1, 2], biases=3)})
    assert (weights.tolist(), biases.tolist()) == ([[1], [2]], [3])
    assert decode_classes({"labels": 60, "rows": 1}) == ["60"]
    assert decode_classes({"rows": 0}) == decode_classes(encode_classes([])) == []


@pytest.mark.parametrize(
    ("layers", "code", "cause"),
    [
        ([layer(2, 3), layer(4, 1)], "file", "layer 2 of 2: it takes 4 values, but the layer before gives 3"),
        ([layer(1, 1, activation=4)], "file", '"activation" is 4'),
        ([layer(1, 2, biases=[0])], "file", '"biases" has 1 value'),
        ([layer(1, 1, weights=1e39)], "file", "too large for a float32"),
        ([layer(0, 1)], "file", "at least 1"),
        ([layer(1, 1) | {"rows": 10**9}], "limit", "units"),
        ([layer(1, 1) | {"rows": 10_000, "cols": 10_000}], "limit", "weights"),
        ([layer(1, 1)] * 65, "limit", "layers"),
    ],
)
def test_an_impossible_network_is_refused(layers, code, cause):
    with pytest.raises(FluidError, match=cause) as refusal:
        decode_layers({"layers": layers})
    assert refusal.value.code == code


def test_classes_must_differ_and_match_their_count():
    with pytest.raises(FluidError, match='"60" appears 2 times'):
        decode_classes({"labels": [60, "60"], "rows": 2})
    with pytest.raises(FluidError, match='"rows" says 3'):
        decode_classes({"labels": ["a", "b"], "rows": 3})


@pytest.mark.parametrize(("name", "key"), [("pad", None), ("wavetable", None), ("snare", "mlp")])
def test_users_models_are_written_back_as_they_were(user_files, name, key):
    saved = json.loads((user_files / f"{name}-model.json").read_bytes())
    network = section(saved, key) if key else saved
    assert json.loads(render(encode_layers(decode_layers(network)))) == network
    if key:
        assert encode_classes(decode_classes(saved["labels"])) == saved["labels"]


def test_a_regressor_given_a_classifier_is_told_where_the_network_is(file):
    saved = json.dumps({"mlp": {"layers": [layer(1, 1)]}, "labels": encode_classes(["a"])})
    with pytest.raises(FluidError, match=r"looks like a saved mlpclassifier.*mlpregressor: mlp\."):
        read_document(file("a.json", saved), None, decode_layers, "mlpregressor")
