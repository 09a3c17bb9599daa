"""Nothing mutable is reachable from two threads, and a faulty plugin fails only its own request."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fluidhost.registry import check_declaration
from fluidhost.requests import Request
from fluidml.plugin import Number, Object, Order, Owned, WrongThreadError, low_priority, message
from tests.support.stepped import SteppedHost


class Faulty(Object):
    @message()
    async def leak(self) -> None:
        await low_priority(self.describe)

    @message()
    async def scribble(self) -> None:
        await low_priority(np.ndarray.fill, np.zeros(3), 1)

    @message()
    def undeclared(self) -> None:
        self.content = 1

    @message()
    def unsendable(self) -> object:
        return object()

    @message(Order.CHANGES)
    async def lend(self) -> int:
        self.lent = Owned([])
        await low_priority(lambda owned: owned.value.append(7), self.lent)
        return self.lent.value[0]


@pytest.fixture
def faulty(tmp_path):
    host = SteppedHost({"faulty": Faulty}, tmp_path)
    host("fluid/new faulty f")
    return host


def in_another_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("leak", "cannot leave the scheduler"),
        ("scribble", "read-only"),
        ("undeclared", "does not declare"),
        ("unsendable", "cannot hold"),
    ],
)
def test_a_faulty_handler_fails_alone(faulty, name, cause):
    error = faulty.refusal(f"f/{name}")
    assert (error.code, cause in error.text) == ("internal", True)
    assert faulty("f/size") == [0]


def test_an_owned_value_is_out_of_reach_until_it_comes_back(faulty):
    ticket = faulty.send("f/lend")
    lent = faulty.scheduler.directory.find("f").lent
    with pytest.raises(WrongThreadError):
        lent.value.clear()
    faulty.scheduler.waits.finish(in_another_thread(faulty.jobs.pop().perform))
    assert ticket.values == [7]
    with pytest.raises(WrongThreadError):
        in_another_thread(lambda: lent.value)


@pytest.mark.parametrize(
    "touch", [lambda net: net.content, lambda net: net.learnrate, lambda net: net.warn("x")]
)
def test_an_object_refuses_other_threads(host, touch):
    host("fluid/new mlpregressor net")
    with pytest.raises(WrongThreadError):
        in_another_thread(lambda: touch(host.scheduler.directory.find("net")))


def test_the_scheduler_refuses_other_threads(host):
    with pytest.raises(WrongThreadError):
        in_another_thread(lambda: host.scheduler.submit(Request(host.client, "fluid", "ping")))


@pytest.mark.parametrize("name", ["size", "warning", "tag", "camelCase"])
def test_an_attribute_that_could_not_be_addressed_is_found_at_start(name):
    with pytest.raises(TypeError, match=name):
        check_declaration(type("Clashing", (Object,), {f"{name}_": Number(0, "")}))
