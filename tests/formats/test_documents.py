import json
from pathlib import Path

import numpy as np
import pytest

from fluidml.errors import FluidError
from fluidml.formats import fields
from fluidml.formats.documents import parse, read_document, render, write_document
from fluidml.formats.mlp import decode_layers
from fluidml.formats.sets import read_labels, read_points

POINTS = {"cols": 2, "data": {"a": [1.5, 2]}}
LABELS = {"cols": 1, "data": {"a": ["rim"]}}
BUNDLE = {"meta": {"by": "me", "none": {}}, "data": {"datasets": {"mfccs": POINTS}, "zones": LABELS}}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b'{"a":\n [1, 2', "breaks off at line 2, column"),
        (b'{"a": "ri', "breaks off"),
        (b'{"a": NaN}', "line 1, column 7 holds NaN or infinity"),
        (b'{"a": -Infinity}', "NaN or infinity"),
        (b'{"a": 1e999}', "too large"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"a":' * 300 + b"1" + b"}" * 300, "nested too deeply"),
        (b'{"data": {"7": [1], "8": [2], "7": [3]}}', '"7" appears 2 times'),
        (b'{"a": 1, "a": 2, "b": "\\u003a"}', '"a" appears 2 times'),
        (b'{"a":\n"caf\xe9"}', "line 2 is not UTF-8"),
        (b"[1, 2]", "a list of 2 items"),
        (b'{"a": 1} {"b": 2}', "not valid JSON at line 1, column 10"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_json_is_refused_with_its_cause(data, cause):
    with pytest.raises(FluidError, match=f"^hits.*{cause}") as refusal:
        parse(data, "hits")
    assert refusal.value.code == "file"


def test_a_byte_order_mark_and_colons_in_text_are_harmless():
    assert parse(b'\xef\xbb\xbf{"a:b": "c\\u003ad"}\r\n', "") == {"a:b": "c:d"}


def test_rendering_keeps_order_and_takes_any_array():
    table = np.arange(6.0).reshape(2, 3)
    data = render({"z": table.T, "a": np.int64(3), "n": None})
    assert data.startswith(b'{\n  "z": [\n')
    assert json.loads(data) == {"z": table.T.tolist(), "a": 3, "n": None}


@pytest.mark.parametrize("value", [float("nan"), [np.array([1, np.inf], np.float32)]])
def test_nan_never_replaces_a_good_file(file, value):
    target = file("a.json", "{}")
    with pytest.raises(FluidError, match="NaN or infinity"):
        write_document(target, None, {"a": value})
    assert Path(target.path).read_text() == "{}"


@pytest.mark.parametrize("key", ["data/datasets/mfccs", "data::datasets::mfccs", "/data/datasets/mfccs"])
def test_a_key_picks_one_object(file, key):
    assert read_points(file("a.json", json.dumps(BUNDLE)), key).values.tolist() == [[1.5, 2]]


@pytest.mark.parametrize("key", [None, "data", "data/mfcc", "data/zones"])
def test_without_the_right_key_the_error_lists_those_that_fit(file, key):
    with pytest.raises(FluidError, match=r"a\.json.*hold a saved dataset: data/datasets/mfccs\. "):
        read_points(file("a.json", json.dumps(BUNDLE)), key)


def test_another_types_file_is_named_for_what_it_is(file):
    with pytest.raises(FluidError, match="looks like a saved labelset, not a saved dataset"):
        read_points(file("a.json", json.dumps(LABELS)))
    with pytest.raises(FluidError, match="looks like a saved dataset, not a saved labelset"):
        read_labels(file("a.json", json.dumps(POINTS)))
    with pytest.raises(FluidError, match="looks like a saved standardize"):
        read_points(file("a.json", '{"cols": 1, "mean": [0], "std": [1]}'))
    with pytest.raises(FluidError, match="looks like a saved dataset, not a saved mlpregressor"):
        read_document(file("a.json", json.dumps(POINTS)), None, decode_layers, "mlpregressor")


def test_writing_with_a_key_keeps_the_other_keys(file):
    target = file("a.json", json.dumps(BUNDLE))
    write_document(target, "data/datasets/mfccs", {"cols": 0})
    write_document(target, "models/net", {"layers": []})
    assert json.loads(Path(target.path).read_text()) == {
        "meta": BUNDLE["meta"],
        "data": {"datasets": {"mfccs": {"cols": 0}}, "zones": LABELS},
        "models": {"net": {"layers": []}},
    }


def test_writing_with_a_key_can_start_a_file(file):
    write_document(file("new"), "a/b", POINTS)
    assert read_points(file("new"), "a/b").ids == ["a"]


@pytest.mark.parametrize(
    ("content", "key"),
    [
        (json.dumps(BUNDLE)[:-5], "more"),
        (json.dumps(BUNDLE), "data"),
        (json.dumps(BUNDLE), "meta/by/more"),
        (json.dumps(POINTS), "data/more"),
    ],
)
def test_writing_with_a_key_never_destroys_other_content(file, content, key):
    target = file("a.json", content)
    with pytest.raises(FluidError, match="left as it is"):
        write_document(target, key, LABELS)
    assert Path(target.path).read_text() == content


@pytest.mark.parametrize(
    ("saved", "expected"),
    [(5, [[5]]), ([5], [[5]]), ([1, 2], [[1, 2]]), ([1, 2], [[1], [2]]), ([[1], 2], [[1], [2]])],
)
def test_arrays_that_max_unwrapped_get_their_shape_back(saved, expected):
    assert fields.matrix({"m": saved}, "m", *np.shape(expected)).tolist() == expected


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ([[1, 2]], '"m" has 1 row, but should have 2'),
        ([[1, 2], [3]], 'row 1 of "m" has 1 value'),
        ([[1, 2], [3, True]], 'row 1 of "m" holds true'),
        ([[1, "2"], [3, 4]], 'row 0 of "m" holds the text "2"'),
        ([[1, None], [3, 4]], "holds null"),
    ],
)
def test_a_wrong_matrix_is_refused_by_row(saved, cause):
    with pytest.raises(FluidError, match=cause):
        fields.matrix({"m": saved}, "m", 2, 2)


def test_single_fields_are_tolerant_of_max_and_otherwise_strict():
    document = {"n": [3.0], "x": 0.5, "words": [60, 61.0, "007", ["rim"]], "none": None}
    assert (fields.integer(document, "n"), fields.vector(document, "x").tolist()) == (3, [0.5])
    assert fields.texts(document, "words") == ["60", "61", "007", "rim"]
    assert (fields.texts(document, "none"), fields.section(document, "none")) == ([], {})
    for read, key in ((fields.integer, "x"), (fields.number, "none"), (fields.section, "gone")):
        with pytest.raises(FluidError, match=f'"{key}"'):
            read(document, key)
