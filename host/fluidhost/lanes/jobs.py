"""What crosses between the scheduler and a lane."""

import time
from collections.abc import Callable, Mapping
from threading import Event
from typing import Any, NamedTuple, Protocol

from fluidml.plugin.handoff import Lane, Owned

Caller = Callable[[Callable[..., Any], tuple[Any, ...], Mapping[str, Any]], Any]


class Outcome(NamedTuple):
    ticket: int
    lane: Lane
    result: Any
    error: BaseException | None
    owned: tuple[Owned[Any], ...]


def call_here(function: Callable[..., Any], args: tuple[Any, ...], keywords: Mapping[str, Any]) -> Any:
    return function(*args, **keywords)


class Encore(NamedTuple):
    """When a job may be performed again without going back to the scheduler."""

    while_: Callable[[Any], bool]
    recalled: Event
    """A message from the scheduler, which alone sets it."""
    seconds: float


class Job(NamedTuple):
    """It names its request only by a ticket, so a lane cannot reach the scheduler's state."""

    ticket: int
    lane: Lane
    function: Callable[..., Any]
    args: tuple[Any, ...]
    keywords: Mapping[str, Any]
    owned: tuple[Owned[Any], ...]
    encore: Encore | None = None

    def perform_repeatedly(self, is_alone: Callable[[], bool]) -> Outcome:
        encore, began = self.encore, time.perf_counter()
        outcome = self.perform()
        while (
            encore is not None
            and outcome.error is None
            and not encore.recalled.is_set()
            and is_alone()
            and time.perf_counter() - began < encore.seconds
            and encore.while_(outcome.result)
        ):
            outcome = self.perform()
        return outcome

    def perform(self, caller: Caller = call_here) -> Outcome:
        for each in self.owned:
            each.acquire()
        try:
            return Outcome(
                self.ticket, self.lane, caller(self.function, self.args, self.keywords), None, self.owned
            )
        except BaseException as error:
            return Outcome(self.ticket, self.lane, None, error, self.owned)
        finally:
            for each in self.owned:
                each.release()


class Lanes(Protocol):
    workers: int

    def submit(self, job: Job) -> None:
        """Never blocks. The job's outcome goes to `Waits.finish`, on the scheduler."""
