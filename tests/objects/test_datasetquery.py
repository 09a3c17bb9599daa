import numpy as np
import pytest

from tests.objects.references import dump, fill, load, make, reference

CASE = reference("datasetquery")


@pytest.fixture(autouse=True)
def sets(host):
    for key, content in CASE["input"].items():
        fill(host, key, content)
    make(host, "dataset", "out")
    make(host, "datasetquery", "q")


@pytest.mark.parametrize("number", range(len(CASE["expected"])))
def test_queries_match_flucoma_also_after_a_save(host, number):
    for name, *arguments in CASE["params"]["programs"][number]:
        host(f"q/{name.lower()}", arguments)
    for _ in range(2):
        for request, key in (
            ("q/transform a out", "transform"),
            ("q/transformjoin a b out", "transformJoin"),
        ):
            expected = CASE["expected"][number][key]["data"]
            assert host(request) == [len(expected)]
            assert list(dump(host, "out")["data"].items()) == list(expected.items())
        load(host, "q", dump(host, "q"))


def test_a_value_from_a_patch_equals_the_same_value_from_a_file(host):
    single = float(np.float32(0.1))
    fill(host, "x", [0.1, single, 0.2])
    host("q/addcolumn 0")
    host("q/filter 0 ==", single)
    assert host("q/transform x out") == [2]
    assert host("q/print") == ["datasetquery q: columns 0; filter 0 == 0.1; limit none"]


def test_no_passing_row_empties_the_destination(host):
    host("q/addcolumn 0")
    host("q/filter 0 > 99")
    assert host("q/transform a b") + host("b/size") == [0, 0]


@pytest.mark.parametrize(
    ("requests", "code"),
    [
        ("addcolumn -1", "badargs"),
        ("addrange 0 0", "badargs"),
        ("addrange 0 2000000000", "limit"),
        ("filter 0 = 1", "badargs"),
        ("and 0 > 1", "badargs"),
        ("or 0 > 1", "badargs"),
        ("limit 0", "badargs"),
        ("transform a out", "badargs"),
        ("filter 0 > 1, filter 1 > 1", "exists"),
        ("addcolumn 4, transform a out", "shape"),
        ("addcolumn 0, filter 4 > 0, transform a out", "shape"),
        ("addcolumn 0, transform out a", "shape"),
        ("addcolumn 0, transformjoin a out b", "shape"),
    ],
)
def test_a_bad_query_is_refused(host, requests, code):
    *earlier, last = requests.split(", ")
    for each in earlier:
        host(f"q/{each}")
    before = host.content("q")
    assert host.refusal(f"q/{last}").code == code
    assert host.content("q") is before
