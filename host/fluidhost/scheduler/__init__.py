"""The one owner of all object state. It has no thread or socket of its own, so a test can step it."""

from fluidhost.scheduler.core import Scheduler

__all__ = ["Scheduler"]
