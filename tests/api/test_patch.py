import inspect
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from fluidhost import FluidError, FluidWarning, Patch
from fluidhost.api.objects import handle_class
from fluidhost.api.values import python_name
from fluidml.plugin import Object, Page, Point, Text, Values, message, page


def test_importing_the_package_does_not_load_numpy():
    check = "import fluidhost, sys; assert 'numpy' not in sys.modules; assert 'Patch' in dir(fluidhost)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_the_manuals_first_example_runs(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert (tmp_path / "zones-model.json").is_file()


def test_every_installed_type_has_documented_methods_and_properties(types):
    for declared in types.values():
        members = vars(handle_class(declared))
        for name in [*declared.messages, *declared.attributes]:
            assert members[python_name(name)].__doc__


def test_a_third_party_type_needs_no_edit(monkeypatch):
    class Doubler(Object):
        from_ = Text("", "Where from.")

        @message(reply="count values...")
        def double(self, values: Point, *, plus: float = 0) -> tuple[int, Values]:
            """Double a point."""
            return len(values), 2 * np.array(values, float) + plus

        @message()
        def squares(self, offset: int = 0) -> Page:
            return page(offset, 1000, ((n, n * n) for n in range(offset, 1000)))

    monkeypatch.setattr("fluidhost.host.installed_types", lambda: {"doubler": Doubler})
    with Patch() as patch:
        doubler = patch.new("doubler", from_="/imu")
        result = doubler.double(3, plus=1)
        assert (result.count, result.values.tolist()) == (1, [7.0])
        assert doubler.squares() == [(n, n * n) for n in range(1000)]
        assert str(inspect.signature(doubler.double)) == "(values, *, plus=0, **attributes)"
        assert doubler.from_ == "/imu"
        doubler.from_ = ""
        assert doubler.from_ == ""


def test_attributes_are_properties_and_keywords_hold_for_one_call(net, examples):
    net.hiddenlayers, net.momentum = np.array([6, 5]), 7
    assert (net.hiddenlayers, net.momentum, net.learnrate, net.activation) == ((6, 5), 0.99, 0.1, "tanh")
    assert net.fit(*examples, maxiter=3).result().epochs == 3
    assert net.maxiter == 1000
    with pytest.raises(AttributeError, match='Did you mean "maxiter"'):
        net.maxitter = 5
    with pytest.raises(AttributeError, match="is a message"):
        net.pause = 1


def test_replies_are_shaped_by_their_declarations(patch, net, examples):
    hits, zones = examples
    net.fit(hits, zones).result()
    assert [net.predictPoint(0.1, 0.1), net.predictpoint(np.ones((1, 2)))] == ["rim tip", 60]
    assert list(net.scores([0, 0])) == net.classes() == ["rim tip", 60]
    assert net.status().state == "idle"
    assert net.gradcheck(hits, zones).rows[1].layer == 2
    assert hits.knearest([0.9, 0.8]) == [2]
    assert hits.knearestdist([0.9, 0.8]).shape == (1,)
    assert hits.append([1, 2], with_=zones, target="@odd") == 4
    assert zones.getlabel(4) == "@odd"
    assert hits.getids(patch.new("labelset")) == 5
    assert patch["net"] == net and repr(net) == "<mlpclassifier net>"


def test_whole_sets_keep_float64_exactly_and_listings_are_whole(patch):
    values = np.random.default_rng(0).normal(size=(900, 5)) * 10.0 ** np.arange(-200, 300, 100)
    ids = ["007", "@at", "é", 2**40, *range(896)]
    rows = patch.new("dataset").from_arrays(values, ids)
    back = rows.to_arrays()
    assert back.values.tobytes() == values.tobytes()
    assert back.ids == rows.getids() == list(rows.getpoints()) == ["007", "@at", "é", str(2**40), *range(896)]
    assert rows.getpoint(2**40).shape == (5,)
    copy = patch.new("dataset")
    copy.load(rows.dump())
    assert copy.to_arrays().values.tobytes() == values.tobytes()
    copy.from_arrays([])
    assert (copy.getids(), copy.getpoints(), copy.to_arrays().values.shape) == ([], {}, (0, 0))


@pytest.mark.parametrize("width", [1, 513, 16_384])
def test_a_point_of_any_width_is_one_array(patch, width):
    rows, point = patch.new("dataset"), np.arange(width) + 0.5
    rows.addpoint("a", point)
    assert rows.getpoint("a").tolist() == rows.getpoints()["a"].tolist() == point.tolist()


def test_arrays_stand_for_sets_and_leave_nothing_behind(patch):
    inputs = np.linspace(0, 1, 20)
    line = patch.new("mlpregressor", "line", hiddenlayers=[], validation=0, seed=0, learnrate=0.1)
    line.fit(inputs, 2 * inputs).result()
    np.testing.assert_allclose(line.predict([0.25, 0.5]), [[0.5], [1.0]], atol=1e-3)
    assert patch.list() == {"line": "mlpregressor"}


def test_bad_input_raises_and_changes_nothing(patch, net, examples):
    hits, zones = examples
    for code, attempt in [
        ("notfitted", lambda: net.predictpoint([0, 0])),
        ("noobject", lambda: net.fit("nothing", zones)),
        ("badargs", lambda: net.fit(hits, zones, maxitter=3)),
        ("badargs", lambda: net.fit(hits)),
        ("shape", lambda: hits.addpoint("a", [1, 2, 3])),
        ("shape", lambda: hits.addpoint("a", np.eye(2))),
        ("badargs", lambda: hits.addpoint("a", [1, None])),
        ("badargs", lambda: hits.addpoint("a\0", [1, 2])),
        ("badargs", lambda: hits.from_arrays([[1, 2], [3]])),
        ("badargs", lambda: hits.from_arrays([[np.nan]])),
        ("exists", lambda: hits.from_arrays([1, 2], ids=[60, "60"])),
        ("shape", lambda: hits.from_arrays([1, 2], ids=["a"])),
        ("file", lambda: hits.load("{")),
        ("nomessage", lambda: patch.send("/net/state")),
    ]:
        with pytest.raises(FluidError) as raised:
            attempt()
        assert raised.value.code == code, raised.value
    assert hits.to_arrays().values.shape == (4, 2)


def test_a_warning_points_at_the_callers_line(examples):
    with pytest.warns(FluidWarning, match="no id") as caught:
        examples[1].getlabel("absent")
    assert caught[0].filename == __file__


def test_threads_each_get_their_own_answers(patch):
    rows = patch.new("dataset")

    def round_trip(number):
        rows.addpoint(number, np.full(600, float(number)))
        return set(rows.getpoint(number))

    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(round_trip, range(100))) == [{number} for number in range(100)]


def test_evaluations_come_parsed(patch, examples):
    nearest = patch.new("knnclassifier", numneighbours=1)
    assert nearest.crossvalidate(*examples, 2).score == 1
    nearest.fit(*examples)
    evaluation = nearest.evaluate([[0, 0], [1, 1]], ["rim tip", "rim tip"])
    assert (evaluation.measure, evaluation.score) == ("accuracy", 0.5)
    assert evaluation.sections["misjudged"].rows == ((1, "rim tip", 60),)


def test_a_pipeline_predicts_labels_or_values_from_an_array(patch, examples):
    scale, nearest = patch.new("normalize", "scale"), patch.new("knnclassifier", "nearest")
    chain = patch.new("pipeline", stages=["scale", "nearest"])
    scale.fit(examples[0])
    with pytest.raises(FluidError) as refusal:
        chain.predict([[0, 0]])
    assert refusal.value.code == "notfitted"
    nearest.fit(*examples)
    assert chain.predict(np.array([[0.1, 0.2], [0.9, 0.8]])) == ["rim tip", 60]
    np.testing.assert_allclose(chain.predict([[0.1, 0.9]], stages="scale"), [[0, 1]])
