"""A million `addpoint` at 20,000 a second, while runs take snapshots: `python -m benchmarks.recording`."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice
from pathlib import Path

from benchmarks.figures import alternating, heading, show
from tests.support.daemon import Daemon, OscClient, packet

RATE = 20_000
BURST = 20
FITS = 20
# Few enough for the smallest usual socket buffer.
IN_FLIGHT = 200


def points(name: str) -> Iterator[bytes]:
    template = packet(f"/{name}/addpoint", "0000000", *[0.5] * 13)
    return (template.replace(b"0000000", b"%07d" % row) for row in count())


def record(daemon: Daemon, packets: Iterator[bytes], rows: int) -> None:
    control, recorder = daemon.client(), daemon.client()
    control("/fluid/new mlpregressor net @hiddenlayers 4 @maxiter 1 @progressrate 0")
    recorder.socket.setblocking(False)
    fits, began = [], time.perf_counter()
    for first in range(0, rows, BURST):
        time.sleep(max(0, began + first / RATE - time.perf_counter()))
        for each in islice(packets, BURST):
            recorder.send_packet(each)
        with suppress(BlockingIOError):
            while recorder.socket.recv(256):
                pass
        if first % (rows // FITS) == BURST:
            fits.append(control.request("/net/fit xs xs"))
    ended = time.perf_counter()
    (size,) = control("/xs/size")
    note = f"sent at {rows / (ended - began):,.0f} a second; {time.perf_counter() - ended:.2f} s behind at the end"
    show(f"points lost of {rows:,}", rows - size, most=0, note=note)
    control("/fluid/sync")
    show(
        f"fits that were done, of {FITS}",
        sum(control.answers.get(fit, [""])[-1] == "done" for fit in fits),
        least=FITS,
    )


def microseconds_a_point(osc: OscClient, packets: Iterator[bytes], rows: int = 4000) -> float:
    """As fast as they are answered."""
    prepared = list(islice(packets, rows))
    began = time.perf_counter()
    for position in range(rows + IN_FLIGHT):
        if position < rows:
            osc.send_packet(prepared[position])
        if position >= IN_FLIGHT:
            assert b"/addpoint\0" in osc.socket.recv(256)
    return (time.perf_counter() - began) / rows * 1e6


def main(rows: int = 1_000_000) -> None:
    heading("Recording")
    with tempfile.TemporaryDirectory() as folder, Daemon(Path(folder)) as daemon:
        osc, large, small = daemon.client(), points("xs"), points("ys")
        osc("/fluid/new dataset xs")
        osc("/fluid/new dataset ys")
        record(daemon, large, rows)
        full, empty = alternating(9, *(partial(microseconds_a_point, osc, each) for each in (large, small)))
    note = f"{full:.0f} against {empty:.0f} µs"
    show("cost of a point, in that set against a new one", full / empty, "times", most=1.25, note=note)


if __name__ == "__main__":
    main()
