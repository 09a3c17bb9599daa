import json
from pathlib import Path

import pytest

from fluidhost.cli import main


@pytest.fixture
def fluidml(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder of small files, and gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    Path("hits.csv").write_text("id,x,y,zone\na,0.1,0.2,=rim\nb,0.2,0.1,=rim\nc,0.9,0.8,60\nd,0.8,0.9,60\n")
    Path("pad.csv").write_text("id,x,y\na,0.1,0.2\nb,0.2,0.1\nc,0.9,0.8\nd,0.8,0.9\n")
    Path("notes.json").write_text(json.dumps({"cols": 1, "data": {"d": [1], "c": [1], "b": [0], "a": [0]}}))
    return lambda words: (main(words.split()), *capsys.readouterr())
