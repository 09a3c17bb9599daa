"""Plain `fit` and prediction, through messages."""

import json
from pathlib import Path

import numpy as np
import pytest

from fluidml.learn.pairing import validating_rows
from fluidml.tables import LabelTable
from tests.support.stepped import SHORTEST_SLICE

REFERENCE = Path(__file__).parents[1] / "reference"
FUNCTIONS = [lambda x: x, lambda x: 1 / (1 + np.exp(-x)), lambda x: np.maximum(x, 0), np.tanh]


def forward(layers, rows):
    for layer in layers:
        rows = FUNCTIONS[layer["activation"]](rows @ np.array(layer["weights"]) + layer["biases"])
    return rows


def with_ids(ids):
    ids = list(ids)
    return LabelTable.of(ids, ids)


def numbers_in(state):
    layers = state.get("mlp", state)["layers"]
    return np.concatenate([np.ravel(layer[key]) for layer in layers for key in ("weights", "biases")])


def written(host, name="net"):
    return json.loads(Path(host(f"{name}/write", name)[0]).read_text())


def warnings(host):
    return " ".join(text for (text,) in host.heard("warning"))


@pytest.fixture
def line(host):
    """Forty points on a line, and a regressor."""
    inputs = np.linspace(-1, 1, 40)[:, None]
    host.add_points("xs", inputs)
    host.add_points("ys", 0.5 * inputs)
    host("fluid/new mlpregressor net @hiddenlayers 4 @activation tanh @seed 0 @validation 0 @maxiter 50")
    return host


@pytest.mark.parametrize("path", sorted(REFERENCE.glob("mlp*.json")), ids=lambda path: path.stem)
def test_training_and_prediction_match_flucoma(host, tmp_path, path):
    reference = json.loads(path.read_text())
    given, expected = reference["input"], reference["expected"]
    (tmp_path / "start.json").write_text(json.dumps(given["initial_state"]))
    host("fluid/new", path.stem.split("_")[0], "net")
    for name, value in reference["params"].items():
        host(f"net/{name.lower()}", value)
    host.add_points("xs", given["x"])
    host.add_points("query", given["query"])
    (host.add_labels if "labels" in given else host.add_points)("ys", given.get("labels") or given["y"])
    for epochs in (1, 5, 50):
        host("net/read start")
        after = expected["after_epochs"][str(epochs)]
        assert host("net/fit xs ys @maxiter", epochs) == [
            pytest.approx(after["loss"], abs=1e-4),
            epochs,
            "done",
        ]
        assert numbers_in(written(host)) == pytest.approx(numbers_in(after["state"]), abs=1e-4)
    assert host("net/predict query ys") == [len(given["query"])]
    answers = [host("net/predictpoint", point) for point in given["query"]]
    if "labels" in given:
        assert [label for (label,) in answers] == host.content("ys").labels() == expected["predict"]
        assert host("net/classes") == host("net/scores", given["query"][0])[::2] == expected["label_order"]
        assert host("net/scores", given["query"][0])[1::2] == pytest.approx(expected["outputs"][0], abs=1e-4)
        index = expected["label_order"].index(expected["predict"][1])
        assert host("net/predictpoint", given["query"][1], "@output index") == [index]
        return
    assert np.array(answers) == pytest.approx(np.array(expected["predictPoint"]), abs=1e-4)
    assert host.content("ys").array() == pytest.approx(np.array(expected["predict"]), abs=1e-4)
    for tap in expected["taps"]:
        for point, output in zip(tap["points"], tap["output"], strict=True):
            tapped = host("net/predictpoint", point, "@tapin", tap["tapIn"], "@tapout", tap["tapOut"])
            assert tapped == pytest.approx(output, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "data"),
    [("snare-model", "snare-data"), ("pad-model", "pad-input"), ("wavetable-model", "wavetable-data")],
)
def test_users_models_predict_what_numpy_does(host, user_files, model, data):
    text = (user_files / f"{model}.json").read_bytes()
    state = json.loads(text)
    rows = np.array(list(json.loads((user_files / f"{data}.json").read_bytes())["data"].values()))
    host("fluid/new", "mlpclassifier" if "mlp" in state else "mlpregressor", "net")
    host("net/load", text)
    outputs = [
        host("net/scores", row)[1::2] if "mlp" in state else host("net/predictpoint", row) for row in rows
    ]
    assert np.abs(outputs - forward(state.get("mlp", state)["layers"], rows)).max() < 1e-4


def test_the_snare_trains_from_requests_sent_back_to_back_while_it_predicts(osc, daemon, user_files):
    for name in ("data", "labels"):
        (daemon.root / f"{name}.json").write_bytes((user_files / f"snare-{name}.json").read_bytes())
    hit = json.loads((daemon.root / "data.json").read_bytes())["data"]["0"]
    author = "@hiddenlayers 89 74 59 44 29 @activation 3 @learnrate 0.1 @momentum 0.1 @validation 0 @seed 1"
    for words in ("dataset hits", "labelset zones", f"mlpclassifier net {author}"):
        osc.request("/fluid/new", words)
    script = (
        "/hits/read data",
        "/zones/read labels",
        "/net/fit hits zones @maxiter 2000",
        "/net/write snare",
    )
    *_, fit, write = [osc.request(words) for words in script]
    osc.event("/net/progress")
    labels = []
    while fit not in osc.answers:
        labels += osc("/net/predictpoint", hit)
    loss, epochs, reason = osc.result(fit)
    assert (loss < 0.01, epochs, reason) == (True, 2000, "done")
    assert (len(labels) > 1, labels[-1]) == (True, "center")
    saved = json.loads(Path(osc.result(write)[0]).read_text())
    assert saved["labels"]["labels"][forward(saved["mlp"]["layers"], np.array(hit)).argmax()] == "center"


def test_two_short_fits_equal_one_long_one(line):
    line("net/fit xs ys @batchsize 7")
    line("net/fit xs ys @batchsize 7")
    twice = written(line)
    line("net/clear")
    line("net/fit xs ys @batchsize 7 @maxiter 100")
    assert written(line) == twice


def test_rows_are_paired_by_id_and_spare_targets_are_ignored(line):
    straight = line("net/fit xs ys")
    line.add_points(
        "shuffled", [[9], *(0.5 * np.linspace(1, -1, 40)[:, None])], ["spare", *range(39, -1, -1)]
    )
    line("net/clear")
    assert line("net/fit xs shuffled") == pytest.approx(straight)


def test_inputs_without_targets_are_listed(host):
    host.add_points("hits", [[1]] * 4, [1, 7, 12, 40])
    host.add_labels("zones", ["rim"], [1])
    host("fluid/new mlpclassifier net")
    text = 'net: "hits" has 3 ids that "zones" lacks (7, 12, 40). Label them or delete them.'
    assert host.refusal("net/fit hits zones").text == text


def test_a_new_shape_starts_afresh_with_a_warning_and_a_new_width_needs_clear(line):
    line("net/fit xs ys")
    line("net/hiddenlayers 0")
    line("net/fit xs ys")
    assert ("hiddenlayers changed" in warnings(line), line("net/size")) == (True, [1])
    line.add_points("wide", [[1, 2]] * 40)
    assert [line.refusal(f"net/fit {sets}").code for sets in ("wide ys", "xs wide")] == ["shape", "shape"]
    line("net/clear")
    line("net/fit wide ys")
    assert line("net/cols") == [2]


def test_reopening_a_patch_keeps_the_fitted_shape(line):
    line("net/fit xs ys")
    assert line("fluid/new mlpregressor net @hiddenlayers 9 @learnrate 7") == ["mlpregressor", "net"]
    assert (line("net/hiddenlayers"), line("net/learnrate"), "hiddenlayers" in warnings(line)) == (
        [4],
        [1],
        True,
    )
    assert "clear" in line("net/reset")[0]
    assert (line("net/hiddenlayers"), line("net/size")) == ([3, 3], [2])


def test_a_new_class_adds_an_output_and_keeps_the_rest(host):
    host.add_points("xs", [[0], [1]])
    host.add_labels("ys", ["spare", "high", "low"], ["x", 1, 0])
    host("fluid/new mlpclassifier net @validation 0 @seed 1")
    host("net/fit xs ys")
    before = host("net/scores 1")
    host("xs/append 2 @with ys @target higher")
    host("net/fit xs ys @learnrate 0 @momentum 0")
    assert host("net/classes") == ["high", "low", "higher"]
    assert host("net/scores 1")[:4] == pytest.approx(before)


def test_validation_rows_are_never_trained_on(line):
    held = np.flatnonzero(validating_rows(with_ids(map(str, range(40))), 0.25))
    assert 9 <= len(held) <= 11

    def weights_after_a_loop():
        line("net/clear")
        for _ in range(3):
            line("net/fit xs ys @validation 0.25 @maxiter 1")
        return written(line)

    clean = weights_after_a_loop()
    for id in held.tolist():
        line("ys/setpoint", id, 1000)
    assert weights_after_a_loop() == clean
    assert len(line.heard("progress")[-1]) == 3


def test_a_row_keeps_its_side_as_the_set_grows_and_each_class_keeps_a_row_to_train_on():
    ids = [f"hit-{number}" for number in range(500)]
    assert (validating_rows(with_ids(ids[:100]), 0.2) == validating_rows(with_ids(ids), 0.2)[:100]).all()
    assert not validating_rows(with_ids(ids), 0.9, np.arange(500)).any()


def test_a_five_point_mapping_trains_on_all_five_with_a_warning(host):
    host.add_points("xs", np.eye(5))
    host("fluid/new mlpregressor net @hiddenlayers 0 @learnrate 0.5")
    loss, _, reason = host("net/fit xs xs")
    assert (loss < 1e-6, reason, "too few" in warnings(host)) == (True, "done", True)


def test_a_fit_ends_early_or_on_target(line):
    loss, epochs, reason = line("net/fit xs ys @targetloss 0.001 @maxiter 100000")
    assert (loss <= 0.001, epochs < 100000, reason) == (True, True, "target")
    line.add_points("noise", np.random.default_rng(0).normal(size=(40, 1)))
    assert line("net/fit xs noise @validation 0.3 @maxiter 100000")[2] == "early"


def test_targets_out_of_reach_and_a_flat_loss_get_advice(line):
    line("net/fit xs xs @outputactivation sigmoid")
    assert "sigmoid" in warnings(line)
    line("net/clear")
    line.events.clear()
    line.add_points("far", np.linspace(10, 11, 40)[:, None])
    line("net/fit xs far @outputactivation identity @learnrate 0 @maxiter 2000")
    assert "learnrate" in warnings(line)


@pytest.mark.parametrize("maxiter", [500, 0])
def test_divergence_names_its_cause_and_the_earlier_model_still_predicts(line, maxiter):
    line("net/fit xs ys @activation identity")
    before = line("net/predictpoint 0.5")
    line.add_points("hertz", np.linspace(100, 8000, 40)[:, None])
    line.slice_seconds = SHORTEST_SLICE
    error = line.refusal("net/fit hertz ys @learnrate 1 @maxiter", maxiter)
    assert (error.code, "epoch" in error.text, "layer" in error.text, "column" in error.text) == (
        "diverged",
        *[True] * 3,
    )
    assert (line("net/predictpoint 0.5"), line("net/status")[0]) == (before, "idle")


def test_an_endless_run_that_diverges_goes_back_only_a_few_seconds(line):
    line.add_points("big", np.linspace(-30, 30, 40)[:, None])
    run = line.send("net/fit big big @maxiter 0 @activation identity @learnrate 0.0001 @momentum 0")
    for _ in range(3):
        line.step()
        line.pass_time(3)
        published = line.content("net")
        while line.content("net") is published:
            line.step()
    line("net/learnrate 1")
    assert line.finish(run).code == "diverged"
    assert line("net/predictpoint 10") == pytest.approx([10], abs=0.01)


def test_values_that_overflow_float32_stay_out_of_a_network(line):
    line("net/fit xs ys")
    assert line.refusal("net/predictpoint 1e39").code == "badargs"
    line("xs/setpoint 3 1e39")
    assert [line.refusal(words).code for words in ("net/fit xs ys", "net/predict xs ys")] == ["badargs"] * 2


@pytest.mark.parametrize("taps", ["@tapin 2", "@tapout 0", "@tapout 3", "@tapin 1 @tapout 1"])
def test_impossible_taps_are_refused(line, taps):
    line("net/fit xs ys")
    assert line.refusal("net/predictpoint 1", taps).code == "badargs"


def test_a_query_on_a_large_model_leaves_the_scheduler(line):
    line("net/fit xs ys @hiddenlayers 700 700 @maxiter 1")
    query = line.send("net/predictpoint 0.5")
    assert not query.answered
    assert line.finish(query).values == pytest.approx(
        forward(written(line)["layers"], np.array([0.5])), abs=1e-4
    )


def test_gradcheck_and_diagnose_report_each_layer(line):
    verdict, *layers = line("net/gradcheck xs ys")
    assert (verdict, layers[::3]) == ("pass", [1, 2])
    assert line("net/diagnose xs ys")[::5] == [1, 2]
    assert line("net/size") == [0]


def test_progress_keeps_to_its_rate(line):
    line.slice_seconds = SHORTEST_SLICE
    line.send("net/fit xs ys @maxiter 0 @progressrate 4")
    for _ in range(64):
        line.step()
        line.pass_time(1 / 32)
    assert len(line.heard("progress")) == 8
