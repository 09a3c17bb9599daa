"""What sclang does when the daemon is late, slow, dead, restarted or behind a lossy network."""

import socket
from contextlib import contextmanager
from threading import Thread

from tests.support.daemon import Daemon
from tests.support.supercollider import Sclang, free_port

ENDLESS_FIT = r"""
~points.addPoint(\a, [0]).addPoint(\b, [1]);
~net.on(\progress, { ~trains = true }).fit(~points, ~points, attributes: (maxIter: 0));
~until.({ ~trains == true });
"""


@contextmanager
def relay(daemon_port, drops):
    """Passes packets between one client and the daemon, except those for which `drops` is true."""
    daemon = ("127.0.0.1", daemon_port)

    def forward():
        client = None
        while True:
            packet, sender = udp.recvfrom(65536)
            if not packet:
                return
            client = client if sender == daemon else sender
            if not drops(packet):
                udp.sendto(packet, client if sender == daemon else daemon)

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        thread = Thread(target=forward)
        thread.start()
        try:
            yield udp.getsockname()[1]
        finally:
            udp.sendto(b"", udp.getsockname())
            thread.join()


def test_objects_follow_a_daemon_that_starts_late_dies_and_restarts(tmp_path):
    port = free_port()
    with Sclang(tmp_path, port) as sc:
        code, text = sc(
            r"""
            Fluidml.default.timeout = 1;
            ~declared = 0;
            ~points = FluidmlDataSet();
            ~net = FluidmlMLPRegressor(\net, [5], validation: 0).on(\declared, { ~declared = ~declared + 1 });
            ~net.learnRate = 0.03;
            ~failure.({ ~points.size.await })
            """,
            errors=True,
        )
        assert code == "timeout" and text.endswith(f"fluidml serve --port {port}")
        assert sc.posted.count(text) == 1

        with Daemon(tmp_path, port=port) as late:
            sc(
                "Fluidml.default.timeout = 60; ~until.({ ~declared == 1 });" + ENDLESS_FIT + "nil",
                errors=True,
            )
            assert late.client()("/net/hiddenlayers") == [5]
            late.process.kill()
        with Daemon(tmp_path, port=port) as restarted:
            assert sc("~until.({ ~declared == 2 }); ~failure.({ ~net.await })[0]", errors=True) == "lost"
            assert round(restarted.client()("/net/learnrate")[0], 6) == 0.03
            assert sc("~points.size.await") == 0
            sc("~trains = false;" + ENDLESS_FIT + "nil")
            restarted.process.kill()
        assert sc("Fluidml.default.timeout = 1; ~failure.({ ~net.await })[0]", errors=True) == "timeout"


def test_only_what_is_really_lost_fails_and_quitting_frees_temporary_objects(tmp_path, daemon, osc):
    with relay(daemon.port, lambda packet: b"unlucky" in packet) as port, Sclang(tmp_path, port) as sc:
        sc(r"~points = FluidmlDataSet(); ~net = FluidmlMLPRegressor(\net, validation: 0).sync; nil")
        # Neither a fit that outlasts the time-out, nor an interpreter that is busy for as long, is a failure.
        reason, lost = sc(
            ENDLESS_FIT
            + r"""
            Fluidml.default.timeout = 1.5;
            ~net.on(\stopped, { |loss, epochs, reason| ~reason = reason });
            ~since = Main.elapsedTime;
            while { Main.elapsedTime - ~since < 2 } {};
            2.wait;
            ~lost = ~failure.({ ~points.addPoint(\unlucky, [1]).await })[0];
            ~net.stop.sync;
            [~reason, ~lost]
            """
        )
        assert (reason, lost) == ("stopped", "lost")
        assert len(osc("/fluid/list")[2::2]) == 2
        sc.type("0.exit")
        sc.process.wait()
    assert osc("/fluid/list")[2::2] == ["net"]
