import numpy as np
import pytest

from fluidml.plugin.handoff import Lane
from tests.objects.references import assert_same, dump, fill, load, make, reference, rows

SCALERS = [
    "normalize_default",
    "normalize_range",
    "standardize_default",
    "robustscale_default",
    "robustscale_range",
]


def prepared(host, name):
    case = reference(name)
    make(host, name.split("_")[0], "m", case["params"])
    make(host, "dataset", "out")
    for key, values in case["input"].items():
        fill(host, key, values)
    return case["input"], case["expected"]


@pytest.mark.parametrize("name", SCALERS)
def test_a_scaler_fits_as_flucomas_does(host, name):
    given, expected = prepared(host, name)
    assert host("m/fittransform x out") == [len(given["x"])]
    assert_same(dump(host, "m"), expected["state"])
    assert_same(rows(host, "out"), expected["transform_x"])
    assert host("m/size") + host("m/cols") == [1, 5]


@pytest.mark.parametrize("name", ["pca_whiten0", "pca_whiten1"])
def test_pca_fits_as_flucomas_does_but_for_signs(host, name):
    _, expected = prepared(host, name)
    assert_same(host("m/fittransform x out"), [expected["variance_fraction"]])
    state = dump(host, "m")
    signs = np.sign((np.array(state["bases"]) * expected["state"]["bases"]).sum(axis=0))
    assert_same(state | {"bases": state["bases"] * signs}, expected["state"])
    assert_same(rows(host, "out") * signs[:3], expected["transform_x"])


@pytest.mark.parametrize("name", [*SCALERS, "pca_whiten0", "pca_whiten1"])
def test_flucomas_file_transforms_as_it_does_there(host, name):
    given, expected = prepared(host, name)
    load(host, "m", expected["state"])
    host("m/transform query out")
    assert_same(rows(host, "out"), expected["transform_query"])
    host("m/inversetransform inverse_input out")
    assert_same(rows(host, "out"), expected["inverse"])
    assert_same(
        [host("m/transformpoint", each) for each in given["query"]], expected["transformPoint_query"], 1e-5
    )
    assert_same(
        [host("m/inversetransformpoint", each) for each in given["inverse_input"]], expected["inverse"]
    )


def test_a_scalers_attributes_count_only_at_fit(host):
    fill(host, "x", [0, 10])
    make(host, "normalize", "m", {"min": -1})
    host("m/fit x")
    host("m/min 0")
    assert host("m/transformpoint 0") == [-1]
    load(host, "m", dump(host, "m"))
    assert host("m/min") + host("m/transformpoint 0") == [0, -1]


def test_an_upside_down_range_acts_as_in_flucoma_with_a_warning(host):
    fill(host, "x", [0, 10])
    make(host, "normalize", "m", {"min": 5, "max": 2})
    host("m/fit x")
    assert host("m/transformpoint 10") == [6]
    assert "max is not above min" in host.heard("warning")[0][0]


def test_a_large_constant_column_is_not_mistaken_for_variation(host):
    fill(host, "x", [[1000.1, row] for row in range(23)])
    make(host, "standardize", "m")
    host("m/fittransform x x")
    assert not rows(host, "x")[:, 0].any()


def test_pca_keeps_its_width_with_fewer_rows_than_dimensions(host):
    fill(host, "x", [[0, 0, 0, 0], [2, 0, 0, 0]])
    make(host, "pca", "m", {"numdimensions": 3})
    assert host("m/fittransform x x") == [1]
    assert_same(rows(host, "x"), [[-1, 0, 0], [1, 0, 0]])
    assert_same(host("m/inversetransformpoint 1"), [2, 0, 0, 0])
    assert host.refusal("m/inversetransformpoint 1 2 3 4 5").code == "shape"


def test_too_many_dimensions_change_nothing(host):
    fill(host, "x", [[0, 1], [2, 5]])
    make(host, "pca", "m", {"numdimensions": 3})
    assert "Lower numdimensions" in host.refusal("m/fittransform x x").text
    assert host("m/size") == [0]
    assert rows(host, "x").tolist() == [[0, 1], [2, 5]]


def test_an_older_pca_file_counts_two_points(host):
    make(host, "pca", "m", {"numdimensions": 1, "whiten": 1})
    load(host, "m", {"rows": 1, "cols": 1, "bases": 1, "mean": 0, "values": 4})
    assert host("m/transformpoint 2") == [0.5]


def test_lapack_runs_in_the_child_and_only_large_projections_leave_the_scheduler(host):
    fill(host, "x", np.random.default_rng(0).normal(size=(3, 2000)))
    make(host, "pca", "m")
    host.send("m/fit x")
    assert [job.lane for job in host.jobs] == [Lane.CHILD]
    host.drain()
    assert host.send("m/transformpoint", np.zeros(2000)).answered
    large = host.send("m/transformpoint", np.zeros(2000), "@numdimensions 1000")
    assert [job.lane for job in host.jobs] == [Lane.QUERY]
    assert len(host.finish(large).values) == 1000
