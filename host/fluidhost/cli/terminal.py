"""What a command shows while it works. All of it goes to standard error, so that results can be piped."""

import signal
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.progress import Progress as Bar

from fluidhost.api.advice import FluidWarning
from fluidhost.api.patch import Patch
from fluidhost.api.runs import Progress, Run
from fluidhost.cli.words import printable
from fluidml.nn import warmup

_GLANCE_SECONDS = 0.05
_SECONDS_BETWEEN_LINES = 5.0


class Terminal:
    def __init__(self) -> None:
        # No markup: labels and file names may hold square brackets.
        self.console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)

    def say(self, text: str, style: str | None = None) -> None:
        self.console.print(printable(text), style=style)

    @contextmanager
    def patch(self) -> Iterator[Patch]:
        """A host in this process, whose warnings are shown as plain lines."""
        if not warmup.is_cached():
            self.say("Compiling for this processor. Later starts skip this.", "dim")
        with warnings.catch_warnings():
            warnings.simplefilter("always", FluidWarning)
            warnings.showwarning = self._show_warning
            with Patch() as patch:
                yield patch

    def follow(self, run: Run, epochs: int | None, is_interrupted: Callable[[], bool]) -> Any:
        """Show a run until it ends, or stop it once interrupted. Returns its result."""
        columns = [TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()]
        is_live = self.console.is_interactive
        bar = Bar(*columns, *[TimeRemainingColumn()] * bool(epochs), console=self.console, transient=True)
        task = bar.add_task("starting", total=epochs)
        next_line_at = 0.0
        if is_live:
            bar.start()
        try:
            while True:
                if is_interrupted():
                    run.stop()
                with suppress(TimeoutError):
                    return run.result(_GLANCE_SECONDS)
                if (progress := run.progress) is None:
                    continue
                bar.update(task, completed=progress.epoch, description=describe(progress, epochs))
                if not is_live and time.monotonic() >= next_line_at:
                    next_line_at = time.monotonic() + _SECONDS_BETWEEN_LINES
                    self.say(describe(progress, epochs))
        finally:
            if is_live:
                bar.stop()

    def _show_warning(self, message: Warning | str, *_: Any, **__: Any) -> None:
        self.say(f"warning: {message}", "yellow")


def describe(progress: Progress, epochs: int | None = None) -> str:
    """
    >>> describe(Progress(1200, 0.03125, 0.5), 5000)
    'epoch 1,200 of 5,000  loss 0.03125  validation 0.5000'
    """
    text = f"epoch {progress.epoch:,}{f' of {epochs:,}' if epochs else ''}  loss {progress.loss:#.4g}"
    return text if progress.validation_loss is None else f"{text}  validation {progress.validation_loss:#.4g}"


@contextmanager
def interruptions_noted() -> Iterator[Callable[[], bool]]:
    """Ctrl-C and SIGTERM raise nothing meanwhile, so they cannot fall between training and saving."""
    noted: list[int] = []
    endings = (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(ending, lambda number, _: noted.append(number)) for ending in endings]
    try:
        yield lambda: bool(noted)
    finally:
        for ending, handler in zip(endings, handlers, strict=True):
            signal.signal(ending, handler)
