import numpy as np
import pytest

from fluidml.learn.evaluation import Evaluation, fold_numbers, judge_labels, judge_values
from fluidml.plugin.handoff import Lane
from fluidml.plugin.messages import wire_bytes
from fluidml.tables import LabelTable, PointTable
from tests.support.learning import blobs, classifier, put, regressor, weights


def test_evaluate_reports_accuracy_recall_confusion_and_misjudged_ids(host):
    classifier(host)
    host("net/autofit in out")
    put(host, "test", [[0, 0], [0, 0], [6, 0], [0, 6], [6, 0]], ids=["p", "q", "7", "s", "t"])
    put(host, "truth", ["a", "b", "b", "c", "new one"], ids=["p", "q", "7", "s", "t"])
    reply = host("net/evaluate test truth")
    result = Evaluation.parse(reply)
    assert reply[:4] == ["accuracy", 0.6, "rows", 5]
    assert result.sections["classes"].rows == (("a", 1, 1), ("b", 2, 0.5), ("c", 1, 1), ("new one", 1, 0))
    assert result.sections["misjudged"].rows == (("q", "b", "a"), ("t", "new one", "b"))
    assert result.confusion_matrix()[1] == [[1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0]]
    assert result.atoms() == reply
    assert host.heard("evaluation") == [reply]


def test_evaluate_reports_the_error_of_each_output_whatever_the_taps(host):
    inputs, targets = regressor(host)
    host("net/fit in out @maxiter 5")
    host("fluid/new dataset got")
    host("net/predict in got")
    errors = np.abs(host.content("got").array() - targets)
    result = Evaluation.parse(host("net/evaluate in out @tapout 1"))
    r2 = 1 - np.square(errors).mean(axis=0) / targets.var(axis=0)
    expected = np.c_[[0, 1], np.sqrt(np.square(errors).mean(axis=0)), errors.mean(0), errors.max(0), r2]
    assert (result.measure, result.rows) == ("rmse", len(inputs))
    assert result.score == pytest.approx(np.sqrt(np.square(errors).mean()))
    np.testing.assert_allclose(result.sections["outputs"].rows, expected)
    assert result.sections["worst"].rows[0][0] == np.square(errors).sum(axis=1).argmax()


def test_bad_requests_are_refused_with_the_cause(host):
    regressor(host)
    assert host.refusal("net/evaluate in out").code == "notfitted"
    host("net/fit in out @maxiter 1")
    put(host, "one", [[1.0, 2.0, 3.0]])
    host("fluid/new dataset none")
    for request, code, words in [
        ("evaluate out out", "shape", 'takes 3 values, but "out" has 2'),
        ("evaluate in in", "shape", 'gives 2 values, but "in" has 3'),
        ("evaluate none out", "shape", "empty"),
        ("evaluate in one", "notfound", "lacks"),
        ("crossvalidate in out 1", "badargs", "2 folds"),
        ("crossvalidate one out", "shape", "2 rows"),
        ("crossvalidate in out @maxiter 0", "badargs", "never end"),
    ]:
        error = host.refusal(f"net/{request}")
        assert (error.code, words in error.text) == (code, True), error.text


@pytest.mark.parametrize(("option", "message"), [("", "fit"), ("@autofit 1", "autofit")])
def test_crossvalidate_equals_training_each_fold_by_hand(host, option, message):
    rows, labels = blobs(spread=3)
    classifier(host, rows, labels)
    host("net/fit in out @maxiter 3")
    before = host.content("net")
    result = Evaluation.parse(host(f"net/crossvalidate in out 4 @maxiter 20 {option}"))
    assert host.content("net") is before
    assert host("net/hiddenlayers") == [3, 3]
    wrong = set()
    for fold in range(4):
        for name, wanted in (("train", False), ("test", True)):
            picks = [row for row in range(len(rows)) if (row % 4 == fold) == wanted]
            put(host, name, rows[picks], ids=map(str, picks))
        host("net/clear")
        host(f"net/{message} train out @maxiter 20")
        wrong |= set(Evaluation.parse(host("net/evaluate test out")).sections["misjudged"].rows)
    assert wrong
    assert set(result.sections["misjudged"].rows) == wrong


def test_folds_never_hide_a_class_that_was_recorded_in_turn():
    classes = np.arange(50) % 5
    folds = fold_numbers(50, 5, classes)
    assert all(set(classes[folds == fold]) == set(range(5)) for fold in range(5))
    assert fold_numbers(3, 10).tolist() == [0, 1, 2]


@pytest.mark.parametrize("ender", ["net/stop", "fluid/free net"])
def test_a_long_crossvalidation_runs_on_the_pool_and_can_be_ended(host, ender):
    classifier(host)
    host("net/fit in out @maxiter 1")
    before = weights(host)
    ticket = host.send("net/crossvalidate in out @maxiter 2000000000 @validation 0")
    for _ in range(6):
        host.step()
    assert [job.lane for job in host.jobs] == [Lane.TRAINING]
    assert weights(host) == before
    host(ender)
    assert ticket.code == "cancelled"


def test_the_reply_is_bounded_and_finite_for_any_set():
    ids = [f"{row:0200}" for row in range(5000)]
    table = LabelTable.of(ids, ids)
    result = judge_labels(table, ids, ids[1:] + ids[:1])
    assert sum(map(wire_bytes, result.atoms())) < 50_000
    assert {section.total for section in result.sections.values()} == {5000}
    huge = np.array([[1e300, 5.0, 1e-300], [-1e300, 5.0, 0.0]])
    atoms = judge_values(PointTable.of("ab", huge), huge, np.ones((2, 3))).atoms()
    assert np.isfinite(np.float32([atom for atom in atoms if isinstance(atom, float)])).all()


def test_every_slice_of_an_evaluation_gets_on_even_with_no_time(host):
    inputs, _ = regressor(host)
    host("net/fit in out @maxiter 5")
    host.slice_seconds = 0.0
    ticket = host.send("net/evaluate in out")
    for _ in range(len(inputs) + 2):
        if not ticket.answered:
            host.step()
    assert ticket.answered and ticket.values[2:4] == ["rows", len(inputs)]
