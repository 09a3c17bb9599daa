import pytest

from fluidml.formats.files import Roots


@pytest.fixture
def file(tmp_path):
    """Makes a UserFile in a scratch root, with the content if one is given."""
    roots = Roots.of([tmp_path], loopback=True)

    def make(name, content=None):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return roots.locate(name)

    return make
