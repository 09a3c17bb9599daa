"""A million `addpoint` at 20,000 a second, while runs take snapshots: `python -m benchmarks.recording`."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.figures import heading, show
from tests.support.daemon import Daemon, OscClient, packet

RATE = 20_000
BURST = 20
TEMPLATE = packet("/xs/addpoint", "0000000", *[0.5] * 13)


def thread_seconds(daemon: Daemon) -> dict[int, float]:
    return {
        each.id: each.user_time + each.system_time for each in psutil.Process(daemon.process.pid).threads()
    }


def scheduler_thread(daemon: Daemon) -> int:
    """The one that works while nothing but pings arrive."""
    osc, before = daemon.client(), thread_seconds(daemon)
    for _ in range(5000):
        osc("/fluid/ping")
    after = thread_seconds(daemon)
    return max(before, key=lambda thread: after[thread] - before[thread])


def replies_waiting(osc: OscClient) -> int:
    count = 0
    with suppress(BlockingIOError):
        while True:
            count += osc.socket.recv(256).startswith(b"/xs/addpoint")
    return count


def main(rows: int = 1_000_000) -> None:
    heading("Recording")
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder)) as daemon:
        control, recorder = daemon.client(), daemon.client()
        control("/fluid/new dataset xs")
        control("/fluid/new mlpregressor net @hiddenlayers 4 @maxiter 1 @progressrate 0")
        thread = scheduler_thread(daemon)
        recorder.socket.setblocking(False)
        marks, fits, answered, began = [thread_seconds(daemon)[thread]], [], 0, time.perf_counter()
        for first in range(0, rows, BURST):
            time.sleep(max(0, began + first / RATE - time.perf_counter()))
            for row in range(first, first + BURST):
                recorder.send_packet(TEMPLATE.replace(b"0000000", b"%07d" % row))
            answered += replies_waiting(recorder)
            if (first + BURST) % (rows // 10) == 0:
                marks.append(thread_seconds(daemon)[thread])
            if first % (rows // 20) == BURST:
                fits.append(control.request("/net/fit xs xs"))
        rate = rows / (time.perf_counter() - began)
        (size,) = control("/xs/size")
        answered += replies_waiting(recorder)
        for fit in fits:
            control.result(fit)
    show(
        f"points lost of {rows:,}",
        rows - size,
        most=0,
        note=f"sent at {rate:,.0f} a second; {answered:,} replies heard",
    )
    first_tenth, last_tenth = ((marks[end] - marks[end - 1]) / (rows / 10) * 1e6 for end in (1, 10))
    note = f"{last_tenth:.1f} against {first_tenth:.1f} µs of the scheduler"
    show("cost of a point, last tenth against first", last_tenth / first_tenth, "times", most=1.25, note=note)


if __name__ == "__main__":
    main()
