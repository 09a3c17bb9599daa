"""`[fluidml.TYPE]`, the link that the boxes share, and the rules that their script follows."""

import json

from fluidhost.registry import Types
from tools.generate._rules import table
from tools.generate.max.patcher import Patcher, circuit

HOST, PORT, REPLY_PORT = "127.0.0.1", 7770, 7779


def rules(types: Types) -> str:
    lines = []
    for name, declared in types.items():
        found: dict[str, dict[str, list[int | str]]] = {}
        for message, rule, *values in map(str.split, table(declared)):
            if rule != "option":
                kept = found.setdefault(message, {}).setdefault(rule, [])
                kept += [int(each) if each.isdecimal() else each for each in values if rule != "attribute"]
        lines.append(f'    "{name}": {json.dumps(found)}')
    return (
        "// Generated from the types' declarations by: python -m tools.generate max\n"
        f'var FLUIDML_HOST = "{HOST}", FLUIDML_PORT = {PORT}, FLUIDML_REPLY_PORT = {REPLY_PORT};\n'
        "var FLUIDML_RULES = {\n" + ",\n".join(lines) + "\n};\n"
    )


def abstraction(type_name: str, about: str) -> Patcher:
    # [prepend] would take a message that starts with "set" for itself.
    patcher = circuit(
        f"{about} This file is generated.",
        f"""
        20 0 in=<inlet>
        20 40 setting=[route set]
        20 80 set=[prepend request set]
        170 80 other=[prepend request]
        300 40 own=[r #0-fluidml]
        410 40 all=[r fluidml.boxes]
        550 40 load=[loadbang]
        550 80 start={{start}}
        640 40 free=[freebang]
        20 130 680 script=[js fluidml.box.js #0-fluidml {type_name}]
        20 180 replies=<outlet>
        110 180 events=<outlet>
        180 180 arguments=[patcherargs]
        180 220 positional=[prepend positional]
        250 250 attribute=[prepend attribute]
        380 180 conform=[conformpath max absolute]
        380 220 conformed=[prepend conformed]
        580 180 parting=[udpsend {HOST} {PORT}]
        """,
        """
        in > setting > set > script > replies
        setting:1 > other > script:1 > events
        own > script:2 > arguments > positional > script
        arguments:1 > attribute > script
        all > script:3 > conform > conformed > script
        load > start > script
        free > script:4 > parting
        """,
    )
    for name, comment in {"in": "Messages", "replies": "Replies", "events": "Events and errors"}.items():
        patcher.names[name]["comment"] = comment
    return patcher


def link() -> Patcher:
    return circuit(
        "The connection that all fluidml boxes share. One of them makes it. The script adds [udpreceive].",
        f"""
        20 70 requests=[r fluidml.link]
        220 70 replies=[deferlow]
        320 70 free=[freebang]
        20 120 script=[js fluidml.link.js]
        20 160 socket=[udpsend {HOST} {PORT}]
        """,
        "requests > script > socket\nreplies > script\nfree > script",
    )
