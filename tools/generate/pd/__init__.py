"""The Pure Data library: an abstraction and a help patch for each type, what they share, and the examples."""

from collections.abc import Mapping

from fluidhost.registry import Types
from tools.generate.pd import client, connection, objects, parts

OWNED = ("patches/pd/**/*.pd",)


def files(types: Types) -> Mapping[str, str]:
    patches = {
        "internal/fluidml.client": client.CLIENT,
        "internal/fluidml.connection": connection.CONNECTION,
        "internal/fluidml.count": parts.COUNT,
        "internal/fluidml.drip": parts.DRIP,
        "internal/fluidml.options": parts.OPTIONS,
        "internal/fluidml.rule": parts.RULE,
        "internal/fluidml.start": parts.START,
        "internal/fluidml.tail": parts.TAIL,
        "fluidml.daemon": connection.DAEMON,
    }
    for name, declared in types.items():
        patches[f"fluidml.{name}"] = objects.abstraction(declared)
    return {f"patches/pd/{name}.pd": canvas.file() for name, canvas in patches.items()}
