"""The state folder: objects and runs that come back after a restart. docs/state.md describes it."""

from fluidhost.state.folder import StateFolder

__all__ = ["StateFolder"]
