"""Requests that meet at a bad moment still get their answers, in the order in which they were sent."""

import base64
import json

import pytest

from fluidhost.requests import CallbackClient
from fluidhost.scheduler.turns import Turns
from tests.support.stepped import SHORTEST_SLICE

LONG = "net/fit xs xs @maxiter 1000000"


@pytest.fixture
def host(host):
    host.slice_seconds = SHORTEST_SLICE
    host.add_points("xs", [[0.1], [0.5], [0.9]])
    host.add_points("wide", [[1, 2]])
    host("fluid/new mlpregressor net @hiddenlayers 2 @activation tanh @validation 0 @seed 1 @maxiter 20")
    return host


@pytest.fixture
def load(host, monkeypatch):
    """Sends a document to `xs` in one piece, always under the same transfer name."""
    monkeypatch.setattr(CallbackClient, "carries_documents", False)

    def send(document):
        text = json.dumps(document).encode()
        return host.send("xs/load 1 0", len(text), [base64.b64encode(text).decode()])

    return send


def test_a_fit_takes_over_from_an_endless_run_that_still_waits_for_its_data(host):
    host("xs/write saved")
    host("fluid/new dataset late")
    host.send("late/read saved")
    endless, finite = host.send("net/fit late late @maxiter 0"), host.send("net/fit xs xs")
    assert host.finish(finite).values[1:] == [20, "done"]
    assert endless.values[2] == "stopped"


def test_sync_skips_a_fit_behind_an_endless_run_whose_data_a_pause_holds_up(host):
    host("fluid/new mlpregressor other")
    host("fluid/new dataset late")
    for request in (LONG, "net/predict xs late", "other/fit late late @maxiter 0", "other/fit xs xs"):
        host.send(request)
    host("net/pause")
    assert host.send("fluid/sync").answered


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("request_", ["net/clear", "fluid/free net"])
def test_a_run_that_only_an_earlier_clear_waits_for_is_cancelled(host, request_, paused):
    host.send("net/fit xs xs")
    write, run, clear = host.send("net/write saved"), host.send(LONG), host.send("net/clear")
    host.finish(write)
    host("net/pause", int(paused))
    assert host.send(request_).answered
    assert (run.code, clear.code) == ("cancelled", None)


def test_freeing_a_paused_model_ends_its_run_although_an_earlier_read_fails(host):
    requests = (LONG, "net/read misspelt", "net/write saved", "net/pause", "fluid/free net")
    tickets = [host.send(each) for each in requests]
    host.drain()
    assert [ticket.answered and ticket.code for ticket in tickets] == ["cancelled", "file", None, None, None]


@pytest.mark.parametrize(("between", "left"), [("net/size", 2), ("net/hiddenlayers 9", 9)])
def test_several_refused_fits_leave_no_shape_behind(host, between, left):
    host("net/fit xs xs")
    refused = "net/fit wide wide @hiddenlayers 9"
    first, _, second = (host.send(each) for each in (refused, between, refused))
    host.drain()
    assert (first.code, second.code, host("net/hiddenlayers")) == ("shape", "shape", [left])


@pytest.mark.parametrize(("seconds", "width"), [(0, 2), (3, 5)])
def test_after_an_endless_run_diverges_the_attributes_describe_the_model_that_is_left(host, seconds, width):
    host("net/fit xs xs")
    host.add_points("far", [[10], [50], [90]])
    run = host.send("net/fit far far @maxiter 0 @hiddenlayers 5 @activation identity @learnrate 0")
    for _ in range(3):
        host.step()
        host.step()
        pause = host.send("net/pause")
        host.pass_time(seconds)
        host.finish(pause)
        host("net/resume")
    host.send("net/learnrate 1")
    assert host.finish(run).code == "diverged"
    assert host.content("net").model.network.sizes[1] == width
    assert host("net/hiddenlayers") == [width]


def test_reopening_a_patch_brings_back_the_shape_that_the_model_has(host):
    host("net/fit xs xs")
    host("net/reset")
    host("fluid/new mlpregressor net @hiddenlayers 2 @activation tanh")
    assert (host("net/hiddenlayers"), host("net/activation"), host.heard("warning")) == ([2], [3], [])


def test_a_load_into_a_new_object_of_the_same_name_is_no_repeat(host, load):
    for _ in range(2):
        host("fluid/free xs")
        host("fluid/new dataset xs")
        host.finish(load({"cols": 1, "data": {"a": [7]}}))
        assert host("xs/getpoints") == [0, 1, "a", 7]


@pytest.mark.parametrize(("row", "code"), [([7], None), (["seven"], "file")])
def test_a_repeated_last_piece_is_answered_with_the_outcome_of_its_load(host, load, row, code):
    first, repeat = (load({"cols": 1, "data": {"a": row}}) for _ in range(2))
    assert not repeat.answered
    host.drain()
    assert (first.code, repeat.code) == (code, code)
    assert first.answers[0].values == repeat.answers[0].values


def test_a_waiting_sync_costs_unrelated_requests_nothing(host, monkeypatch):
    host("net/fit xs xs")
    host.send(LONG)
    sync = host.send("fluid/sync")
    with monkeypatch.context() as patched:
        patched.delattr(Turns, "is_settled")
        host.send("net/predictpoint 0.5")
        host.send("xs/addpoint more 1")
    assert not sync.answered
    host("net/pause", client=host.new_client())
    assert sync.code is None


@pytest.mark.parametrize("name", ["name", "type", "self"])
def test_new_takes_no_attribute_for_one_of_its_own_arguments(host, name):
    error = host.refusal(f"fluid/new dataset more @{name} 1")
    assert (error.code, f'no attribute "{name}"' in error.text) == ("badargs", True)


def test_maxiter_is_clamped_above_and_refused_below(host):
    assert host("net/maxiter 1e10") == [2**31 - 1]
    assert host.refusal("net/maxiter -1").code == "badargs"


@pytest.mark.parametrize("endless", ["@maxiter 0", "@follow 1"])
def test_a_write_sent_right_after_stop_saves_the_weights_that_stop_kept(host, endless):
    run = host.send("net/fit xs xs", endless)
    for _ in range(20):
        host.step()
    host.send("net/stop")
    host("net/write saved")
    host.drain()
    host("fluid/new mlpregressor copy")
    host("copy/read saved")
    assert (run.values[2], host("copy/predictpoint 0.5")) == ("stopped", host("net/predictpoint 0.5"))


def test_shutting_down_does_not_wait_for_a_crossvalidation(host):
    crossvalidation = host.send("net/crossvalidate xs xs 3 @maxiter 1000000")
    for _ in range(10):
        host.step()
    host.scheduler.halt()
    host.step()
    assert (crossvalidation.answered and crossvalidation.code, host.jobs) == ("cancelled", [])
