"""Every port here is one that the test opened, or had just opened and let go for the daemon to take."""

import socket
import struct
from contextlib import closing

import numpy as np
import pytest
from pythonosc.osc_message import OscMessage

from fluidhost.host import Host, Reach
from fluidhost.objects.endpoints import Destination, Outlet, numeric_host
from fluidhost.objects.route import Route
from fluidhost.requests import CallbackClient, Request
from fluidml.errors import FluidError
from fluidml.formats.files import Roots
from fluidml.plugin import Object, Order, Point, Values, message, wait_for
from tests.support.daemon import PATIENCE, Daemon, packet


class Gear:
    """A sensor and a synth."""

    def __init__(self):
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(PATIENCE)
        self.port = self.socket.getsockname()[1]

    def send(self, port, address, *atoms):
        self.socket.sendto(packet(address, *atoms), ("127.0.0.1", port))

    def hear(self):
        heard = OscMessage(self.socket.recv(65536))
        assert not any(type(each) is int for each in heard.params)
        return [heard.address, *heard.params]


@pytest.fixture
def gear():
    made = Gear()
    with made.socket:
        yield made


def free_port():
    probe = Gear()
    probe.socket.close()
    return probe.port


def refusal(osc, *words):
    with pytest.raises(FluidError) as raised:
        osc(*words)
    return raised.value


def make_models(osc):
    for each in ("dataset x", "labelset y", "normalize scale", "knnclassifier knn @numneighbours 1"):
        osc("/fluid/new", each)
    for each in (
        "/x/append 0 @with y @target 1",
        "/x/append 8 @with y @target 2",
        "/scale/fit x",
        "/knn/fit x y",
    ):
        osc(each)


def test_a_sensors_messages_reach_the_synth_and_get_no_reply(daemon, osc, gear):
    make_models(osc)
    osc("/fluid/new route r @from /imu @model scale @to", gear.port, "/synth/params")
    osc("/fluid/new route second @from /imu @model knn @to 127.0.0.1", gear.port, "/zone")
    gear.send(daemon.port, "/imu", 2)
    assert [gear.hear(), gear.hear()] == [["/synth/params", 0.25], ["/zone", 1.0]]
    osc("/fluid/free second")
    osc("/r/from /pad/xy")
    gear.send(daemon.port, "/pad/xy", 4.0)
    assert gear.hear() == ["/synth/params", 0.5]
    gear.send(daemon.port, "/imu/x", 2)
    assert gear.hear()[0] == "/imu/error"
    assert osc("/r/status") == [2, 2, 0, 0]


def test_a_wekinator_sketch_plays_on_a_port_of_its_own(osc, gear):
    make_models(osc)
    port = free_port()
    osc("/fluid/new route r @model knn @port", port, "@to", gear.port)
    gear.socket.sendto(b"#bundle\0" + bytes(8) + struct.pack(">i", -4), ("127.0.0.1", port))
    gear.send(port, "/fluid/free", "r")
    gear.send(port, "/wek/inputs", 7.0)
    assert gear.hear() == ["/wek/outputs", 2.0]
    inputs = [packet("/wek/inputs", float(each)) for each in [0, 8] * 100]
    bundle = b"#bundle\0" + bytes(8) + b"".join(struct.pack(">i", len(each)) + each for each in inputs)
    gear.socket.sendto(bundle, ("127.0.0.1", port))
    assert [gear.hear()[1] for _ in inputs] == [1, 2] * 100
    osc("/fluid/free r")
    osc("/fluid/new route again @port", port)


def test_a_port_in_use_is_refused_and_changes_nothing(osc, gear):
    make_models(osc)
    port, taken = free_port(), Gear()
    osc("/fluid/new route r @model scale @port", port, "@to", gear.port)
    with taken.socket:
        assert "cannot listen" in refusal(osc, "/fluid/new route r @from /other @port", taken.port).text
        assert refusal(osc, "/fluid/new route other @port", taken.port).code == "denied"
    assert osc("/r/port") + osc("/r/from") == [port, "/wek/inputs"]
    assert "other" not in osc("/fluid/list")
    gear.send(port, "/wek/inputs", 8.0)
    assert gear.hear() == ["/wek/outputs", 1.0]


def test_it_never_sends_to_a_port_that_the_daemon_listens_on(daemon, osc, gear):
    port = free_port()
    osc("/fluid/new route a @port", port, "@to", gear.port)
    osc("/fluid/new route b")
    for words in (("/a/to", port), ("/a/to", daemon.port), ("/b/to 127.0.0.1", port), ("/b/port", gear.port)):
        assert "could loop" in refusal(osc, *words).text
    assert osc("/a/to") + osc("/b/to") == [gear.port, "/wek/outputs", 0]


@pytest.mark.parametrize(
    "words", ["to 70000", "to /synth", "to 1.5", "from imu", "from /fluid/quit", "port -1"]
)
def test_bad_attributes_are_refused(osc, words):
    osc("/fluid/new route r")
    assert refusal(osc, f"/r/{words}").code == "badargs"


def test_a_named_host_needs_send_to(gear):
    reach = Reach(send_to={"gear": "127.0.0.1"})
    with closing(Outlet(Destination("gear", gear.port, "/synth"), reach)) as outlet:
        outlet.send([0.5])
    assert gear.hear() == ["/synth", 0.5]
    with pytest.raises(FluidError, match="--send-to gear"):
        numeric_host("gear", Reach())


def test_failures_are_one_warning_and_it_plays_once_the_model_is_there(daemon, osc, gear):
    osc("/fluid/new route r @from /imu @model scale @to", gear.port)
    osc("/fluid/new normalize scale")
    osc("/fluid/watch r 1")
    for _ in range(50):
        osc.send("/imu 4")
    assert osc("/r/status") == [50, 0, 0, 50]
    assert "scale is not fitted" in osc.event("/r/warning")[0]
    assert not osc.events
    make_models(osc)
    gear.send(daemon.port, "/imu", 4)
    assert gear.hear() == ["/wek/outputs", 0.5]


class Gate(Object):
    """A model that answers only when it is told to."""

    @message(Order.POINT)
    async def predictpoint(self, values: Point) -> Values:
        await wait_for(self.changed)
        return np.array(values)


def test_a_slow_model_skips_to_the_newest_point(gear, tmp_path):
    replies = []
    client = CallbackClient(replies.append)
    with Host(Roots.of([tmp_path], loopback=True), types={"gate": Gate, "route": Route}) as host:
        host.submit(Request(client, "fluid", "new", ["gate", "g"]))
        host.submit(Request(client, "fluid", "new", ["route", "r"], {"model": ["g"], "to": [gear.port]}))
        host.call(lambda loop: [loop.listeners["/wek/inputs"][0]([float(each)]) for each in range(100)])
        for expected in (0, 99):
            while not host.call(lambda loop: len(loop.directory.find("g").changed.waiters)):
                pass
            host.call(lambda loop: loop.directory.find("g").changed.fire())
            assert gear.hear() == ["/wek/outputs", expected]
        host.call(lambda loop: loop.submit(Request(client, "r", "status")))
    assert replies[-1].values == (100, 2, 98, 0)


def test_it_comes_back_from_the_state_folder_though_made_before_its_model(gear, tmp_path):
    port, flags = free_port(), ("--state", tmp_path / "state")
    with Daemon(tmp_path, *flags) as first:
        osc = first.client()
        osc("/fluid/new route r @model p @port", port, "@to", gear.port)
        osc("/fluid/new pipeline p @stages scale:inverse knn")
        make_models(osc)
        osc("/fluid/sync")
        first.process.kill()
    with Daemon(tmp_path, *flags):
        gear.send(port, "/wek/inputs", 0.9)
        assert gear.hear() == ["/wek/outputs", 2.0]
