"""Lay a corpus out on a square, and find the sound that is nearest to any place on it.

    python corpus_map.py          or          fluidml serve corpus_map.py

Inside the daemon, an XY pad can then send /map/knearest 0.3 0.8 and get the id of a sound back.
"""

from pathlib import Path

import numpy as np

from fluidhost import Patch

DATA = Path(__file__).resolve().parent.parent / "data"

patch = Patch()
corpus, places = patch.new("dataset", "corpus"), patch.new("dataset", "places")
corpus.read(DATA / "spectra.json")

flatten = patch.new("pca", "flatten", numdimensions=2)
square = patch.new("normalize", "square")
tree = patch.new("kdtree", "map")

kept = flatten.fittransform(corpus, places)
square.fittransform(places, places)
tree.fit(places)
print(f"{corpus.size()} sounds: 2 of {corpus.cols()} dimensions keep {kept:.0%} of the variance")

print("The nearest sound to each place:")
for y in np.linspace(1, 0, 5):
    print(*(f"{tree.knearest([x, y])[0]:>4}" for x in np.linspace(0, 1, 9)))

# A new sound has to take the same way onto the map. A pipeline does that in one request.
match = patch.new("pipeline", "match", stages=["flatten", "square", "map"])
(nearest,) = match.predictpoint(corpus.getpoint(42) * 0.99)
print(f"a slightly softer sound 42 is nearest to sound {nearest}")
