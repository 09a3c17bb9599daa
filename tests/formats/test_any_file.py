"""Whatever a file holds, reading it gives a sound set or a FluidError."""

import contextlib
import io
import json

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_strategies

from fluidml.errors import FluidError
from fluidml.formats import mlp, sets
from fluidml.formats.documents import read_document

many = settings(max_examples=150, deadline=None, suppress_health_check=list(HealthCheck))

names = st.sampled_from(
    ["cols", "rows", "data", "layers", "weights", "biases", "activation", "labels", "a", ""]
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.integers() | st.floats() | names,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=5),
    max_leaves=12,
)
layers = st.dictionaries(names, json_values, max_size=1).map(
    lambda change: {"layers": [{"rows": 1, "cols": 1, "activation": 0, "weights": 1, "biases": 1} | change]}
)
cells = st.sampled_from(
    [
        "",
        " ",
        "id",
        "label",
        "a",
        "b",
        "0",
        "1",
        "2",
        "007",
        "0.5",
        "1,5",
        "1.234",
        "nan",
        '"',
        "#",
        "# ",
        "\0",
    ]
)
tables = st.builds(
    lambda rows, delimiter: "\n".join(map(delimiter.join, rows)),
    st.lists(st.lists(cells, max_size=4), max_size=5),
    st.sampled_from(",;\t "),
)


@st.composite
def damaged(draw, files):
    data = draw(files)
    start = draw(st.integers(0, len(data)))
    return draw(
        st.sampled_from([data, data[:start], data[:start] + draw(st.binary(max_size=2)) + data[start + 1 :]])
    )


def saved(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def read_every_way(file, key):
    for read in (sets.read_points, sets.read_columns, sets.read_labels):
        with contextlib.suppress(FluidError):
            ids, content = read(file, key)
            assert len(set(ids)) == len(content) and all(ids)
            assert all(content) if read is sets.read_labels else np.isfinite(content).all()
    with contextlib.suppress(FluidError):
        assert sets.holds_labels(file, key) in (True, False)


@many
@given(
    data=damaged(
        (st.dictionaries(names, json_values) | layers).map(lambda value: json.dumps(value).encode())
    ),
    key=st.none() | names,
)
def test_any_json(file, data, key):
    read_every_way(file("a.json", data), key)
    for decode in (mlp.decode_layers, mlp.decode_classes):
        with contextlib.suppress(FluidError):
            assert isinstance(read_document(file("a.json"), key, decode, "model"), list)


@many
@given(text=tables, key=st.sampled_from([None, None, "a", "1", "2", "id", "1,2", ","]))
def test_any_table(file, text, key):
    read_every_way(file("a.csv", text), key)


@many
@given(
    data=damaged(
        numpy_strategies.arrays(
            numpy_strategies.scalar_dtypes()
            | st.sampled_from(["U2", "S2", [("id", "U1"), ("values", "f4")]]).map(np.dtype),
            numpy_strategies.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=2),
        ).map(saved)
    )
)
def test_any_npy(file, data):
    read_every_way(file("a.npy", data), None)
