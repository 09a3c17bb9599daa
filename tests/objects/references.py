"""FluCoMa's results, and shorthands for comparing ours with them."""

import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parents[1] / "reference"


def reference(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def make(host, kind, name, params=None):
    host(
        "fluid/new",
        kind,
        name,
        *(word for key, value in (params or {}).items() for word in (f"@{key.lower()}", value)),
    )


def dump(host, name):
    return json.loads(host(f"{name}/dump")[0])


def load(host, name, document):
    host(f"{name}/load", json.dumps(document).encode())


def fill(host, name, content, kind="dataset"):
    """From a document, or from rows, whose ids are then their numbers."""
    if not isinstance(content, dict):
        rows = [np.atleast_1d(row).tolist() for row in content]
        content = {"cols": len(rows[0]) if rows else 0, "data": dict(enumerate(rows))}
    make(host, kind, name)
    load(host, name, content)


def rows(host, name):
    return host.content(name).array()


def assert_same(ours, theirs, tolerance=1e-9):
    """Documents with the same keys, and numbers within the tolerance."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_same(ours[key], theirs[key], tolerance)
    elif np.asarray(theirs).dtype.kind == "U":
        assert ours == theirs
    else:
        assert np.shape(ours) == np.shape(theirs)
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)
