"""The cost of a point query, and the longest hold on the GIL during whole-set work.

python -m benchmarks.objects [ROWS]
"""

import gc
import sys
import time
from threading import Event

import numpy as np

from fluidhost.host import Host
from fluidhost.requests import CallbackClient, Request
from fluidml.formats.files import Roots
from fluidml.tables import LabelTable, PointTable

COLS = 4
WORK = [
    ("normalize", "fittransform x out", "transformpoint"),
    ("standardize", "fittransform x out", "transformpoint"),
    ("robustscale", "fittransform x out", "transformpoint"),
    ("pca", "fittransform x out", "transformpoint"),
    ("kdtree", "fit x", "knearest"),
    ("knnclassifier", "fit x y", "predictpoint"),
    ("knnregressor", "fit x x", "predictpoint"),
    ("kmeans", "fitpredict x named", "predictpoint"),
    ("pipeline", "predict x out", "predictpoint"),
]


def ask(host, name, *words, **options):
    """Wait for the answer. Returns the longest gap that this thread saw meanwhile, in seconds."""
    answered, replies, longest = Event(), [], 0.0
    client = CallbackClient(lambda reply: reply.final and (replies.append(reply), answered.set()))
    host.submit(Request(client, name, words[0], words[1:], options))
    while not answered.is_set():
        # In this process's processor time. That is an upper bound, as this thread may just have had no core.
        began = time.process_time()
        time.sleep(0.0002)
        longest = max(longest, time.process_time() - began)
    assert replies[0].name != "error", replies[0]
    return longest


def point_seconds(loop, name, message, points):
    replies = []
    client = CallbackClient(lambda reply: replies.append(reply.name))
    began = time.thread_time()
    for point in points:
        loop.submit(Request(client, name, message, point))
    spent = time.thread_time() - began
    assert replies == [message] * len(points)
    return spent / len(points)


def main(rows):
    sys.setswitchinterval(1e-4)
    random = np.random.default_rng(0)
    points = PointTable.of(map(str, range(rows)), random.random((rows, COLS)))
    labels = LabelTable.like(points, ["a", "b"] * (rows // 2))
    queries = random.random((2000, COLS)).tolist()
    with Host(Roots.anywhere()) as host:
        for kind, name in (("dataset", "x"), ("dataset", "out"), ("labelset", "y"), ("labelset", "named")):
            ask(host, "fluid", "new", kind, name)
        host.call(lambda loop: setattr(loop.directory.find("x"), "content", points))
        host.call(lambda loop: setattr(loop.directory.find("y"), "content", labels))
        # As the daemon does.
        gc.freeze()
        for kind, work, query in WORK:
            options = {"stages": ["normalize", "standardize", "pca"]} if kind == "pipeline" else {}
            ask(host, "fluid", "new", kind, kind, **options)
            gap = min(ask(host, kind, *work.split()) for _ in range(2))
            each = host.call(lambda loop, kind=kind, query=query: point_seconds(loop, kind, query, queries))
            print(f"{kind:14} {query:15} {each * 1e6:5.0f} µs   longest gap in {work}: {gap * 1e3:.1f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) // 2 * 2 if len(sys.argv) > 1 else 1_000_000)
