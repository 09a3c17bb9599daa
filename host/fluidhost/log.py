"""The scheduler's way to the log. A terminal or a full pipe can block, so another thread does the writing."""

import logging
import time
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread
from traceback import TracebackException

logger = logging.getLogger("fluidml")
logger.addHandler(logging.NullHandler())

_LINES_A_SECOND = 10
_BURST = 50
_MOST_UNWRITTEN = 1000


class Log:
    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._entries: SimpleQueue[tuple[int, str, TracebackException | None] | None] = SimpleQueue()
        self._allowance = dict.fromkeys((logging.INFO, logging.WARNING, logging.ERROR), float(_BURST))
        self._last_entry = now()
        self._left_out = 0
        self._writer = Thread(target=_write, args=(self._entries,), name="fluidml-log", daemon=True)
        self._writer.start()

    def info(self, text: str) -> None:
        if self._has_room(logging.INFO):
            self._entries.put((logging.INFO, text, None))

    def warning(self, text: str) -> None:
        if self._has_room(logging.WARNING):
            self._entries.put((logging.WARNING, text, None))

    def crash(self, where: str, error: BaseException) -> None:
        if self._has_room(logging.ERROR):
            trace = TracebackException.from_exception(error, lookup_lines=False)
            self._entries.put((logging.ERROR, f"unexpected error {where}", trace))

    def close(self) -> None:
        self._report_left_out()
        self._entries.put(None)
        self._writer.join(timeout=1)

    def _has_room(self, level: int) -> bool:
        now = self._now()
        earned, self._last_entry = (now - self._last_entry) * _LINES_A_SECOND, now
        self._allowance = {each: min(left + earned, _BURST) for each, left in self._allowance.items()}
        if self._allowance[level] < 1 or self._entries.qsize() > _MOST_UNWRITTEN:
            self._left_out += 1
            return False
        self._allowance[level] -= 1
        self._report_left_out()
        return True

    def _report_left_out(self) -> None:
        if self._left_out:
            self._entries.put((logging.WARNING, f"({self._left_out:,} lines left out)", None))
            self._left_out = 0


def _write(entries: "SimpleQueue[tuple[int, str, TracebackException | None] | None]") -> None:
    while entry := entries.get():
        level, text, trace = entry
        # Senders choose part of the text, and a terminal would obey control characters in it.
        text = "".join(each if each.isprintable() else repr(each)[1:-1] for each in text[:2000])
        logger.log(level, "%s", text if trace is None else f"{text}\n{''.join(trace.format()).rstrip()}")
