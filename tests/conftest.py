import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def user_files():
    """Files that people made with FluCoMa, which are not ours to ship."""
    folder = os.environ.get("FLUIDML_USER_FILES")
    if not folder:
        pytest.skip("FLUIDML_USER_FILES does not name a folder of FluCoMa users' files")
    return Path(folder).resolve()
