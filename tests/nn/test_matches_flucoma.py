import json

import numpy as np
import pytest

from fluidml.nn.model import Model
from fluidml.nn.network import Layer, Network
from fluidml.nn.predict import predict, predict_point
from tests.nn.support import ROOT, examples_of, fit, numpy_forward

REGRESSORS = [f"mlpregressor_{name}" for name in ("identity", "sigmoid", "relu", "tanh")]


def reference(name):
    return json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text(encoding="utf-8"))


def network_of(state):
    layers = state.get("mlp", state)["layers"]
    return Network.from_layers(Layer(each["weights"], each["biases"], each["activation"]) for each in layers)


def trained(case, epochs):
    given, params = case["input"], case["params"]
    classifier = "labels" in given
    targets = case["expected"]["one_hot"] if classifier else given["y"]
    return fit(
        Model.from_network(network_of(given["initial_state"])),
        examples_of(given["x"], targets),
        classifier=classifier,
        maxiter=epochs,
        learnrate=params["learnRate"],
        momentum=params["momentum"],
        batchsize=params["batchSize"],
    )


@pytest.mark.parametrize("epochs", [1, 5, 50])
@pytest.mark.parametrize("name", [*REGRESSORS, "mlpclassifier"])
def test_weights_and_loss_follow_flucoma(name, epochs):
    case = reference(name)
    model, report = trained(case, epochs)
    expected = case["expected"]["after_epochs"][str(epochs)]
    assert report == (epochs, pytest.approx(expected["loss"], abs=1e-5), None, "done")
    np.testing.assert_allclose(model.network.flat, network_of(expected["state"]).flat, atol=1e-5, rtol=0)


@pytest.mark.parametrize("name", REGRESSORS)
def test_predictions_and_taps_follow_flucoma(name):
    case = reference(name)
    network, expected = trained(case, 50)[0].network, case["expected"]
    whole = {"tapIn": 0, "tapOut": -1, "points": case["input"]["query"], "output": expected["predict"]}
    for tap in [whole, *expected["taps"]]:
        taps = tap["tapIn"], tap["tapOut"]
        np.testing.assert_allclose(predict(network, np.array(tap["points"]), *taps), tap["output"], atol=1e-5)
        points = [predict_point(network, point, *taps) for point in tap["points"]]
        np.testing.assert_allclose(points, tap["output"], atol=1e-5)


def test_class_scores_follow_flucoma():
    case = reference("mlpclassifier")
    scores = predict(trained(case, 50)[0].network, np.array(case["input"]["query"]))
    np.testing.assert_allclose(scores, case["expected"]["outputs"], atol=1e-5)


@pytest.mark.parametrize("name", ["snare", "pad", "wavetable"])
def test_users_models_predict_as_float64_numpy_does(user_files, name):
    network = network_of(json.loads((user_files / f"{name}-model.json").read_text(encoding="utf-8")))
    rows = np.random.default_rng(0).normal(size=(70, network.sizes[0]))
    np.testing.assert_allclose(predict(network, rows), numpy_forward(network, rows), atol=1e-7)
