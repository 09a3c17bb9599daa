import pytest

from fluidml import limits
from tests.support.learning import classifier, regressor, weights


def test_undo_and_redo_walk_through_fits_clears_and_reads(host):
    regressor(host)
    states = [None]
    for request in ["fit in out @maxiter 2", "fit in out @maxiter 2", "clear", "read model.json"]:
        host(f"net/{request}")
        states.append(weights(host))
        if len(states) == 2:
            host("net/write model")
    for steps, state in enumerate(states[-2::-1], 1):
        assert (host("net/undo"), weights(host)) == ([4 - steps, steps], state)
    assert host.refusal("net/undo").code == "notfound"
    for state in states[1:]:
        host("net/redo")
        assert weights(host) == state
    assert host.refusal("net/redo").code == "notfound"


def test_a_fit_after_undo_repeats_exactly_and_ends_redo(host):
    regressor(host)
    host("net/fit in out @maxiter 2")
    second = host("net/fit in out @maxiter 2"), weights(host)
    host("net/undo")
    assert (host("net/fit in out @maxiter 2"), weights(host)) == second
    assert host.refusal("net/redo").code == "notfound"


@pytest.mark.parametrize(
    "change", [["hiddenlayers 5", "fit in out"], ["autofit in out"], ["read other.json"]]
)
def test_the_attributes_that_describe_the_model_go_with_it(host, change):
    def described():
        return [host(f"net/{name}") for name in ("hiddenlayers", "loss", "autoscale", "maxiter")]

    classifier(host)
    host("fluid/new mlpclassifier other")
    host("other/autofit in out @maxiter 1")
    host("other/write other")
    host("net/fit in out @maxiter 2")
    before = described()
    for request in change:
        host(f"net/{request}")
    after = described()
    host("net/undo")
    assert described() == before != after
    host("net/redo")
    assert described() == after


@pytest.mark.parametrize("slowing", [1, 0.9])
def test_a_loop_of_fits_does_not_push_out_the_model_from_before_it(host, slowing):
    regressor(host)
    host("net/fit in out @maxiter 50")
    good = weights(host)
    for turn in range(3 * limits.UNDO_STEPS):
        host("net/learnrate", 0.01 * slowing**turn)
        host("net/fit in out @maxiter 1")
    assert host("net/undo") == [limits.UNDO_STEPS - 1, 1]
    while host("net/undo")[0] > 1:
        pass
    assert weights(host) == good


def test_a_loop_of_kmeans_fits_does_not_push_out_the_means_that_were_read(host):
    regressor(host)
    for request in ("fluid/new kmeans k", "k/fit in", "k/write means", "k/clear", "k/read means.json"):
        host(request)
    good = host.content("k")
    for _ in range(3 * limits.UNDO_STEPS):
        host("k/fit in @maxiter 1")
    while host("k/undo")[0] > 3:
        pass
    assert host.content("k") is good


def test_large_models_get_fewer_steps(host, monkeypatch):
    monkeypatch.setattr(limits, "UNDO_BYTES", 1)
    regressor(host)
    for _ in range(3):
        host("net/fit in out @maxiter 1")
    assert host("net/undo") == [0, 1]


def test_failures_and_idle_clears_are_not_steps(host):
    regressor(host)
    host("net/clear")
    host("net/fit in out @maxiter 1")
    host("net/fit in out @maxiter 1")
    host("net/undo")
    assert host.refusal("net/fit out in").code == "shape"
    assert host.refusal("net/read missing.json").code in ("file", "notfound")
    assert host("net/redo") == [2, 0]


def test_undo_waits_for_a_finite_fit(host):
    regressor(host)
    host("net/fit in out @maxiter 1")
    before = weights(host)
    ticket = host.send("net/fit in out @maxiter 5")
    host("net/undo")
    assert (ticket.values[2], weights(host)) == ("done", before)


@pytest.mark.parametrize("slices", [0, 30])
def test_undo_cancels_an_endless_fit_and_returns_to_before_it(host, slices):
    regressor(host)
    host("net/fit in out @maxiter 1")
    before = weights(host)
    ticket = host.send("net/fit in out @maxiter 0")
    for _ in range(slices):
        host.step()
    assert (weights(host) != before) == bool(slices)
    host("net/undo")
    host.drain()
    assert (ticket.code, weights(host)) == ("cancelled", before)
