"""How long a large data set takes to write and read in each format, beside Python's json module."""

import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from fluidml.formats.files import Roots
from fluidml.formats.sets import Points, read_points, write_points


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def write_plainly(path: Path, points: Points) -> None:
    rows = dict(zip(points.ids, points.values.tolist(), strict=True))
    path.write_text(json.dumps({"cols": points.values.shape[1], "data": rows}, indent=2))


def read_plainly(path: Path) -> object:
    return np.array(list(json.loads(path.read_bytes())["data"].values()))


def report(name: str, path: Path, write: Callable[[], object], read: Callable[[], object]) -> None:
    writing, reading = seconds(write), seconds(read)
    print(f"  {name:12} {path.stat().st_size / 1e6:3.0f} MB   write {writing:.2f} s   read {reading:.2f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for shape in ((19_000, 104), (600_000, 2)):
            print(f"{shape[0]:,} rows of {shape[1]} values")
            points = Points(
                [str(row) for row in range(shape[0])], np.random.default_rng(0).normal(size=shape)
            )
            for suffix in (".json", ".csv", ".npy"):
                path = Path(folder, "set" + suffix)
                file = Roots.anywhere().locate(str(path))
                report(suffix, path, partial(write_points, file, None, points), partial(read_points, file))
            path = Path(folder, "plain.json")
            report("json module", path, partial(write_plainly, path, points), partial(read_plainly, path))


if __name__ == "__main__":
    main()
