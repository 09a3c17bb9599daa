import time

from tests.support.daemon import PATIENCE, Daemon

SCRIPT = """
from fluidhost import Patch

with Patch() as patch:
    patch.new("dataset", "hits").addpoint("a", [1, 2])
Patch().new("mlpregressor", "net").on("state", lambda state: print(__name__, state))
raise ValueError("a slip")
"""


def test_a_scripts_objects_and_callbacks_outlive_it_and_its_exception_is_logged(tmp_path):
    (tmp_path / "patch.py").write_text(SCRIPT)
    with Daemon(tmp_path, tmp_path / "patch.py") as daemon:
        deadline = time.monotonic() + PATIENCE
        osc = daemon.client()
        while "ValueError: a slip" not in daemon.log():
            assert time.monotonic() < deadline, daemon.log()
            osc("/fluid/ping")
        assert osc("/hits/getpoint a") == ["a", 1, 2]
        osc("/net/pause")
        assert daemon.process.stdout.readline() == "__main__ paused\n"
