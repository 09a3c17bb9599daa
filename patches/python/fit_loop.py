"""FluCoMa's loop of short fits, with a pause toggle that any thread may flip at any moment.

    python fit_loop.py          or          fluidml serve fit_loop.py

Inside the daemon, `/net/pause 1` and `/net/pause 0` from a patcher work the same toggle.
"""

import threading
import time
from pathlib import Path

from fluidhost import Patch

HITS = Path(__file__).resolve().parent.parent / "data" / "hits.csv"
FITS = 20

patch = Patch()
hits, zones = patch.new("dataset", "hits"), patch.new("labelset", "zones")
hits.read(HITS, "zone")  # every column but that one
zones.read(HITS, "zone")
net = patch.new("mlpclassifier", "net", hiddenlayers=[16], activation="tanh", learnrate=0.05, seed=1)
under_way = threading.Event()


def fit_loop():
    for number in range(1, FITS + 1):
        loss = net.fit(hits, zones, maxiter=1000, validation=0).result().loss
        print(f"fit {number}: loss {loss:.5f}")
        under_way.set()


loop = threading.Thread(target=fit_loop, daemon=True)
loop.start()
under_way.wait()

net.pause(True)  # It holds the loop, whether it falls within a fit or between two.
print("paused; a loud, bright hit is:", net.predictpoint([0.85, 0.75, 0.6, 0.45]))
time.sleep(0.3)
print("still", net.status().state)
net.pause(False)

loop.join()
predicted, labels = net.predict(hits), zones.to_arrays().labels
print(f"{sum(map(str.__eq__, predicted, labels))} of {len(labels)} hits right")
