"""Where the objects run: the scheduler and its lanes, OSC, the Python API and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fluidhost.api.advice import FluidWarning
    from fluidhost.api.callbacks import Subscription
    from fluidhost.api.objects import Handle
    from fluidhost.api.patch import Patch
    from fluidhost.api.runs import Progress, Run
    from fluidml.errors import FluidError
    from fluidml.learn.evaluation import Evaluation

__all__ = ["Evaluation", "FluidError", "FluidWarning", "Handle", "Patch", "Progress", "Run", "Subscription"]

# Imported on first use, because `fluidml send` must not wait for NumPy.
_MODULES = {
    "Evaluation": "fluidml.learn.evaluation",
    "FluidError": "fluidml.errors",
    "FluidWarning": "fluidhost.api.advice",
    "Handle": "fluidhost.api.objects",
    "Patch": "fluidhost.api.patch",
    "Progress": "fluidhost.api.runs",
    "Run": "fluidhost.api.runs",
    "Subscription": "fluidhost.api.callbacks",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
