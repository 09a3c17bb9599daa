import json

import numpy as np
import pytest

from fluidml.learn.evaluation import Evaluation
from fluidml.learn.novelty import Gauge, sample_of
from tests.support.learning import blobs, classifier, predicted, put


@pytest.fixture
def fitted(host):
    classifier(host)
    host("net/autofit in out")
    return host


def test_a_far_point_gets_the_chosen_label_once_reject_is_set(fitted):
    assert fitted("net/predictpoint 40 0") == ["b"]
    assert fitted("net/reject not sure") == ["not sure"]
    assert fitted("net/predictpoint 40 0") == ["not sure"]
    assert fitted("net/predictpoint 40 0 @output index") == [-1]
    assert fitted("net/predictpoint 40 0 @rejectdistance 0") == ["b"]
    assert predicted(fitted, [[6, 0], [40, 0], [6, 6]]) == ["b", "not sure", "not sure"]
    assert fitted("net/novelty 6 0")[0] < 1 < fitted("net/novelty 6 6")[0]
    assert fitted("net/reject off") == ["off"]
    assert fitted("net/predictpoint 40 0") == ["b"]


def test_an_unsure_point_is_rejected(fitted):
    score = max(fitted("net/scores 3 3")[1::2])
    request = "net/predictpoint 3 3 @reject 0 @rejectdistance 0 @rejectconfidence"
    assert fitted(request, score + 0.01) == [0]
    assert fitted(request, score - 0.01) != [0]


def test_evaluate_counts_rejections(fitted):
    put(fitted, "test", [[0, 0], [50, 50]])
    put(fitted, "truth", ["a", "unknown"])
    assert Evaluation.parse(fitted("net/evaluate test truth")).score == 0.5
    assert Evaluation.parse(fitted("net/evaluate test truth @reject unknown")).score == 1


def test_it_survives_a_file(fitted):
    fitted("net/reject unknown")
    fitted("net/write model")
    fitted("fluid/new mlpclassifier other")
    fitted("other/read model.json")
    assert fitted("other/novelty 2 3") == fitted("net/novelty 2 3")
    assert fitted("other/predictpoint 40 0") == ["unknown"]


def test_a_flucoma_file_rejects_by_confidence_alone_and_says_so_once(fitted, tmp_path):
    fitted("net/write model")
    path = tmp_path / "model.json"
    path.write_text(json.dumps({key: json.loads(path.read_text())[key] for key in ("labels", "mlp")}))
    fitted("net/read model.json")
    fitted("net/reject unknown")
    assert fitted("net/predictpoint 40 0") == ["b"]
    assert fitted("net/predictpoint 40 0 @rejectconfidence 0.99") == ["unknown"]
    assert ["only rejectconfidence" in text for (text,) in fitted.heard("warning")] == [True]
    assert fitted.refusal("net/novelty 0 0").code == "notfitted"


@pytest.mark.parametrize("sample", [{"rows": 1, "data": [[1]]}, {"rows": 0, "data": []}, {"rows": 1}, 3])
def test_a_damaged_sample_is_refused(fitted, tmp_path, sample):
    fitted("net/write model")
    path = tmp_path / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"fluidml": {"sample": sample}}))
    assert fitted.refusal("net/read model.json").code == "file"


@pytest.mark.parametrize("columns", [1, 2, 10, 200])
def test_new_points_like_the_training_data_are_kept_in_any_dimension(columns):
    random = np.random.default_rng(0)
    units = 10 ** random.uniform(-3, 3, columns)
    rows, unseen = random.normal(size=(2, 1000, columns)) * units
    gauge = Gauge.of(sample_of(rows, np.zeros(1000, np.intp)))
    assert (gauge.novelty(unseen) > 1.5).mean() < 0.02
    assert (gauge.novelty(unseen + 8 * units) > 1.5).mean() > 0.98


def test_a_rare_class_is_in_the_sample():
    rows, _ = blobs(30_000)
    rows[777], classes = (50, 50), (np.arange(30_000) == 777).astype(np.intp)
    sample = sample_of(rows, classes)
    assert len(sample) < 300
    assert Gauge.of(sample).novelty(rows[777:778])[0] < 0.01
