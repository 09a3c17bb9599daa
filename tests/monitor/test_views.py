import json
import struct

import numpy as np
import pytest

from fluidhost.monitor import views
from fluidml import limits
from fluidml.tables import LabelTable, PointTable


def table_of(values):
    return PointTable.of(map(str, range(len(values))), np.asarray(values, float))


def scatter(table, labels=None, axes="pca"):
    """The header, points, labels and ids, read as the page reads them."""
    message = b"".join(views.scatter(table, labels, axes))
    (length,) = struct.unpack_from("<I", message)
    header = json.loads(message[4 : 4 + length])
    *grid, codes = np.frombuffer(message, "<u2", 3 * header["shown"], 4 + length).reshape(3, -1)
    names = dict(enumerate(header["classes"]))
    ids = message[4 + length + 6 * header["shown"] :].decode().split("\0")[:-1]
    points = np.transpose(grid) / 0xFFFF * header["span"] + header["low"]
    return header, points, [names.get(code) for code in codes.tolist()], ids


@pytest.mark.parametrize("axes", views.PROJECTIONS)
def test_pca_agrees_with_the_singular_value_decomposition(axes):
    random = np.random.default_rng(0)
    values = random.normal(size=(900, 12)) * 0.7 ** np.arange(12) @ random.normal(size=(12, 12)) + 50
    header, points, _, _ = scatter(table_of(values), axes=axes)
    centred = (values - values.mean(axis=0)) / (values.std(axis=0) if axes == "standardized" else 1)
    left, singular, _ = np.linalg.svd(centred, full_matrices=False)
    assert np.abs(points) == pytest.approx(np.abs(left[:, :2] * singular[:2]), abs=1e-3)
    assert header["shares"] == pytest.approx(singular[:2] ** 2 / (singular**2).sum())


@pytest.mark.parametrize("axes", [*views.PROJECTIONS, (0, 0)])
@pytest.mark.parametrize(
    "values", [[[3]], [[1], [2]], [[1, 1, 1]] * 5, [[1e308, 0], [-1e308, 1e-320]]], ids=str
)
@pytest.mark.filterwarnings("error")
def test_tiny_flat_and_extreme_sets_are_drawn(values, axes):
    _, points, _, _ = scatter(table_of(values), axes=axes)
    assert points.shape == (len(values), 2) and np.isfinite(points).all()


def test_an_empty_set_has_no_points():
    assert scatter(PointTable())[0]["shown"] == scatter(PointTable(), axes=(0, 1))[0]["shown"] == 0


@pytest.mark.parametrize("order", [1, -1])
def test_a_sample_keeps_each_point_with_its_id_and_label(monkeypatch, order):
    monkeypatch.setattr(views, "MOST_POINTS", 500)
    numbers = np.arange(2000)
    labelled = numbers[:-100][::order].tolist()
    labels = LabelTable.of(map(str, labelled), [f"é{number % 4}" for number in labelled])
    header, points, given, ids = scatter(table_of(np.c_[-numbers, numbers]), labels, (1, 0))
    shown = [int(id) for id in ids]
    assert (header["rows"], header["shown"], len(set(shown))) == (2000, 500, 500)
    assert points == pytest.approx(np.c_[shown, np.negative(shown)], abs=0.02)
    assert given == [f"é{number % 4}" if number < 1900 else None for number in shown]
    assert len(header["classes"]) == 4


def test_labels_beyond_the_limit_are_counted_together():
    ids = [str(number) for number in range(2 * limits.CLASSES)]
    labels = LabelTable.of(ids, ids)
    counts = views.class_counts(labels)
    assert len(counts["classes"]) == counts["others"] == limits.CLASSES
    assert scatter(table_of(np.zeros((len(ids), 1))), labels)[2].count(None) == limits.CLASSES
