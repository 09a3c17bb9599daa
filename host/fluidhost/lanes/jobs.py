"""What crosses between the scheduler and a lane."""

from collections.abc import Callable, Mapping
from threading import Event
from time import perf_counter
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


class Leave(NamedTuple):
    """How long a job may go on without going back to the scheduler."""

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
    leave: Leave | None = None

    def extended_while(self, is_alone: Callable[[], bool]) -> "Job":
        if self.leave is None:
            return self
        is_recalled, deadline = self.leave.recalled.is_set, perf_counter() + self.leave.seconds

        def go_on() -> bool:
            return not is_recalled() and is_alone() and perf_counter() < deadline

        return self._replace(keywords={**self.keywords, "go_on": go_on})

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
