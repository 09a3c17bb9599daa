"""Small sets for the networks' tests, and an independent reading of their files."""

import json

import numpy as np

from fluidml.tables import LabelTable, PointTable

CENTRES = {"a": (0, 0), "b": (6, 0), "c": (0, 6)}


def put(host, name, values, ids=None):
    """Make or refill a set at once: a labelset if `values` are strings."""
    is_labels = isinstance(values[0], str)
    host("fluid/new", "labelset" if is_labels else "dataset", name)
    ids = list(map(str, range(len(values))) if ids is None else ids)
    table = LabelTable.of(ids, list(values)) if is_labels else PointTable.of(ids, np.array(values, float))
    host.scheduler.directory.find(name).content = table
    host.settle()


def blobs(rows=60, spread=0.5, seed=0):
    labels = [label for label in CENTRES for _ in range(rows // 3)]
    noise = np.random.default_rng(seed).normal(0, spread, (len(labels), 2))
    return np.array([CENTRES[label] for label in labels]) + noise, labels


def classifier(host, rows=None, labels=None):
    """`net`, `in` and `out`."""
    if rows is None:
        rows, labels = blobs()
    put(host, "in", rows)
    put(host, "out", labels)
    host("fluid/new mlpclassifier net @seed 1")
    return rows, labels


def regressor(host, inputs=None, targets=None):
    if inputs is None:
        inputs = np.random.default_rng(0).random((60, 3))
        targets = np.c_[np.sin(3 * inputs[:, 0]), inputs[:, 1] * inputs[:, 2]]
    put(host, "in", inputs)
    put(host, "out", targets)
    host("fluid/new mlpregressor net @seed 1")
    return inputs, targets


def weights(host, name="net"):
    content = host.content(name)
    return content and content.model.network.flat.tobytes()


def predicted(host, rows, *options):
    is_classifier = bool(host.content("net").classes)
    put(host, "asked", rows)
    host("fluid/new", "labelset" if is_classifier else "dataset", "answered")
    host("net/predict asked answered", *options)
    table = host.content("answered")
    host("fluid/free answered")
    return table.labels() if is_classifier else table.array()


def as_flucoma(path, rows, layers=slice(None)):
    """What FluCoMa computes from the file: float64 throughout, and the first of the largest outputs."""
    document = json.loads(path.read_text())
    values = np.asarray(rows, float)
    for layer in document.get("mlp", document)["layers"][layers]:
        sums = values @ np.array(layer["weights"]) + layer["biases"]
        with np.errstate(over="ignore"):
            values = [sums, 1 / (1 + np.exp(-sums)), np.maximum(sums, 0), np.tanh(sums)][layer["activation"]]
    if "mlp" not in document:
        return values
    return [document["labels"]["labels"][number] for number in values.argmax(axis=1)]
