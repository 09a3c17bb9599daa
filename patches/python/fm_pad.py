"""Play an FM synth from an XY pad, while the network between them goes on learning.

    python fm_pad.py          or          fluidml serve fm_pad.py
    python fm_pad.py --input gestures.wav --output performance.wav

The pad sends OSC to port 8000:

    /pad x y    play that place; x and y go from 0 to 1
    /dice       try a random sound
    /keep       put the sound that is playing at the pad's last place

With --input, a sound file moves the pad: its brightness is x and its loudness is y.
"""

import argparse
from threading import Event, Thread

import numpy as np
from pythonosc.dispatcher import Dispatcher
from pythonosc.osc_server import BlockingOSCUDPServer

from fluidhost import Patch

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("--port", type=int, default=8000, help="where the pad sends to; 0 picks a free port")
parser.add_argument("--bind", default="127.0.0.1", help="0.0.0.0 lets in a pad on another machine")
parser.add_argument("--input", help="a sound file that moves the pad; the script ends with it")
parser.add_argument("--output", default="off", help="a new sound file to play into, in place of the speakers")
options = parser.parse_args()

patch = Patch()
places, sounds = patch.new("dataset", "places"), patch.new("dataset", "sounds")
net = patch.new(
    "mlpregressor", "mapping", hiddenlayers=[16], activation="tanh", outputactivation="sigmoid", seed=1
)
voice = patch.new("voice", "fm", model=net, file=options.output)
dice = np.random.default_rng(1)
place = [0.5, 0.5]


def random_sound():
    # The last parameter is the level.
    return [*dice.uniform(0.05, 0.8, 9), 0.9]


def move(x, y):
    voice.play([x, y])
    place[:] = x, y


# A button sends 1 when it is pressed and 0 when it is let go.
def roll(_address, pressed=1):
    if pressed:
        voice.set(random_sound())


def keep(_address, pressed=1):
    if pressed:
        places.append(place, with_=sounds, target=list(voice.parameters().values()))
        print(f"kept {places.size()} sounds", flush=True)


if not places.size():
    for corner in ([0, 0], [0, 1], [1, 0], [1, 1]):
        places.append(corner, with_=sounds, target=random_sound())
recipe = {"validation": 0, "learnrate": 0.05, "batchsize": 1}
net.fit(places, sounds, maxiter=1, **recipe).result()  # So that there is something to play at once.
move(*place)
voice.start()
# Endless, and it takes up each sound that is kept. The voice follows the weights, even under a still finger.
net.fit(places, sounds, maxiter=0, follow=True, **recipe)

pad = Dispatcher()
pad.map("/pad", lambda _, x, y: move(x, y))
pad.map("/dice", roll)
pad.map("/keep", keep)
server = BlockingOSCUDPServer((options.bind, options.port), pad)
Thread(target=server.serve_forever, daemon=True).start()
print(f"send /pad x y to port {server.server_address[1]}", flush=True)

if options.input:
    ears = patch.new(
        "listener",
        "gestures",
        file=options.input,
        per="frame",
        descriptors=["loudness", "spectralshape"],
        loudnessselect="loudness",
        shapeselect="centroid",
        shapeunit="midi",
    )
    ended = Event()
    ears.on("point", lambda loudness, centroid: move((centroid - 48) / 72, 1 + loudness / 60))
    ears.on("state", lambda state: ended.set() if state in ("stopped", "failed") else None)
    ears.start()
    ended.wait()
    voice.stop()
    net.stop()
    if ears.status().state == "failed":
        parser.exit(1)
else:
    patch.wait()
