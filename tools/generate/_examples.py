"""The data and the networks of the three examples, which Pd and Max share."""

PARAMETERS = (
    *("pitch", "ratio 1", "depth 1", "ratio 2", "depth 2"),
    *("noise", "cutoff", "resonance", "pulse rate", "pulse depth"),
)
PITCHES = {"low": 48, "middle": 60, "high": 76}
SOUNDS = {
    (0.1, 0.1): (0.2, 0.15, 0.3, 0.1, 0.1, 0.1, 0.4, 0.2, 0.2, 0.2),
    (0.9, 0.1): (0.35, 0.45, 0.8, 0.3, 0.2, 0.1, 0.7, 0.7, 0.7, 0.9),
    (0.1, 0.9): (0.85, 0.7, 0.3, 0.6, 0.5, 0.2, 0.8, 0.2, 0.4, 0.4),
    (0.9, 0.9): (0.6, 0.3, 0.6, 0.9, 0.8, 0.9, 0.6, 0.9, 0.9, 0.7),
}
ZONES = {
    "low": ((0.15, 0.2), (0.5, 0.1), (0.85, 0.2)),
    "middle": ((0.1, 0.6), (0.25, 0.9)),
    "high": ((0.9, 0.6), (0.75, 0.9)),
}
MELODY = (0.1, 0.3, 0.5, 0.8, 0.7, 0.4, 0.2, 0.35, 0.6, 0.9, 0.75, 0.5, 0.55, 0.3, 0.15, 0.1)
MAPPER = (
    "-hiddenlayers 8 -activation tanh -outputactivation sigmoid -learnrate 0.3 -maxiter 3000 -validation 0"
)
CLASSIFIER = "-hiddenlayers 8 -activation tanh -learnrate 0.1 -maxiter 2000 -validation 0"
LEARNER = "-hiddenlayers 16 16 -activation tanh -learnrate 0.02 -batchsize 2 -maxiter 10 -validation 0"


def words(values: tuple[float, ...]) -> str:
    return " ".join(f"{value:g}" for value in values)
