"""`python -m tools.generate [--check] [NAME...]` brings the generated files up to date."""

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import distribution
from pathlib import Path
from typing import Protocol, cast

from fluidhost.registry import ENTRY_POINT_GROUP, Types, check_declaration

ROOT = Path(__file__).resolve().parents[2]
DISTRIBUTION = "fluidml-osc"


class Generator(Protocol):
    OWNED: tuple[str, ...]

    def files(self, types: Types) -> Mapping[str, str]: ...


def generator_names() -> list[str]:
    found = pkgutil.iter_modules([str(Path(__file__).parent)])
    return sorted(module.name for module in found if not module.name.startswith("_"))


def load_generator(name: str) -> Generator:
    return cast(Generator, importlib.import_module(f"tools.generate.{name}"))


def own_types() -> Types:
    """Leaves out installed plug-ins, and raises for a type that does not load, lest its files be removed."""
    loaded = [
        entry.load() for entry in distribution(DISTRIBUTION).entry_points.select(group=ENTRY_POINT_GROUP)
    ]
    for declared in loaded:
        check_declaration(declared)
    return {declared.type_name: declared for declared in sorted(loaded, key=lambda each: each.type_name)}


def stale_files(generator: Generator, types: Types, root: Path = ROOT) -> dict[str, str | None]:
    """The text that each missing or outdated file should have, and None for each leftover."""
    wanted = generator.files(types)
    stale: dict[str, str | None] = {
        path: text
        for path, text in wanted.items()
        if not (root / path).is_file() or (root / path).read_text(encoding="utf-8") != text
    }
    owned = {
        found.relative_to(root).as_posix()
        for pattern in generator.OWNED
        for found in root.glob(pattern)
        if found.is_file()
    }
    return stale | dict.fromkeys(sorted(owned - wanted.keys()))


def update(stale: Mapping[str, str | None], root: Path = ROOT) -> None:
    for path, text in stale.items():
        if text is None:
            (root / path).unlink()
        else:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text, encoding="utf-8", newline="\n")


def main(arguments: Sequence[str] | None = None, root: Path = ROOT) -> int:
    known = generator_names()
    parser = argparse.ArgumentParser(prog="python -m tools.generate", description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a file is stale")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)} (default: all)")
    options = parser.parse_args(arguments)
    if unknown := sorted(set(options.names) - set(known)):
        parser.error(f"no generator is called {', '.join(unknown)}; choose from {', '.join(known)}")

    types = own_types()
    stale: dict[str, str | None] = {}
    for name in options.names or known:
        stale |= stale_files(load_generator(name), types, root)
    if options.check:
        for path, text in stale.items():
            print("left over" if text is None else "stale", path)
        return int(bool(stale))
    update(stale, root)
    for path, text in stale.items():
        print("removed" if text is None else "wrote", path)
    return 0


if __name__ == "__main__":
    sys.exit(main())
