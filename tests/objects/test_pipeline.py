import numpy as np
import pytest

from fluidml.plugin import Object, Order, Point, message
from tests.objects.references import assert_same, fill, make, rows

POINTS = np.random.default_rng(0).normal(size=(30, 4)) * [1, 10, 100, 1000]


class Doubler(Object):
    """A third party's type, with no message for sets."""

    @message(Order.POINT)
    def transformpoint(self, values: Point) -> list[float]:
        return [2.0 * each for each in values]


@pytest.fixture
def types(types):
    return {**types, "doubler": Doubler}


@pytest.fixture(autouse=True)
def models(host):
    fill(host, "x", POINTS)
    fill(host, "y", ["low" if each < 0 else "high" for each in POINTS[:, 0]], "labelset")
    kinds = (
        "standardize scale, pca pca, kdtree tree, knnclassifier knn, kmeans means, doubler twice, pipeline p"
    )
    for each in [*kinds.split(", "), "dataset scaled", "dataset flat", "dataset out", "labelset named"]:
        host("fluid/new", each)
    for each in (
        "scale/fittransform x scaled",
        "pca/fittransform scaled flat",
        "tree/fit flat",
        "knn/fit flat y",
    ):
        host(each)
    host("means/fit flat @seed 0")


@pytest.mark.parametrize(
    ("last", "alone"),
    [
        ("knn", "knn/predictpoint"),
        ("knn:scores", "knn/scores"),
        ("means", "means/predictpoint"),
        ("means:transformPoint", "means/transformpoint"),
        ("tree", "tree/knearest"),
        ("flat", "flat/knearest"),
        ("twice", "twice/transformpoint"),
    ],
)
def test_one_request_gives_what_the_stages_give_one_by_one(host, last, alone):
    host("p/stages scale pca", last)
    for point in POINTS[:3] + 0.1:
        flat = host("pca/transformpoint", host("scale/transformpoint", point))
        assert host.send("p/predictpoint", point).values == host(alone, flat)


def test_a_stages_attributes_hold_for_that_stage_alone(host):
    host("p/stages scale twice pca:numdimensions=4 pca:inverse scale:inverse")
    assert_same(host("p/predictpoint", POINTS[0]), 2 * POINTS[0] - POINTS.mean(axis=0))
    host("p/stages scale pca:numdimensions=4 pca:inverse pca tree:numneighbours=2")
    assert host("p/predictpoint", POINTS[7])[::2] == [7]
    assert host("pca/numdimensions") + host("p/size") + host("p/cols") == [2, 5, 4]


def test_an_autoencoders_halves_make_the_whole(host):
    host("fluid/new mlpregressor net @hiddenlayers 2 @activation tanh @maxiter 3 @seed 0")
    host("net/fit scaled scaled")
    host("p/stages scale net:tapout=1 net:tapin=1 scale:inverse")
    whole = host("scale/inversetransformpoint", host("net/predictpoint", rows(host, "scaled")[0]))
    assert_same(host("p/predictpoint", POINTS[0]), whole, 1e-4)
    assert host("p/predict x out") == [30]
    assert_same(rows(host, "out")[0], whole, 1e-4)


@pytest.mark.parametrize("last", ["knn", "means", "tree"])
def test_a_set_gets_the_labels_that_its_points_get(host, last):
    make(host, "pipeline", "front", {"stages": "scale pca"})
    host("p/stages front", last)
    host("p/predict x named")
    assert host.content("named").labels() == [str(host("p/predictpoint", each)[0]) for each in POINTS]


def test_a_set_waits_for_earlier_fits_and_sees_no_later_change(host):
    host("p/stages scale")
    host("scale/clear")
    fill(host, "small", POINTS[:5])
    requests = ["scale/fit small", "p/predict x out", "scale/clear", "p/stages pca"]
    tickets = [host.send(each) for each in requests]
    host.drain()
    assert [each.code for each in tickets] == [None] * 4
    assert_same(rows(host, "out"), (POINTS - POINTS[:5].mean(axis=0)) / POINTS[:5].std(axis=0))


def test_a_point_waits_only_when_asked_to(host):
    host("p/stages scale")
    host("scale/clear")
    host.send("scale/fit x")
    assert host.send("p/predictpoint 1 2 3 4").code == "notfitted"
    assert len(host("p/predictpoint 1 2 3 4 @wait 1")) == 4


@pytest.mark.parametrize(
    ("stages", "asked", "code", "text"),
    [
        ("scale nothing", "predictpoint 1 2 3 4", "noobject", "stage 2 (nothing)"),
        ("scale nothing", "predict x out", "noobject", "stage 2 (nothing)"),
        ("scale knn", "predictpoint 1 2 3 4", "shape", "stage 2 (knn): knn takes 2 values, got 4"),
        ("scale knn", "predict x named", "shape", '"the result of scale" has 4'),
        ("pca means twice", "predictpoint 1 2 3 4", "badargs", "stage 2 (means): it gives labels"),
        ("pca knn scale", "predict x out", "badargs", "stage 2 (knn): it fills a labelset, so it can only"),
        ("pca knn", "predict x out", "badargs", "the destination must be one"),
        ("twice", "predict x out", "badargs", "stage 1 (twice): a doubler has nothing like"),
        ("knn:inverse", "predictpoint 1", "badargs", "it has novelty, predictpoint, scores"),
        ("x:clear", "predictpoint 1", "badargs", "has no clear"),
        ("pca:tapin=1", "predictpoint 1", "badargs", 'stage 1 (pca:tapin=1): pca has no attribute "tapin"'),
        ("", "predictpoint 1", "notfitted", "no stages"),
    ],
)
def test_errors_name_the_stage(host, stages, asked, code, text):
    host("p/stages", stages)
    refusal = host.refusal(f"p/{asked}")
    assert refusal.code == code and text in refusal.text
    assert host("out/size") + host("named/size") == [0, 0]


@pytest.mark.parametrize("stage", ["a:", ":inverse", "a:b:c", "a:b=", "a/b", "a:b=1=2"])
def test_bad_notation_is_refused_at_once(host, stage):
    assert "NAME:inverse" in host.refusal("p/stages", stage).text


def test_cycles_are_refused(host):
    host("p/stages scale q")
    assert 'by way of "p"' in host.refusal("fluid/new pipeline q @stages pca p").text
    host("fluid/new pipeline q @stages pca")
    for request in ("p/stages p", "q/stages p", "q/predictpoint 1 @stages p", "q/predict x out @stages q"):
        assert "a stage of itself" in host.refusal(request).text
    assert len(host("p/predictpoint 1 2 3 4")) == 2


def test_pipelines_of_pipelines_cannot_multiply_without_limit(host):
    host("p/stages twice twice")
    for depth in range(40):
        inner = f"p{depth - 1}" if depth else "p"
        host(f"fluid/new pipeline p{depth} @stages", inner, inner)
    assert host("p0/predictpoint 1") == [16]
    assert host.refusal("p39/predictpoint 1").code == "limit"
