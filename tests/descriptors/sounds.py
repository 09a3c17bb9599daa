"""Synthetic sounds, defined in continuous time where a test needs them at several rates."""

import numpy as np
import soundfile

RATE = 44100
KINDS = {"kick": (50, 400, 30), "snare": (180, 6000, 40), "hat": (5000, 15000, 70)}


def hit(kind, seed=0, rate=RATE, seconds=0.25):
    low, high, decay = KINDS[kind]
    random = np.random.default_rng(seed)
    t = np.arange(round(seconds * rate)) / rate
    partials = np.sin(2 * np.pi * random.uniform(low, high, (40, 1)) * t + random.uniform(0, 7, (40, 1))).sum(
        0
    )
    return 0.04 * partials * np.exp(-decay * t) * (1 - np.exp(-t * 4000))


def tone(hertz, harmonics=(1,), seconds=0.5, rate=RATE):
    t = np.arange(round(seconds * rate)) / rate
    return sum(0.3 / n * np.sin(2 * np.pi * n * hertz * t) for n in harmonics)


def save(path, sound, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound, rate, **options)
    return path


def rows_of(analyzer, sound, sizes=(1 << 30,)):
    """The values and positions of a whole stream, pushed in blocks of these sizes in turn."""
    parts, start = [], 0
    while start < len(sound):
        size = sizes[len(parts) % len(sizes)]
        parts.append(analyzer.push(sound[start : start + size]))
        start += size
    return [np.concatenate(each) for each in zip(*parts, analyzer.finish(), strict=True)]
