"""Things to do later."""

import heapq
from collections.abc import Callable
from itertools import count

# A selector raises if it is asked to wait for weeks.
_LONGEST_WAIT_SECONDS = 86_400.0


class Timers:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._deadlines: list[tuple[float, int]] = []
        self._actions: dict[int, Callable[[], None]] = {}
        self._tickets = count()

    def after(self, seconds: float, action: Callable[[], None]) -> int:
        """Returns a ticket for `cancel`."""
        ticket = next(self._tickets)
        self._actions[ticket] = action
        heapq.heappush(self._deadlines, (self._now() + seconds, ticket))
        return ticket

    def cancel(self, ticket: int) -> None:
        self._actions.pop(ticket, None)

    def seconds_to_next(self) -> float | None:
        while self._deadlines and self._deadlines[0][1] not in self._actions:
            heapq.heappop(self._deadlines)
        if not self._deadlines:
            return None
        return min(max(0.0, self._deadlines[0][0] - self._now()), _LONGEST_WAIT_SECONDS)

    def pop_due(self) -> list[Callable[[], None]]:
        due = []
        while self._deadlines and self.seconds_to_next() == 0:
            due.append(self._actions.pop(heapq.heappop(self._deadlines)[1]))
        return due
