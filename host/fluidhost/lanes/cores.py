"""Leaving one core for the scheduler."""

import os
import sys
from contextlib import suppress


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return max(1, (cores or 1) - 1)


def all_but_one(workers: int) -> frozenset[int]:
    """The cores that the lanes keep to, or none to leave that to the system. Only Linux is told.

    A worker and a child process can fill every core between them. A packet then waits for the next timer
    tick, about 4 ms, whatever their priority.
    """
    if sys.platform != "linux":
        return frozenset()
    cores = sorted(os.sched_getaffinity(0))
    if workers >= len(cores):
        return frozenset()
    # By process id, so that several daemons do not all crowd onto the same cores.
    return frozenset(cores) - {cores[os.getpid() % len(cores)]}


def keep_to(cores: frozenset[int], process_id: int = 0) -> None:
    """With no process id, this concerns the calling thread."""
    if cores and sys.platform == "linux":
        with suppress(OSError):
            os.sched_setaffinity(process_id, cores)
