"""The settings of one training run."""

from dataclasses import dataclass

from fluidml.nn.network import IDENTITY, RELU

__all__ = ["ADAM", "CONSTANT", "COSINE", "CROSS_ENTROPY", "SGD", "SQUARED", "Recipe"]

SGD, ADAM = range(2)
SQUARED, CROSS_ENTROPY = range(2)
CONSTANT, COSINE = range(2)


@dataclass(frozen=True, slots=True)
class Recipe:
    """Named as the objects' attributes. The defaults are those of FluCoMa's regressor.

    The first three fields say which model to make; a run takes its shape from the model it is given.
    """

    hiddenlayers: tuple[int, ...] = (3, 3)
    activation: int = RELU
    outputactivation: int = IDENTITY
    maxiter: int = 1000  # 0 is endless, and never stops early
    learnrate: float = 0.01
    momentum: float = 0.9  # Adam has its own
    batchsize: int = 50
    validation: float = 0.2
    seed: int = -1  # -1 is random
    targetloss: float = 0.0  # 0 is off
    optimizer: int = SGD
    loss: int = SQUARED
    weightdecay: float = 0.0
    noise: float = 0.0  # deviation, on the inputs after scaling
    patience: int = 10  # 0 never stops early
    autoscale: int = 0  # off, standard or soft
    smoothing: float = 0.0  # classifiers only
    schedule: int = CONSTANT
