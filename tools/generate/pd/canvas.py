"""Pd's file format, and a notation for boxes and wires that can be read in a diff.

Each line of wiring is a chain such as `[inlet] > step=[t b f]:1 > 1:sum`. `[...]` is an object and `{...}` a
message box; `name=` names a box for other lines; `:1` after a box picks its outlet and `1:` before it its inlet.
"""

import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

CHARACTER = 7
LINE = 16
"""Pixels, at font size 12."""

_LINK = re.compile(r"(?:(\d+):)?(?:(\w+)=)?(\[[^\]]*\]|\{[^}]*\}|\w+)(?::(\d+))?(?: > |$)")


def escaped(text: str) -> str:
    return " ".join(re.sub(r"([,;])", r" \\\1 ", text).replace("$", r"\$").split())


def height_of(text: str, width: int) -> int:
    """Of a comment or box that is `width` characters wide. Pd starts a new line after a semicolon."""
    return LINE * sum(len(textwrap.wrap(part, width, break_on_hyphens=False)) for part in text.split(";"))


@dataclass(eq=False)
class Box:
    kind: str
    text: str
    x: int = 0
    y: int = 0
    width: int = 0
    inside: "Canvas | None" = None

    def records(self) -> list[str]:
        line = f"#X {self.kind} {self.x} {self.y} {escaped(self.text)}".rstrip()
        if self.inside:
            return [*self.inside.records(self.text.removeprefix("pd ")), line]
        return [line + (f", f {self.width}" if self.width else "")]


@dataclass
class Canvas:
    width: int = 600
    height: int = 400
    boxes: list[Box] = field(default_factory=list)
    names: dict[str, Box] = field(default_factory=dict)
    wires: list[tuple[Box, int, Box, int]] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    contents: dict[Box, str] = field(default_factory=dict)
    """The record that follows a box, such as the lines of a [text define -k]."""
    closing: list[str] = field(default_factory=list)

    def add(self, kind: str, text: str, x: int = 0, y: int = 0, name: str = "", width: int = 0) -> Box:
        box = Box(kind, text, x, y, width)
        self.boxes.append(box)
        if name:
            if name in self.names:
                raise ValueError(f"two boxes are called {name}")
            self.names[name] = box
        return box

    def put(self, x: int, y: int, written: str, width: int = 0) -> Box:
        """Place one box, written as in a chain."""
        link = _LINK.fullmatch(written)
        if link is None:
            raise ValueError(f"cannot read the box {written}")
        return self.add("obj" if link[3][0] == "[" else "msg", link[3][1:-1], x, y, link[2] or "", width)

    def comment(self, x: int, y: int, text: str, width: int = 60) -> int:
        """Returns the y below it."""
        # Pd would break the line at a semicolon, and read "1." as a number and drop its full stop.
        text = re.sub(r"; (?=[a-z])", " - ", text.replace("`", "")).replace(";", ".")
        text = re.sub(r"^(\d+)\.(?= )", r"\1)", text)
        text = re.sub(r"(?<= )(-?\d+)\.(?= )", r"\1 .", text)
        self.add("text", text, x, y, width=width)
        return y + height_of(text, width)

    def subpatch(self, x: int, y: int, title: str, inside: "Canvas", name: str = "") -> Box:
        box = self.add("restore", f"pd {title}", x, y, name)
        box.inside = inside
        return box

    def connect(self, source: Box, sink: Box, outlet: int = 0, inlet: int = 0) -> None:
        self.wires.append((source, outlet, sink, inlet))

    def wire(self, wiring: str) -> None:
        chains = [_links(line.strip()) for line in wiring.splitlines() if line.strip()]
        made = {
            link: self.put(0, 0, link[0].removesuffix(" > "))
            for chain in chains
            for link in chain
            if not link[3].isidentifier()
        }
        for chain in chains:
            for before, after in pairwise(chain):
                source, sink = (made.get(link) or self.names[link[3]] for link in (before, after))
                self.connect(source, sink, int(before[4] or 0), int(after[1] or 0))

    def show_on_parent(self, x: int, y: int, width: int, height: int, *, with_name: bool = False) -> None:
        self.width = max(self.width, x + width + 20)
        self.closing.append(f"#X coords 0 0 {width} {height} {width} {height} {2 - with_name} {x} {y}")

    def arrange(self, top: int) -> None:
        """Put the boxes that have no place yet in rows, each below those that feed it."""
        loose = [box for box in self.boxes if (box.x, box.y) == (0, 0)]
        depths = dict.fromkeys(loose, 0)

        def descend(box: Box, above: tuple[Box, ...]) -> None:
            for source, _, sink, _ in self.wires:
                if source is box and sink in depths and sink not in above and depths[sink] <= depths[box]:
                    depths[sink] = depths[box] + 1
                    descend(sink, (*above, sink))

        for box in loose:
            descend(box, (box,))
        # Pd numbers inlets and outlets from left to right, so each kind shares a row.
        last = max(depths.values(), default=0)
        depths |= {box: last for box in loose if box.text.startswith("outlet")}
        ends: defaultdict[int, int] = defaultdict(lambda: 20)
        for box in sorted(loose, key=depths.__getitem__):
            feeders = [source.x for source, _, sink, _ in self.wires if sink is box and source.x]
            box.x = max(ends[depths[box]], min(feeders, default=0))
            box.y = top + 40 * depths[box]
            ends[depths[box]] = box.x + CHARACTER * min(len(box.text), 60) + 30
        self.width = max([self.width, *ends.values()])
        self.height = min(max(self.height, top + 40 * last + 60), 700)

    def records(self, title: str = "") -> list[str]:
        lines = [f"#N canvas 40 40 {self.width} {self.height} {f'{escaped(title)} 0' if title else 12}"]
        lines += [f"#X declare {each}" for each in self.declarations]
        for box in self.boxes:
            lines += box.records()
            lines += [self.contents[box]] if box in self.contents else []
        number = {box: index for index, box in enumerate(self.boxes)}
        lines += [
            f"#X connect {number[a]} {outlet} {number[b]} {inlet}" for a, outlet, b, inlet in self.wires
        ]
        return lines + self.closing

    def file(self) -> str:
        return "".join(f"{record};\n" for record in self.records())


def _links(chain: str) -> list[re.Match[str]]:
    links = list(_LINK.finditer(chain))
    if "".join(link[0] for link in links) != chain:
        raise ValueError(f"cannot read the chain {chain}")
    return links


def circuit(about: str, wiring: str, **sections: Canvas) -> Canvas:
    """A patch that lays itself out, with a subpatch for each section."""
    canvas = Canvas()
    y = canvas.comment(20, 10, about, 76) + 14
    for title, section in sections.items():
        canvas.subpatch(20, y, title, section)
        y += 28
    canvas.wire(wiring)
    canvas.arrange(y)
    return canvas
