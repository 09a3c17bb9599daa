import pickle

import numpy as np
import pytest

from fluidml.errors import FluidError
from fluidml.nn.examples import Examples
from fluidml.nn.model import Model
from fluidml.nn.network import IDENTITY, SIGMOID, Layer, Network, check_shape
from fluidml.nn.predict import predict, predict_point
from tests.nn.support import examples_of, fit, problem


def code_of(function, *arguments):
    with pytest.raises(FluidError) as error:
        function(*arguments)
    return error.value.code


def test_layers_come_back_exactly_and_are_not_shared_with_the_caller():
    weights, biases = np.array([[0.1, 1 / 3]]), np.array([1e-300, 2.0])
    network = Network.from_layers([Layer(weights, biases, SIGMOID)])
    weights[:] = 0
    (layer,) = network.layers()
    assert (layer.weights.tolist(), layer.biases.tolist(), layer.activation) == (
        [[0.1, 1 / 3]],
        [1e-300, 2],
        1,
    )
    assert (network.sizes, network.weight_count) == ((1, 2), 4)


@pytest.mark.parametrize("protocol", [4, 5])
def test_values_stay_read_only_after_pickling(protocol):
    model, _ = fit(*problem((3, 4, 2), 9), optimizer=1, autoscale=1, maxiter=1)
    for each in (model, pickle.loads(pickle.dumps(model, protocol))):
        arrays = each.network.parameters, each.weights, each.velocity, each.variance, *each.input_scale
        assert not any(array.flags.writeable for array in arrays)
        with pytest.raises(AttributeError):
            each.network.sizes = (9, 9)


@pytest.mark.parametrize(
    ("layers", "code"),
    [
        ([], "shape"),
        ([Layer([[1.0]], [1.0, 2.0], 0)], "shape"),
        ([Layer([[1.0], [1.0, 2.0]], [1.0], 0)], "shape"),
        ([Layer([[1.0]], [1.0], 0), Layer([[1.0], [1.0]], [1.0], 0)], "shape"),
        ([Layer([[1.0]], [1.0], 4)], "badargs"),
        ([Layer([[np.nan]], [1.0], 0)], "badargs"),
        ([Layer([[1.0]], [-1e39], 0)], "badargs"),
        ([Layer([[1.0]], [1.0], 0)] * 65, "limit"),
    ],
)
def test_bad_layers_are_refused(layers, code):
    assert code_of(Network.from_layers, layers) == code


@pytest.mark.parametrize("sizes", [(2, 10**9, 2), (16_000, 16_000)])
def test_a_huge_shape_is_refused_before_anything_is_allocated(sizes):
    assert code_of(check_shape, sizes) == code_of(Model.fresh, sizes, (0,) * (len(sizes) - 1), 0) == "limit"


def test_fresh_weights_fill_the_glorot_range_and_biases_are_zero():
    (layer,) = Model.fresh((100, 50), (IDENTITY,), 0).network.layers()
    assert np.quantile(layer.weights, [0, 0.25, 0.5, 1]) == pytest.approx([-0.2, -0.1, 0, 0.2], abs=0.01)
    assert not layer.biases.any()


def test_a_new_class_changes_no_label_and_can_then_be_learnt():
    model, examples = problem((4, 12, 3), 90, classifier=True)
    settings = {"classifier": True, "optimizer": 1, "loss": 1, "autoscale": 1, "maxiter": 200}
    model, _ = fit(model, examples, **settings)
    wider = model.with_outputs(4)
    before, after = (predict(each.network, examples.inputs) for each in (model, wider))
    assert np.array_equal(after[:, :3], before)
    assert np.array_equal(after.argmax(axis=1), before.argmax(axis=1))
    labels = np.where(examples.inputs[:, 0] > 1, 3, before.argmax(axis=1))
    wider, _ = fit(wider, examples_of(examples.inputs, np.eye(4)[labels]), **settings)
    assert np.array_equal(predict(wider.network, examples.inputs).argmax(axis=1), labels)


@pytest.mark.parametrize("value", [1e39, -np.inf, np.nan])
def test_values_that_overflow_float32_are_refused_by_row_and_column(value):
    network = Model.fresh((3, 2), (SIGMOID,), 0).network
    rows = np.zeros((700, 3))
    rows[650, 2] = value
    for attempt in (
        lambda: examples_of(rows, rows[:, :1]),
        lambda: examples_of(rows[:, :1], rows),
        lambda: predict(network, rows),
    ):
        with pytest.raises(FluidError, match="row 650, column 2"):
            attempt()
    assert code_of(predict_point, network, rows[650].tolist()) == "badargs"


def test_a_prediction_that_overflows_float32_is_refused():
    network = Network.from_layers([Layer([[1e30]], [0], IDENTITY)])
    assert (
        code_of(predict_point, network, [1e30]) == code_of(predict, network, np.array([[1e30]])) == "badargs"
    )
    assert code_of(predict_point, network, [10**400]) == "badargs"


def test_wrong_shapes_and_taps_never_reach_a_kernel():
    network = Model.fresh((2, 3, 1), (0, 0), 0).network
    assert code_of(predict_point, network, [1]) == code_of(predict, network, np.zeros((1, 3))) == "shape"
    assert code_of(predict, network, np.zeros(2)) == "shape"
    for taps in ((-1, 1), (0, 0), (0, 3), (2, -1), (1, 1), (0, -2)):
        assert code_of(predict_point, network, [1, 2], *taps) == "badargs"
    assert predict(network, np.zeros((0, 2))).shape == (0, 1)
    assert code_of(Examples.build, np.zeros((2, 1)), np.zeros((3, 1)), np.zeros(2, bool)) == "shape"
    assert code_of(Examples.build, np.zeros((2, 1)), np.zeros((2, 1)), np.ones(2, bool)) == "shape"


def test_scores_that_are_all_tiny_or_all_huge_keep_their_order():
    network = Network.from_layers([Layer([[1, 1.01, 0.99]], [0, 0, 0], SIGMOID)])
    assert predict_point(network, [-60]).argmax() == 2
    assert predict_point(network, [1e5], softmax=True).tolist() == [0, 1, 0]
