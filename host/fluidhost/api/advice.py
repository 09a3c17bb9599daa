"""An object's warnings as Python warnings, issued on a caller's thread and never on the scheduler."""

import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from types import FrameType

from fluidhost.requests import Reply

_OUR_MODULES = ("fluidhost.api.", "contextlib")


class FluidWarning(UserWarning):
    """Advice about a request that went ahead, or the failure of a run that nobody was waiting for."""


class Advice:
    def __init__(self) -> None:
        self._due: SimpleQueue[Callable[[], str | None]] = SimpleQueue()

    def hear(self, event: Reply) -> None:
        if event.name == "warning":
            self.add(lambda: " ".join(map(str, event.values)))

    def add(self, text: Callable[[], str | None]) -> None:
        """`text` is called when its time comes, and gives None if there is no longer anything to say."""
        self._due.put(text)

    def issue(self) -> None:
        while not self._due.empty():
            with suppress(Empty):
                if text := self._due.get_nowait()():
                    warnings.warn(text, FluidWarning, stacklevel=_level_of_caller())


def _level_of_caller() -> int:
    frame: FrameType | None = sys._getframe(1)
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(_OUR_MODULES):
        frame, level = frame.f_back, level + 1
    return level
