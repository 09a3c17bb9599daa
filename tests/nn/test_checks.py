import numpy as np
import pytest

from fluidml.nn import checks
from fluidml.nn.checks import diagnose, gradcheck
from fluidml.nn.model import Model
from fluidml.nn.network import IDENTITY, RELU, SIGMOID, TANH, Layer, Network
from fluidml.nn.recipe import Recipe
from tests.nn.support import examples_of, fit, problem

KINDS = [IDENTITY, SIGMOID, RELU, TANH]


def assert_passes_closely(model, examples, recipe):
    passed, layers = gradcheck(model, examples, recipe)
    assert passed
    assert [layer.layer for layer in layers] == list(range(1, len(model.network.sizes)))
    assert max(layer.rel_error for layer in layers) < 1e-4


@pytest.mark.parametrize("output", KINDS)
@pytest.mark.parametrize("hidden", KINDS)
@pytest.mark.parametrize("batchsize", [1, 50])
def test_gradients_are_right_for_every_activation(hidden, output, batchsize):
    assert_passes_closely(
        *problem((5, 19, 7, 3), 30, activation=hidden, output=output), Recipe(batchsize=batchsize)
    )


@pytest.mark.parametrize("optimizer", [0, 1])
@pytest.mark.parametrize("loss", [0, 1])
@pytest.mark.parametrize(
    "extra", [{}, {"weightdecay": 0.1}, {"noise": 0.5}, {"autoscale": 2}, {"smoothing": 0.2}]
)
def test_gradients_are_right_for_every_recipe(optimizer, loss, extra):
    model, examples = problem((5, 19, 11), 30, classifier=True, activation=RELU)
    assert_passes_closely(model, examples, Recipe(optimizer=optimizer, loss=loss, **extra))


def test_a_relu_exactly_on_its_kink_passes():
    model, examples = problem((3, 6, 6, 2), 8, activation=RELU)
    inputs = examples.inputs * (np.arange(8) % 2)[:, None]
    assert_passes_closely(model, examples_of(inputs, examples.targets), Recipe())


def test_a_converged_or_saturated_model_passes():
    model, examples = problem((2, 8, 3), 4)
    converged, report = fit(model, examples, maxiter=20_000, learnrate=0.1)
    assert report.loss < 1e-9
    assert gradcheck(converged, examples, Recipe())[0]
    assert gradcheck(model, examples_of(examples.inputs * 5000, examples.targets), Recipe())[0]


@pytest.mark.parametrize("wrong", [1, 2, 3, 6])
@pytest.mark.parametrize("rows", [slice(None), slice(1)], ids=["everything", "biases"])
@pytest.mark.parametrize("hidden", [SIGMOID, RELU, TANH])
def test_a_wrong_gradient_fails_and_is_named(monkeypatch, wrong, rows, hidden):
    honest = checks.kernel_gradients

    def spoiled(run, recipe):
        gradients = honest(run, recipe)
        gradients[wrong - 1][rows] *= 1.05
        return gradients

    monkeypatch.setattr(checks, "kernel_gradients", spoiled)
    passed, layers = gradcheck(*problem((30, 25, 20, 15, 12, 9, 3), 30, activation=hidden), Recipe())
    assert not passed
    assert [layer.layer for layer in layers if layer.rel_error > 1e-3] == [wrong]


def test_diagnose_measures_each_layer():
    inputs = np.linspace(1, 2, 300)[:, None]
    network = Network.from_layers(
        [
            Layer([[1, -1, -1, -1]], [0, 0, 0, 0], RELU),
            Layer([[50, 0.1], [0, 0], [0, 0], [0, 0]], [0, 0], TANH),
            Layer([[0], [1]], [0], IDENTITY),
        ]
    )
    first, second, last = diagnose(Model.from_network(network), examples_of(inputs, inputs * 0), Recipe())
    assert (first.layer, first.weight_norm, first.dead_share, first.saturated_share) == (1, 2, 0.75, 0)
    assert (second.dead_share, second.saturated_share) == (0, 0.5)
    output = np.tanh(0.1 * inputs)
    by_hand = np.linalg.norm([np.mean(2 * output), np.mean(2 * output), np.mean(2 * output**2)])
    assert last.gradient_norm == pytest.approx(by_hand, rel=1e-4)
