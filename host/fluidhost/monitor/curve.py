"""A model's losses over all its fits, in bounded memory."""

import math
from array import array
from itertools import count

MOST_POINTS = 768
_RECENT_POINTS = 256
_WIDTH = 3
_editions = count(1)


class Curve:
    """Points of epoch, loss and validation loss (or NaN). Epochs count on from one fit to the next.

    >>> curve = Curve()
    >>> curve.add(10, 0.5, 0.6)
    >>> curve.begin_fit()
    >>> curve.add(10, 0.25, 0.4)
    >>> curve.values.tolist()
    [10.0, 0.5, 0.6, 20.0, 0.25, 0.4]
    """

    def __init__(self) -> None:
        self.values = array("d")
        self.edition = next(_editions)
        """Within one edition, points are only ever appended."""
        self.epoch = 0.0
        """Of the latest point, counted within its fit."""
        self._earlier_epochs = 0.0

    def begin_fit(self) -> None:
        self._earlier_epochs += self.epoch
        self.epoch = 0.0

    def add(self, epoch: float, loss: float, validation_loss: float | None = None) -> None:
        if epoch <= self.epoch:
            return
        self.epoch = epoch
        validation_loss = math.nan if validation_loss is None else validation_loss
        self.values.extend((self._earlier_epochs + epoch, loss, validation_loss))
        if len(self.values) > MOST_POINTS * _WIDTH:
            self._thin()

    def _thin(self) -> None:
        """Space the older points evenly, and leave the recent ones as they are."""
        values, split = self.values, len(self.values) - _RECENT_POINTS * _WIDTH
        epochs = values[:split:_WIDTH]
        # Cells of a power of two nest, so a point that survives now is not displaced by the next thinning.
        cell = 2 ** math.ceil(math.log2(epochs[-1] / _RECENT_POINTS))
        kept, next_epoch = array("d"), 0.0
        for position, epoch in enumerate(epochs):
            if epoch >= next_epoch:
                kept += values[position * _WIDTH : (position + 1) * _WIDTH]
                next_epoch = (epoch // cell + 1) * cell
        self.values = kept + values[split:]
        self.edition = next(_editions)
