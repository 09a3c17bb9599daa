import re
from pathlib import Path

import pytest

from fluidhost.requests import CallbackClient
from fluidml import limits


def test_every_limit_is_in_the_docs():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
    documented = {name: value for value, name in re.findall(r"\| ([\d,e+]+) \| `(\w+)` \|", page)}
    assert documented == {name: f"{value:,.12g}" for name, value in vars(limits).items() if name.isupper()}


@pytest.mark.parametrize(
    ("limit", "value", "request_"),
    [
        ("OBJECTS", 1, "fluid/new dataset more"),
        ("ROWS", 2, "xs/addpoint c 1 2"),
        ("CELLS", 5, "xs/addpoint c 1 2"),
        ("COLUMNS", 1, "xs/setpoint 0 1 2"),
        ("ID_BYTES", 3, "xs/addpoint long 1 2"),
        ("NAME_BYTES", 3, "fluid/new dataset long"),
        ("LAYERS", 2, "fluid/new mlpregressor net @hiddenlayers 2 2"),
        ("WEIGHTS", 100, "fluid/new mlpregressor net @hiddenlayers 20 20"),
    ],
)
def test_one_too_many_is_refused_and_changes_nothing(host, monkeypatch, limit, value, request_):
    host.add_points("xs", [[1, 2], [3, 4]])
    monkeypatch.setattr(limits, limit, value)
    assert host.refusal(request_).code == "limit"
    assert (host("xs/getpoints"), host("fluid/list")[1]) == ([0, 2, 0, 1, 2, 1, 3, 4], 1)


def test_a_watcher_that_has_long_been_silent_gives_way(host):
    host("fluid/new dataset xs")
    for _ in range(limits.WATCHERS):
        host("fluid/watch xs 1", client=host.new_client())
    assert host.refusal("fluid/watch xs 1").code == "limit"
    host.pass_time(601)
    assert host("fluid/watch xs 1") == ["xs", 1]


def test_an_idle_transfer_expires(host, monkeypatch):
    monkeypatch.setattr(CallbackClient, "carries_documents", False)
    host.add_points("xs", [[1]] * 100)
    transfer = host("xs/dump")[0]
    host.pass_time(29)
    assert host("xs/dump", transfer, 10)[:2] == [transfer, 10]
    host.pass_time(31)
    assert host.refusal("xs/dump", transfer, 10).code == "notfound"
    assert host.scheduler.seconds_until_work() is None


def test_unfinished_transfers_are_limited(host, monkeypatch):
    monkeypatch.setattr(CallbackClient, "carries_documents", False)
    host("fluid/new dataset xs")
    for _ in range(limits.TRANSFERS + 1):
        host("xs/dump")
    for transfer in range(limits.TRANSFERS):
        host("xs/load", transfer, "0 100 e30=")
    assert host.refusal("xs/load another 0 100 e30=").code == "busy"
    assert host.refusal("xs/load 0 0", limits.TRANSFER_BYTES + 1, "e30=").code == "limit"
