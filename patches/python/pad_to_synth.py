"""Map an XY pad to six synth parameters, from five sounds placed on it.

    python pad_to_synth.py          or          fluidml serve pad_to_synth.py

Inside the daemon the mapping stays, so a patcher can go on to send `/mapping/predictpoint 0.3 0.8`.
"""

from pathlib import Path

import numpy as np

from fluidhost import Patch

DATA = Path(__file__).resolve().parent.parent / "data"
PARAMETERS = ("pitch", "cutoff", "reso", "drive", "attack", "release")

patch = Patch()
pad, synth = patch.new("dataset", "pad"), patch.new("dataset", "synth")
pad.read(DATA / "pad.json")
synth.read(DATA / "synth.json")

# A sigmoid output keeps every parameter between 0 and 1, wherever the finger goes.
mapping = patch.new(
    "mlpregressor", "mapping", hiddenlayers=[12], activation="tanh", outputactivation="sigmoid", seed=1
)
loss, epochs, _ = mapping.fit(
    pad, synth, learnrate=0.1, batchsize=1, validation=0, maxiter=50_000, targetloss=1e-5
).result()
print(f"loss {loss:.2g} after {epochs} epochs")

print("A slide from bass to glass:")
print("   x    y", *(f"{name:>7}" for name in PARAMETERS))
for position in np.linspace(pad.getpoint("bass"), pad.getpoint("glass"), 5):
    print(
        *(f"{value:.2f}" for value in position),
        *(f"{value:7.2f}" for value in mapping.predictpoint(position)),
    )

worst = np.abs(mapping.predict(pad) - synth.to_arrays().values).max()
print(f"largest error on the five sounds: {worst:.4f}")
