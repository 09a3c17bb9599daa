import signal
import sys

import psutil
import pytest

from fluidml.errors import FluidError
from tests.state.support import Faulty, Session, new_host, running
from tests.support.daemon import PATIENCE, Daemon


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """A host with an endless run, which must outlive every failure."""
    with running(tmp_path_factory.mktemp("busy") / "state", Faulty) as session:
        session.add_examples(10)
        session("fluid/new faulty faulty")
        session("fluid/new mlpregressor net")
        session.send("net/fit in out @maxiter 0")
        session.wait_for_event("progress")
        yield session


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        *((where, "a slip") for where in ("handler", "low", "training", "query", "child")),
        ("exit", "SystemExit"),
        ("death", "the child process ended"),
    ],
)
def test_a_failure_in_a_plugin_a_worker_or_a_child_fails_that_request_alone(busy, where, cause):
    failing, behind = busy.send("faulty/fail", where), busy.send("faulty/write faulty")
    with pytest.raises(FluidError, match=cause) as raised:
        busy.result(failing)
    assert raised.value.code == "internal"
    assert busy.result(behind)[0].endswith("faulty.json")
    busy.wait_for_event("progress")
    assert busy("net/status")[0] == "training"
    assert busy("fluid/sync") == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows words a crash differently")
def test_a_native_crash_in_a_child_leaves_a_trace_and_the_host_alive(tmp_path, capfd):
    with new_host(tmp_path, Faulty) as host:
        session = Session(host)
        session("fluid/new faulty faulty")
        with pytest.raises(FluidError, match="the child process ended"):
            session("faulty/fail crash")
        assert session("faulty/write faulty")
    trace = capfd.readouterr().err
    assert "Segmentation fault" in trace and "in _crash" in trace


@pytest.mark.skipif(sys.platform != "linux", reason="it turns off the core dump of another process")
def test_a_native_crash_of_the_daemon_leaves_a_trace_of_every_thread(tmp_path):
    with Daemon(tmp_path) as daemon:
        psutil.Process(daemon.process.pid).rlimit(psutil.RLIMIT_CORE, (0, 0))
        daemon.process.send_signal(signal.SIGSEGV)
        assert daemon.process.wait(PATIENCE) == -signal.SIGSEGV
        assert "Fatal Python error: Segmentation fault" in daemon.log()
        assert "in _pass" in daemon.log()
