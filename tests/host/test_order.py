"""The exceptions to sequential order, which keep a performance alive."""

import pytest

from fluidml import limits
from tests.support.stepped import SHORTEST_SLICE

LONG = "net/fit xs xs @maxiter 1000000"
ENDLESS = "net/fit xs xs @maxiter 0"


@pytest.fixture
def host(host):
    host.slice_seconds = SHORTEST_SLICE
    host.add_points("xs", [[0.1], [0.5], [0.9]])
    host("fluid/new mlpregressor net @hiddenlayers 2 @activation tanh @validation 0 @seed 1 @maxiter 20")
    return host


def started(host, request, slices=5):
    ticket = host.send(request)
    for _ in range(slices):
        host.step()
    return ticket


def weights(host, name="net"):
    return host.content(name).model.weights.tolist()


@pytest.mark.parametrize("request_", ["net/clear", "fluid/free net", "net/read saved"])
def test_replacing_a_model_cancels_its_runs(host, request_):
    host("net/write saved")
    runs = [started(host, LONG), host.send(LONG)]
    host(request_)
    assert [run.code for run in runs] == ["cancelled", "cancelled"]
    host.drain()
    assert host.heard("state")[-1] == ["idle"]


def test_a_slice_that_ends_after_clear_is_not_published(host):
    host.send("net/fit xs xs @maxiter 1")
    host.step()
    host("net/clear")
    host.drain()
    assert host.refusal("net/predictpoint 1").code == "notfitted"


def test_a_read_that_fails_leaves_the_run_going(host):
    run = started(host, ENDLESS)
    assert host.refusal("net/read misspelt").code == "file"
    assert not run.answered
    assert host("net/status")[0] == "training"


def test_clear_takes_its_turn_when_a_write_awaits_the_run(host):
    fit, write, clear = (host.send(each) for each in ("net/fit xs xs", "net/write saved", "net/clear"))
    assert not clear.answered
    host.drain()
    assert (fit.values[1:], write.code, clear.code) == ([20, "done"], None, None)
    assert host("net/size") == [0]
    host("net/read saved")
    assert host("net/size") == [2]


def test_a_request_that_was_waiting_waits_through_a_pause_but_a_new_one_does_not(host):
    started(host, "net/fit xs xs")
    early = host.send("net/write early")
    host("net/pause")
    host("net/write late")
    host.drain()
    assert not early.answered
    assert host("fluid/sync") == []
    host("net/resume")
    assert host.finish(early).code is None


def test_clear_ends_a_paused_run_that_a_write_awaits(host):
    run = started(host, LONG)
    write = host.send("net/write saved")
    host("net/pause")
    assert host.send("net/clear").answered
    assert (run.code, host.finish(write).code, host("net/status")) == ("cancelled", None, ["idle", 0, 0])
    host("net/read saved")
    assert host("net/size") == [2]


def test_nothing_waits_for_an_endless_run(host):
    run = started(host, ENDLESS)
    assert host.send("net/size").values == [2]
    assert host.send("fluid/sync").answered
    assert not run.answered


def test_a_run_found_to_be_endless_after_a_read_holds_nothing_up(host):
    host("net/write saved")
    for request in ("net/read saved", "net/maxiter 0", "net/fit xs xs"):
        host.send(request)
    host("net/size")
    assert host("net/status")[0] == "training"


def test_fit_takes_over_from_an_endless_run(host):
    endless = started(host, ENDLESS, slices=40)
    loss, epochs, reason = host("net/fit xs xs")
    assert endless.values[2] == "stopped"
    assert (epochs, reason) == (20, "done")
    host("fluid/new mlpregressor twin @hiddenlayers 2 @activation tanh @validation 0 @seed 1")
    assert host("twin/fit xs xs @maxiter", endless.values[1] + 20)[0] == loss


def test_a_refused_fit_leaves_the_endless_run_going(host):
    host.add_points("wide", [[1, 2]])
    endless = started(host, ENDLESS)
    assert host.refusal("net/fit wide wide").code == "shape"
    assert not endless.answered


def test_a_queued_run_keeps_its_snapshot_while_the_set_is_edited_and_freed(host):
    host("fluid/new mlpregressor twin @hiddenlayers 2 @activation tanh @validation 0 @seed 1")
    host("twin/fit xs xs @maxiter 40")
    host.send("net/fit xs xs")
    host.send("net/fit xs xs")
    assert host.send("xs/setpoint 0 100").answered
    assert host.send("fluid/free xs").answered
    host.drain()
    assert weights(host) == weights(host, "twin")


def test_one_run_too_many_is_busy(host):
    runs = [host.send(LONG) for _ in range(limits.QUEUED_RUNS + 2)]
    assert [run.answered for run in runs].count(True) == 1
    assert runs[-1].code == "busy"


def test_one_waiting_request_too_many_is_busy(host, monkeypatch):
    monkeypatch.setattr(limits, "WAITING_REQUESTS", 3)
    host("xs/write saved")
    requests = [host.send(each) for each in ("xs/read saved", "xs/size", "xs/size", "xs/clear")]
    assert requests[-1].code == "busy"
    assert host.finish(requests[2]).values == host("xs/size") == [3]


def test_stop_keeps_the_weights_and_cancels_the_queue(host):
    first, second = started(host, LONG, slices=20), host.send(LONG)
    (epoch,) = host("net/stop")
    assert (first.values[1:], second.code) == ([epoch, "stopped"], "cancelled")
    assert epoch > 0
    assert host("net/status") == ["idle", epoch, first.values[0]]
    assert len(host("net/predictpoint 0.5")) == 1


def test_pause_and_stop_reach_a_run_that_waits_for_its_data(host):
    host("xs/write saved")
    host.send("xs/read saved")
    run = host.send(LONG)
    assert host.send("net/status").values == ["waiting", 0, 0]
    assert host.send("net/pause").values == [0]
    assert host.send("net/stop").values == [0]
    assert run.code == "cancelled"


def test_pause_holds_a_loop_between_two_fits(host):
    host("net/fit xs xs")
    before = weights(host)
    host("net/pause 1")
    held = host.send("net/fit xs xs")
    host.drain()
    assert not held.answered
    assert weights(host) == before
    assert host("net/status")[0] == "paused"
    assert "resume" in host.heard("warning")[-1][0]
    host("net/pause 0")
    assert host.finish(held).values[1:] == [20, "done"]


def test_stopping_a_held_fit_keeps_the_model_that_it_would_have_replaced(host):
    host("net/fit xs xs")
    before = weights(host)
    host("net/pause")
    held = host.send("net/fit xs xs @hiddenlayers 7")
    host.drain()
    host("net/stop")
    assert held.values[1:] == [0, "stopped"]
    assert weights(host) == before


def test_pause_answers_once_the_published_weights_are_those_of_its_epoch(host):
    started(host, LONG, slices=30)
    pause = host.send("net/pause")
    assert not pause.answered
    (epoch,) = host.finish(pause).values
    assert not host.jobs
    host("fluid/new mlpregressor twin @hiddenlayers 2 @activation tanh @validation 0 @seed 1")
    host("twin/fit xs xs @maxiter", epoch)
    assert weights(host) == weights(host, "twin")


@pytest.mark.parametrize(
    ("run", "paused", "reaches"), [(ENDLESS, False, True), (LONG, True, True), (LONG, False, False)]
)
def test_the_rate_reaches_only_endless_and_paused_runs(host, run, paused, reaches):
    def weights_after(slices):
        for _ in range(slices):
            host.step()
        host("net/pause")
        host("net/resume")
        return weights(host)

    started(host, f"{run} @momentum 0 @learnrate 0.1")
    if paused:
        host("net/pause")
    assert host.send("net/learnrate 0").answered
    host("net/resume")
    assert (weights_after(5) == weights_after(5)) == reaches


def test_a_shape_given_to_fit_stays_unless_the_fit_is_refused(host):
    first, second = host.send("net/fit xs xs @hiddenlayers 5 @learnrate 0.5"), host.send("net/fit xs xs")
    host.drain()
    assert (first.code, second.code, host.heard("warning")) == (None, None, [])
    assert (host("net/hiddenlayers"), host("net/learnrate")) == ([5], [0.01])
    host.add_points("wide", [[1, 2]])
    assert host.refusal("net/fit wide wide @hiddenlayers 9").code == "shape"
    assert host("net/hiddenlayers") == [5]


def test_fit_right_after_read_continues_the_model_that_was_read(host):
    host("net/fit xs xs @hiddenlayers 4 3")
    host("net/write saved")
    host("fluid/new mlpregressor other @validation 0")
    host.send("other/read saved")
    host("other/fit xs xs @learnrate 0 @maxiter 1")
    assert weights(host, "other") == weights(host)


def test_sync_waits_only_for_its_own_sender(host):
    host.send(LONG)
    assert not host.send("fluid/sync").answered
    assert host.send("fluid/sync", client=host.new_client()).answered


def test_quit_waits_for_a_write_but_not_for_a_run_alone(host):
    quits = []
    host.scheduler.on_quit.append(lambda: quits.append(write.answered))
    host.send("net/fit xs xs")
    write = host.send("net/write saved")
    endless_enough = host.send(LONG)
    host("fluid/quit")
    assert (quits, endless_enough.answered) == ([True], False)
