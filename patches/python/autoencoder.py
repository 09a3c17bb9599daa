"""Squeeze spectra of 16 harmonics through 2 numbers, then play those numbers to make new spectra.

    python autoencoder.py          or          fluidml serve autoencoder.py

Taps choose where a prediction enters and leaves the network. Layer 0 is the input, and here 2 is the narrow one.
"""

from pathlib import Path

import numpy as np

from fluidhost import Patch

DATA = Path(__file__).resolve().parent.parent / "data"
NARROW_LAYER = 2


def drawn(spectrum):
    return "".join(" .:-=+*#"[level] for level in np.clip(spectrum * 8, 0, 7).astype(int))


patch = Patch()
spectra, latent = patch.new("dataset", "spectra"), patch.new("dataset", "latent")
spectra.read(DATA / "spectra.json")

net = patch.new("mlpregressor", "autoencoder", hiddenlayers=[12, 2, 12], activation="tanh", seed=1)
run = net.fit(spectra, spectra, maxiter=5000, learnrate=0.01, batchsize=10, validation=0)
run.on_progress(lambda progress: print(f"epoch {progress.epoch}: loss {progress.loss:.4f}"))
run.result()

net.predict(spectra, latent, tapout=NARROW_LAYER)  # the encoder
codes = latent.to_arrays().values

print("A walk between two spectra, through the decoder:")
for code in np.linspace(codes[codes[:, 0].argmin()], codes[codes[:, 0].argmax()], 7):
    print(f"{code[0]:5.2f} {code[1]:5.2f}  |{drawn(net.predictpoint(code, tapin=NARROW_LAYER))}|")

error = net.predict(latent, tapin=NARROW_LAYER) - spectra.to_arrays().values
print(f"mean error through {latent.cols()} numbers: {np.abs(error).mean():.4f}")
