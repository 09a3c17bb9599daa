"""MFCCs beside librosa, and the time from the end of an onset's window to its row.

python -m benchmarks.descriptors
"""

import time
from statistics import median

import librosa
import numpy as np
from threadpoolctl import threadpool_limits

from fluidml.descriptors import FFT, MFCC, Analysis, Analyzer

RATE = 44100
ROUNDS = 15
TARGET = 2


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare_mfcc(duration):
    """13 coefficients of 40 bands, window 1024, hop 512, from float32 sound in memory."""
    sound = np.random.default_rng(0).normal(0, 0.1, duration * RATE).astype(np.float32)
    analyzer = Analyzer(Analysis(per="frame", descriptors=(MFCC(),), fft=FFT(1024, 512)))

    def ours():
        parts = [analyzer.push(sound[start : start + 65_536]) for start in range(0, len(sound), 65_536)]
        return np.concatenate([rows.values for rows in (*parts, analyzer.finish())])

    def theirs():
        return librosa.feature.mfcc(
            y=sound, sr=RATE, n_mfcc=13, n_fft=1024, hop_length=512, center=False,
            n_mels=40, fmin=20, fmax=20000, htk=True, power=1,
        ).T  # fmt: skip

    assert ours().shape == theirs().shape
    times = [(seconds(ours), seconds(theirs)) for _ in range(ROUNDS)]
    return [median(column) for column in zip(*times, strict=True)]


def onset_delays(rate, hits=500, block=64):
    """How long each push that gave a row took. It follows a pause, as it does in a live stream."""
    random = np.random.default_rng(0)
    analyzer, delays = Analyzer(Analysis(), rate), []
    for _ in range(hits):
        hit = random.normal(0, 0.2, 8192) * np.exp(-np.arange(8192) / 400)
        for index, samples in enumerate(hit.reshape(-1, block)):
            if index * block < 2048:
                time.sleep(0.0002)
            start = time.perf_counter()
            if len(analyzer.push(samples).values):
                delays.append(time.perf_counter() - start)
    assert len(delays) == hits
    return np.percentile(delays, [50, 99])


def main():
    with threadpool_limits(1):
        print(f"MFCC, one thread, median of {ROUNDS} alternating runs (target: {TARGET} times as fast)")
        for duration in (1, 10, 60, 300):
            ours, theirs = compare_mfcc(duration)
            print(
                f"  {duration:3} s of sound: fluidml {ours * 1e3:7.2f} ms, "
                f"librosa {theirs * 1e3:7.2f} ms, ratio {theirs / ours:.2f}"
            )
        print("From the block that ends an onset's window to its row, default analysis")
        for rate in (RATE, 48000):
            middle, worst = onset_delays(rate) * 1e3
            print(f"  input at {rate} Hz: median {middle:.3f} ms, 99th percentile {worst:.3f} ms")


if __name__ == "__main__":
    main()
