"""Write the small sets that the example patches use: python generate.py [FOLDER]

All are synthetic, and their labels are those of the rule that made them.
"""

import json
import sys
from pathlib import Path

import numpy as np

# The means of loudness, brightness, noisiness and decay, each from 0 to 1.
ZONES = {
    "centre": (0.7, 0.25, 0.3, 0.55),
    "edge": (0.45, 0.5, 0.35, 0.75),
    "rim shot": (0.85, 0.75, 0.6, 0.45),
    "cross stick": (0.4, 0.65, 0.2, 0.15),
}
# Pad positions, each with a sound: pitch, cutoff, resonance, drive, attack and release, from 0 to 1.
PRESETS = {
    "bass": ((0.1, 0.1), (0.15, 0.2, 0.3, 0.6, 0.1, 0.3)),
    "pluck": ((0.9, 0.1), (0.55, 0.7, 0.6, 0.2, 0.1, 0.15)),
    "drone": ((0.1, 0.9), (0.25, 0.35, 0.8, 0.4, 0.9, 0.9)),
    "glass": ((0.9, 0.9), (0.9, 0.9, 0.2, 0.1, 0.5, 0.8)),
    "lead": ((0.5, 0.5), (0.6, 0.6, 0.5, 0.85, 0.2, 0.4)),
}


def hits(random):
    zones = list(ZONES) * 40
    return np.array([ZONES[zone] for zone in zones]) + random.normal(0, 0.05, (len(zones), 4)), zones


def spectra(random):
    """Sixteen harmonics under one formant. Only its place and width vary, so two numbers describe each row."""
    centre, width = random.uniform(2, 13, (120, 1)), random.uniform(2, 5, (120, 1))
    return np.exp(-0.5 * ((np.arange(16) - centre) / width) ** 2)


def write_set(path, ids, rows):
    """FluCoMa's format, with a line for each row."""
    lines = ",\n".join(
        f"  {json.dumps(str(id))}: {json.dumps(row)}" for id, row in zip(ids, rows, strict=True)
    )
    path.write_text(f'{{"cols": {len(rows[0])}, "data": {{\n{lines}\n}}}}\n', newline="\n")


def main(folder):
    # NumPy promises that this older generator's numbers never change.
    random = np.random.RandomState(1)
    values, zones = hits(random)
    lines = ["id,loudness,brightness,noisiness,decay,zone"]
    for id, (row, zone) in enumerate(zip(values.round(3).tolist(), zones, strict=True)):
        lines.append(",".join(map(str, [id, *row, zone])))
    (folder / "hits.csv").write_text("\n".join(lines) + "\n", newline="\n")
    write_set(folder / "pad.json", PRESETS, [position for position, _ in PRESETS.values()])
    write_set(folder / "synth.json", PRESETS, [sound for _, sound in PRESETS.values()])
    write_set(folder / "spectra.json", range(120), spectra(random).round(3).tolist())


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
