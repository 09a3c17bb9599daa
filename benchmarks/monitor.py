"""The latency targets with the monitor open in headless Chromium: `python -m benchmarks.monitor`.

The browser first runs on any core. Then, on Linux, it keeps off the scheduler's, as a page on a tablet would.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import latency
from benchmarks.figures import heading
from benchmarks.training import workers_cores
from fluidhost.lanes.cores import keep_to
from tests.support.browser import CHROMIUM, chromium, monitor_url
from tests.support.daemon import Daemon, OscClient


def show_page(url: str, cores: frozenset[int]) -> None:
    """In a process of its own, so that it shares no GIL with the clock. Each line of input names objects to show."""
    keep_to(cores)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1180, "height": 820})
        page.goto(url)
        page.locator("#stats dd").first.wait_for()
        print(flush=True)
        for name in sys.stdin:
            page.locator("#objects").get_by_text(name.strip(), exact=True).click()
            print(flush=True)


def measure(rounds: int, *, keeps_off: bool) -> None:
    where = "off the scheduler's core" if keeps_off else "on any core"
    heading(f"Latency of predictpoint, with the monitor open in a browser {where}")
    if CHROMIUM is None:
        print("  skipped: chromium is not on the PATH")
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        latency.process("-m", "benchmarks.stock_server") as server,
        OscClient(int(server.stdout.readline())) as stock,
        Daemon(Path(folder), "--monitor", "0") as daemon,
        _viewer(monitor_url(daemon), workers_cores(daemon) if keeps_off else frozenset()) as show,
    ):
        osc = daemon.client()
        latency.load_snare_model(osc, daemon.root)
        # The page shows what is busiest in each part: the model that trains, and the set that is read.
        for kind, name in (("mlpregressor", "model0"), ("dataset", "big")):
            osc("/fluid/new", kind, name)
            show(name)
        latency.idle_and_training(daemon, stock, rounds)
        latency.large_files(daemon)
        latency.busy_machine(daemon, stock, rounds)
        latency.pausing(daemon)


@contextmanager
def _viewer(url: str, cores: frozenset[int]) -> Iterator[Callable[[str], None]]:
    command = [
        sys.executable,
        "-c",
        f"from benchmarks.monitor import show_page; show_page({url!r}, {cores!r})",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as viewer:

        def show(name: str) -> None:
            print(name, file=viewer.stdin, flush=True)
            assert viewer.stdout.readline(), "the browser has ended"

        assert viewer.stdout.readline(), "the browser did not start"
        yield show


if __name__ == "__main__":
    measure(9, keeps_off=False)
    if sys.platform == "linux":
        measure(9, keeps_off=True)
