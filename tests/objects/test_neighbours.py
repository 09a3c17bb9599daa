import numpy as np
import pytest

from fluidml import limits
from fluidml.learn.evaluation import Evaluation
from tests.objects.references import assert_same, dump, fill, load, make, reference, rows


def examples(host, kind, points, targets, **params):
    fill(host, "x", points)
    fill(host, "y", targets, "labelset" if kind == "knnclassifier" else "dataset")
    make(host, kind, "m", params)
    host("m/fit x y")


def assert_valid_tree(saved):
    """As FluCoMa walks it: every row is reached once, and lies on the right side of each node above it."""

    def below(node, depth):
        if node < 0:
            return []
        left, right = (below(child, depth + 1) for child in saved["tree"][node])
        column = [row[depth % saved["cols"]] for row in saved["data"]]
        assert all(column[each] <= column[node] for each in left)
        assert all(column[each] >= column[node] for each in right)
        return [node, *left, *right]

    assert below(0, 0) == list(range(saved["rows"]))


@pytest.mark.parametrize("loaded", [False, True])
def test_a_tree_is_stored_and_searched_as_flucomas_is(host, loaded):
    case = reference("kdtree")
    fill(host, "x", case["input"]["dataset"])
    make(host, "kdtree", "m")
    load(host, "m", case["expected"]["state"]) if loaded else host("m/fit x")
    assert dump(host, "m") == case["expected"]["state"]
    for search in case["expected"]["searches"]:
        options = "@numneighbours", search["numNeighbours"], "@radius", search["radius"]
        for point, ids, distances in zip(
            case["input"]["query"], search["ids"], search["distances"], strict=True
        ):
            assert host("m/knearest", point, *options) == ids
            assert_same(host("m/knearestdist", point, *options), distances, 1e-6)


@pytest.mark.parametrize(("count", "cols"), [(1, 1), (2, 3), (13, 1), (14, 2), (200, 2), (257, 5), (90, 37)])
def test_searches_are_exact_and_files_valid_among_many_ties(host, count, cols):
    random = np.random.default_rng(count)
    points = random.integers(0, 5, (count, cols)).astype(float)
    fill(host, "x", points)
    make(host, "kdtree", "m")
    host("m/fit x")
    saved = dump(host, "m")
    assert_valid_tree(saved)
    make(host, "kdtree", "copy")
    load(host, "copy", saved)
    for query in random.integers(-2, 12, (20, cols)) / 2:
        distances, k = np.linalg.norm(points - query, axis=1), int(random.integers(1, min(count, 20) + 1))
        ids = host("m/knearest", query, "@numneighbours", k)
        assert len(set(ids)) == k
        assert_same(distances[ids], np.sort(distances)[:k])
        assert host("copy/knearest", query, "@numneighbours", k) == ids
        within = host("m/knearest", query, "@numneighbours 0 @radius 2")
        assert sorted(within) == np.flatnonzero(distances < 2).tolist()


def test_a_files_links_are_not_trusted(host):
    make(host, "kdtree", "m")
    saved = {"rows": 30, "cols": 1, "ids": list(range(30)), "data": list(range(30)), "tree": [[0, 99]] * 30}
    load(host, "m", saved)
    assert [host("m/knearest", each)[0] for each in range(30)] == list(range(30))
    assert_valid_tree(dump(host, "m"))
    for fault, named in (
        ({"ids": [7] * 30}, "repeats 7"),
        ({"ids": [1]}, "1 id"),
        ({"rows": -1}, "at least 1"),
    ):
        with pytest.raises(Exception, match=named):
            load(host, "m", saved | fault)


def test_only_long_searches_leave_the_scheduler_and_replies_keep_their_order(host):
    fill(host, "x", np.random.default_rng(0).random((20_000, 2)))
    make(host, "kdtree", "m")
    host("m/fit x")
    assert host.send("m/knearest 0.5 0.5").answered
    long, short = host.send("m/knearest 0.5 0.5 @numneighbours 4000"), host.send("m/knearest 0.5 0.5")
    assert not long.answered and not short.answered
    host.drain()
    assert len(long.values) == 4000 and long.values[:1] == short.values
    assert host.send("m/knearest 0.5 0.5").answered
    assert host.refusal("m/knearest 0.5 0.5 @numneighbours 0").code == "limit"
    assert host.refusal("m/knearestdist 0.5 0.5 @numneighbours", limits.NEIGHBOURS + 1).code == "limit"


@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize("weight", [0, 1])
def test_the_classifier_holds_a_true_vote(host, weight, loaded):
    case = reference(f"knnclassifier_weight{weight}")
    given, vote = case["input"], case["not_from_flucoma"]["true_vote"]
    examples(host, "knnclassifier", given["dataset"], given["labelset"], **case["params"])
    if loaded:
        load(host, "m", case["expected"]["state"])
    assert dump(host, "m") == case["expected"]["state"]
    assert [host("m/predictpoint", each)[0] for each in given["query"]] == vote
    fill(host, "query", given["query"])
    host("m/predict query y")
    assert host.content("y").labels() == vote
    host("m/predict query y @numneighbours 1")
    assert host.content("y").labels() == case["expected"]["predict"]


@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize("weight", [0, 1])
def test_the_regressor_matches_flucoma(host, weight, loaded):
    case = reference(f"knnregressor_weight{weight}")
    given, expected = case["input"], case["expected"]
    examples(host, "knnregressor", given["dataset"], given["target"], **case["params"])
    if loaded:
        load(host, "m", expected["state"])
    assert dump(host, "m") == expected["state"]
    assert_same([host("m/predictpoint", each) for each in given["query"]], expected["predict"])
    fill(host, "query", given["query"])
    host("m/predict query y")
    assert_same(rows(host, "y"), expected["predict"])


def test_several_exact_matches_give_their_mean(host):
    examples(host, "knnregressor", [1, 1, 2], [10, 20, 99])
    assert host("m/predictpoint 1") == [15]


def test_a_tied_vote_goes_to_the_label_that_got_there_first(host):
    examples(host, "knnclassifier", [1, 2, 3, 4], ["a", "b", "b", "a"], numneighbours=4, weight=0)
    assert host("m/predictpoint 0") + host("m/predictpoint 0 @output index") == ["b", 1]
    assert host("m/scores 0") == ["a", 0.5, "b", 0.5]


def test_examples_are_paired_by_id(host):
    examples(host, "knnclassifier", [0, 9], {"data": {"spare": "c", "1": "b", "0": "a"}}, numneighbours=1)
    assert host("m/predictpoint 1") + host("m/classes") == ["a", "b", "a"]
    host("x/addpoint new 5")
    assert "new" in host.refusal("m/fit x y").text
    assert host("m/size") == [2]


def test_far_or_unsure_points_are_rejected_also_after_a_save(host):
    points = [0, 0.1, 0.2, 0.8, 0.9, 1]
    examples(host, "knnclassifier", points, list("aaabbb"), reject="unknown")
    make(host, "knnclassifier", "copy")
    load(host, "copy", dump(host, "m"))
    fill(host, "query", [0.11, 50])
    for name in ("m", "copy"):
        assert host(f"{name}/predictpoint 0.11") + host(f"{name}/predictpoint 50") == ["a", "unknown"]
        host(f"{name}/predict query y")
        assert host.content("y").labels() == ["a", "unknown"]
    assert host("m/predictpoint 50 @output index") == [-1]
    assert host("m/predictpoint 0.49 @rejectdistance 0 @rejectconfidence 0.9") == ["unknown"]
    assert host("m/novelty 0.1")[0] < 1 < host("m/novelty 50")[0]


def test_crossvalidation_finds_what_evaluation_hides(host):
    examples(host, "knnclassifier", [0, 1, 2, 3.4, 10, 11, 12], list("aaabbbb"), numneighbours=1)
    before = host.content("m")
    assert host("m/evaluate x y")[:4] == ["accuracy", 1, "rows", 7]
    assert Evaluation.parse(host("m/crossvalidate x y 7")).sections["misjudged"].rows == ((3, "b", "a"),)
    assert host.content("m") is before


def test_the_regressor_is_judged_too(host):
    examples(host, "knnregressor", [0, 1, 2, 3], [0, 2, 4, 6], numneighbours=1)
    assert host("m/evaluate x y")[:2] + host("m/crossvalidate x y 4")[:2] == ["rmse", 0, "rmse", 2]


def test_a_classifier_inside_a_users_bundle_loads(host, user_files, tmp_path):
    (tmp_path / "bundle.json").write_bytes((user_files / "snare-sptools-bundle.json").read_bytes())
    for kind, name in (("knnclassifier", "classifier"), ("dataset", "dataset"), ("labelset", "labelset")):
        make(host, kind, name)
        host(f"{name}/read bundle.json", name)
    assert host("classifier/evaluate dataset labelset")[:2] == ["accuracy", 1]
    assert "classifier" in host.refusal("classifier/read bundle.json").text.split("Keys")[1]
