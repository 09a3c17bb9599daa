from threading import Event

import pytest

from fluidhost import FluidWarning
from fluidhost.api import callbacks


def test_events_dropped_behind_a_stuck_callback_are_reported_once(patch, net, examples, monkeypatch):
    monkeypatch.setattr(callbacks, "_MOST_WAITING_EVENTS", 2)
    released, heard = Event(), []
    with (
        net.on("state", lambda state: released.wait() and heard.append(state)),
        pytest.warns(FluidWarning, match="/net/state events are dropped") as warnings,
    ):
        for _ in range(5):
            net.fit(*examples, maxiter=1).result()
        # Its answer comes the same way as the events, so they have all arrived.
        net.on("warning", print).cancel()
        released.set()
        patch.sync()
        patch.ping()
    assert sum("dropped" in str(each.message) for each in warnings) == 1
    assert 2 <= len(heard) < 10
