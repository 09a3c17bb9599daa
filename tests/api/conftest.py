import pytest

from fluidhost import Patch


@pytest.fixture(scope="module")
def hosted():
    with Patch() as patch:
        yield patch


@pytest.fixture(params=["hosted", "connected"])
def patch(request):
    """Each test runs on both kinds of Patch, as they must behave alike."""
    if request.param == "connected":
        with Patch.connect(port=request.getfixturevalue("daemon").port, timeout=60) as connected:
            yield connected
        return
    shared = request.getfixturevalue("hosted")
    yield shared
    for name in shared:
        shared.free(name)


@pytest.fixture
def examples(patch):
    points = [[0.1, 0.2], [0.2, 0.1], [0.9, 0.8], [0.8, 0.9]]
    hits = patch.new("dataset", "hits").from_arrays(points)
    return hits, patch.new("labelset", "zones").from_arrays(["rim tip", "rim tip", 60, 60])


@pytest.fixture
def net(patch):
    return patch.new(
        "mlpclassifier", "net", hiddenlayers=8, activation="tanh", learnrate=0.1, validation=0, seed=1
    )
