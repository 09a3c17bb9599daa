"""Steer the FM synth with the timbre of a voice or an instrument. Each taught timbre stands for one sound.

    python timbre_steering.py          or          fluidml serve timbre_steering.py
    python timbre_steering.py --teach hum.wav hiss.wav --input singing.wav --output steered.wav

Live, wear headphones, or it will steer itself.
"""

import argparse
from threading import Semaphore

import numpy as np

from fluidhost import Patch

# pitch, ratio1, index1, ratio2, index2, feedback, speed, tremolo, cutoff, level
SOUNDS = (
    (0.2, 0.33, 0.2, 0.0, 0.0, 0.1, 0.2, 0.1, 0.5, 0.9),
    (0.8, 0.75, 0.6, 0.6, 0.4, 0.5, 0.7, 0.5, 1.0, 0.7),
    (0.5, 0.10, 0.8, 0.9, 0.2, 0.8, 0.5, 0.2, 0.7, 0.8),
)
FRAMES_TO_TEACH = 300

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--teach", nargs="+", help=f"up to {len(SOUNDS)} sound files, each of one timbre")
parser.add_argument("--input", help="the sound file that steers, in place of the microphone")
parser.add_argument("--output", help="with --input, the sound file to write")
options = parser.parse_args()
if bool(options.input) != bool(options.output):
    parser.error("--input and --output go together")
if len(options.teach or ()) > len(SOUNDS):
    parser.error(f"there are sounds for {len(SOUNDS)} timbres")

patch = Patch()
timbres, sounds = patch.new("dataset", "timbres"), patch.new("dataset", "sounds")
net = patch.new("mlpregressor", "steering", seed=1)
ears = patch.new("listener", "ears", per="frame", silence=-50, inputs=timbres, targets=sounds)
voice = patch.new("voice", "fm", smoothing=120)


def teach_live():
    recorded = Semaphore(0)
    ears.start()
    for timbre, sound in zip(("a hum", "a hiss", "an open ah"), SOUNDS, strict=True):
        input(f"Begin {timbre}, press Return, and hold it. ")
        ears.label = sound
        with ears.on("recorded", lambda _: recorded.release()):
            ears.record = True
            for _ in range(FRAMES_TO_TEACH):
                recorded.acquire()
        ears.record = False


if options.teach:
    for path, sound in zip(options.teach, SOUNDS, strict=False):
        ears.process(path, timbres, sounds, label=sound)
else:
    teach_live()
loss = net.autofit(timbres, sounds).result().loss
print(f"learnt {timbres.size()} frames, loss {loss:.2g}", flush=True)
ears.model = net

if options.input:
    results = []
    with ears.on("result", lambda *result: results.append(result)):
        ears.process(options.input, timestamps=True)
        patch.sync()
    if not results:
        parser.exit(1, f"{options.input} is silent\n")
    # Each result holds until the next, and the first from the start.
    score = np.array(results)
    score[:, 0] = np.diff([0, *score[1:, 0], score[-1, 0] + 0.05])
    print("wrote", voice.render(options.output, score))
else:
    # From here on no Python of this script is involved: the listener plays the voice.
    ears.voice = voice
    voice.start()
    ears.start()
    print("Move between the timbres. Ctrl-C ends it.", flush=True)
    patch.wait()
