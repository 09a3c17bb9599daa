"""`[fluidml.TYPE]`: the shared client, and a table of what is special about each of the type's messages."""

from tools.generate._declarations import summary
from tools.generate._rules import Declared, table
from tools.generate.pd.canvas import Canvas, circuit, escaped


def abstraction(declared: Declared) -> Canvas:
    canvas = circuit(
        f"{summary(declared)} This file is generated.",
        f"""
        [inlet] > client=[internal/fluidml.client $0-rules {declared.type_name}] > [outlet]
        client:1 > [outlet]
        rules=[text define -k $0-rules]
        """,
    )
    canvas.contents[canvas.names["rules"]] = "#A set " + "\n".join(
        escaped(f"{line};") for line in table(declared)
    )
    return canvas
