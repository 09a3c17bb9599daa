"""The monitor: a web page that shows what a host holds and is learning."""

from fluidhost.monitor.server import Monitor

__all__ = ["Monitor"]
