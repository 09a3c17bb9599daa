import io
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fluidml.errors import FluidError
from fluidml.formats import sets
from fluidml.formats.files import SETS, Roots
from fluidml.formats.sets import Labels, Points

quick = settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
words = st.one_of(
    st.sampled_from(
        ["007", "7", "1.0", "-1", "id", "label", "=1+1", "'=1", "nan", " a ", "1e3", "#", "sep=;"]
    ),
    st.text("=+-@'\",;\t\r\n 0.a\u00a0", min_size=1, max_size=5),
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=5),
)


def npy(array, **options):
    stream = io.BytesIO()
    np.save(stream, array, **options)
    return stream.getvalue()


@pytest.mark.parametrize("suffix", SETS)
@quick
@given(ids=st.lists(words, unique=True, max_size=5), cols=st.integers(1, 4), data=st.data())
def test_points_read_back_bit_for_bit(file, suffix, ids, cols, data):
    finite = st.floats(allow_nan=False, allow_infinity=False)
    values = data.draw(arrays(np.float64, (len(ids), cols), elements=finite))
    sets.write_points(file("a" + suffix), None, Points(ids, values))
    read = sets.read_points(file("a" + suffix))
    assert read.ids == ids and read.values.tobytes() == values.tobytes()
    assert read.values.shape == (values.shape if ids else (0, 0))


@pytest.mark.parametrize("suffix", SETS)
@quick
@given(pairs=st.dictionaries(words, words, max_size=5))
@example(pairs={"id": "label", "1.0": "2.0"})
@example(pairs={})
def test_labels_read_back_unchanged(file, suffix, pairs):
    labels = Labels(list(pairs), list(pairs.values()))
    sets.write_labels(file("a" + suffix), None, labels)
    assert sets.read_labels(file("a" + suffix)) == labels


@pytest.mark.parametrize(
    "saved",
    ["null", "{}", '{"cols": 0}', '{"cols": 3, "data": {}}', '{"cols": null, "data": null}', '{"data": []}'],
)
def test_every_form_of_empty_set_is_read(file, saved):
    assert sets.read_points(file("a.json", saved)).values.shape == (0, 0)
    assert sets.read_labels(file("a.json", saved)) == ([], [])


def test_sets_survive_maxs_dictionaries_and_keep_the_files_order():
    points = sets.decode_points({"cols": 1, "data": {"10": 0.5, "2": [1]}})
    assert (points.ids, points.values.tolist()) == (["10", "2"], [[0.5], [1]])
    labels = sets.decode_labels({"cols": 1, "data": {"c": "rim", "b": 60, "a": [61.0], "d": 0.1}})
    assert labels == (["c", "b", "a", "d"], ["rim", "60", "61", "0.1"])


@pytest.mark.parametrize(
    ("row", "cause"),
    [([1], "has 1 value"), ([1, 2, 3], "has 3 values"), ([1, "x"], "holds the text"), (None, "has 0")],
)
def test_a_bad_row_is_refused_by_its_id(file, row, cause):
    saved = json.dumps({"cols": 2, "data": {"a": [1, 2], "b": row}})
    with pytest.raises(FluidError, match=rf'a\.json: the point "b" {cause}'):
        sets.read_points(file("a.json", saved))


@pytest.mark.parametrize("data", [{"": ["a"]}, {"a": [""]}, {"a": ["x", "y"]}, {"a": None}, {"a\0": ["x"]}])
def test_ids_and_labels_that_osc_cannot_carry_are_refused(file, data):
    with pytest.raises(FluidError) as refusal:
        sets.read_labels(file("a.json", json.dumps({"cols": 1, "data": data})))
    assert refusal.value.code == "file"


def test_words_are_labels_and_numbers_are_not(file):
    assert sets.holds_labels(file("a.json", '{"cols": 1, "data": {"a": [1], "b": ["rim"]}}'))
    assert not sets.holds_labels(file("a.json", '{"cols": 1, "data": {"a": [1]}}'))
    assert sets.holds_labels(file("a.npy", npy(["rim"]))) and not sets.holds_labels(file("a.npy", npy([1])))


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "f2", "i2", "u1"])
@pytest.mark.parametrize("order", "CF")
def test_any_real_npy_array_is_a_data_set(file, dtype, order):
    points = sets.read_points(file("a.npy", npy(np.array([[1, 2, 3], [4, 5, 6]], dtype, order=order))))
    assert (points.ids, points.values.tolist()) == (["0", "1"], [[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize("labels", [[60, 61], [60.0, 61.0], [b"60", b"61"], [["60"], ["61"]]])
def test_one_npy_column_is_a_label_set(file, labels):
    assert sets.read_labels(file("a.npy", npy(labels))) == (["0", "1"], ["60", "61"])


def test_numbered_points_become_a_plain_array_in_the_order_of_their_ids(file):
    sets.write_points(file("a.npy"), None, Points(["1", "0"], np.array([[10.0], [0.0]])))
    assert np.load(file("a.npy").path).tolist() == [[0], [10]]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (npy(np.array([{}], object), allow_pickle=True), "pickled"),
        (npy(np.zeros((4, 4)))[:-8], "cut short"),
        (npy(np.zeros((1, 1))).replace(b"(1, 1), }" + b" " * 12, b"(1000000000000, 1), }"), "promises"),
        (npy(np.zeros((2, 2, 2))), "shape"),
        (npy(np.zeros((10**12, 0))), "shape"),
        (npy([[1.0], [np.nan]]), "row 1 holds NaN"),
        (npy([1j]), "real numbers"),
        (b"PK\x03\x04", "numpy.save"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_npy_file_is_refused(file, data, cause):
    with pytest.raises(FluidError, match=cause):
        sets.read_points(file("a.npy", data))


def test_a_key_never_overwrites_a_table_with_one_of_its_columns(file):
    table = file("a.csv", "x,zone\n1,rim\n")
    with pytest.raises(FluidError, match="as a whole"):
        sets.write_labels(table, "zone", Labels(["0"], ["edge"]))
    assert sets.read_labels(table, "zone").labels == ["rim"]


@pytest.mark.parametrize(
    "name",
    [
        "snare-data",
        "snare-labels",
        "timbre-data",
        "timbre-labels",
        "wavetable-data",
        "pad-input",
        "pad-output",
    ],
)
def test_users_sets_lose_nothing_in_any_format(user_files, file, name):
    source = Roots.anywhere().locate(str(user_files / name))
    expected = json.loads(source.read_bytes(SETS))
    read, write = (
        (sets.read_labels, sets.write_labels) if "labels" in name else (sets.read_points, sets.write_points)
    )
    content = read(source)
    for suffix in (".csv", ".npy", ".json"):
        write(file("a" + suffix), None, content)
        content = read(file("a" + suffix))
    assert json.loads(file("a.json").read_bytes(SETS)) == expected


def test_a_users_bundle_lists_and_gives_its_sets(user_files):
    bundle = Roots.anywhere().locate(str(user_files / "snare-sptools-bundle"))
    with pytest.raises(FluidError, match="labelset: labelset, classifier/labels"):
        sets.read_labels(bundle)
    assert sets.read_points(bundle, "dataset").values.shape == (481, 104)
