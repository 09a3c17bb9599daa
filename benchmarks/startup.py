"""Start-up, size and rest: `python -m benchmarks.startup`."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

from benchmarks.figures import alternating, heading, show
from tests.support.daemon import Daemon

IDLE_SECONDS = 10


def time_start(root: Path, environment: dict[str, str]) -> float:
    began = time.perf_counter()
    with Daemon(root, env=environment):
        return time.perf_counter() - began


def time_command(environment: dict[str, str], *arguments: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL, env=environment)
    return time.perf_counter() - began


def main(rounds: int = 7) -> None:
    heading("Start-up and size")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        # An installed package has its bytecode, whatever this shell says.
        environment = os.environ | {"NUMBA_CACHE_DIR": str(root / "cache"), "PYTHONDONTWRITEBYTECODE": ""}
        show("first start, compiling", time_start(root, environment), "s", most=20)
        command = partial(time_command, environment)
        ours, numba = alternating(
            rounds, partial(time_start, root, environment), partial(command, "-c", "import numba")
        )
        show("start with a warm cache", ours, "s", most=1.5, note=f"importing Numba alone {numba:.2f}")
        with Daemon(root, env=environment) as daemon:
            send, usage, python = alternating(
                rounds,
                partial(command, "-m", "fluidhost", "send", "--port", str(daemon.port), "/fluid/ping"),
                partial(command, "-m", "fluidhost", "--help"),
                partial(command, "-c", "pass"),
            )
            show("fluidml send", send, "s", most=0.2, note=f"Python alone {python:.3f}")
            show("fluidml --help", usage, "s", most=0.2)
            family = [parent := psutil.Process(daemon.process.pid), *parent.children()]
            resident = [each.memory_info().rss / 1e6 for each in family]
            show(
                "resident, with its child process",
                sum(resident),
                "MB",
                most=250,
                note=f"alone {resident[0]:.0f}",
            )
            before = sum(sum(each.cpu_times()[:2]) for each in family)
            time.sleep(IDLE_SECONDS)
            used = sum(sum(each.cpu_times()[:2]) for each in family) - before
            show(f"processor time in {IDLE_SECONDS} idle seconds", used, "s", most=0)


if __name__ == "__main__":
    main()
