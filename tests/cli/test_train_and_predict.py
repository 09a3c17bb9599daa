import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fluidhost.cli import main

FLAGS = "--hiddenlayers 8 --activation tanh --learnrate 0.1 --validation 0 --seed 1"


@pytest.fixture
def fluidml(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("hits.csv").write_text("id,x,y,zone\na,0.1,0.2,=rim\nb,0.2,0.1,=rim\nc,0.9,0.8,60\nd,0.8,0.9,60\n")
    Path("pad.csv").write_text("id,x,y\na,0.1,0.2\nb,0.2,0.1\nc,0.9,0.8\nd,0.8,0.9\n")
    Path("notes.json").write_text(json.dumps({"cols": 1, "data": {"d": [1], "c": [1], "b": [0], "a": [0]}}))
    return lambda words: (main(words.split()), *capsys.readouterr())


def test_a_label_column_trains_a_classifier_whose_csv_is_formula_safe(fluidml):
    status, out, err = fluidml(f"train hits.csv --label zone -o model {FLAGS}")
    assert status == 0 and "after 1,000 epochs" in out and "\x1b" not in err
    assert fluidml("predict model.json hits.csv --label zone")[:2] == (
        0,
        "id,label\na,'=rim\nb,'=rim\nc,60\nd,60\n",
    )


def test_numbers_train_a_regressor_paired_by_id_unless_they_are_classes(fluidml):
    assert "--classify" in fluidml(f"train pad.csv notes.json -o model.json {FLAGS}")[2]
    assert fluidml("predict model.json pad.csv -o out.npy")[:2] == (0, "")
    np.testing.assert_allclose(np.load("out.npy")["values"].ravel(), [0, 0, 1, 1], atol=0.05)
    assert fluidml("predict model.json pad.csv --tapout 1")[1].splitlines()[0].endswith(",value7")
    fluidml(f"train pad.csv notes.json -o model.json --classify {FLAGS}")
    assert fluidml("predict model.json pad.csv")[1] == "id,label\na,0\nb,0\nc,1\nd,1\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train pad.csv notes.json -o absent/model.json", "create the folder"),
        ("train pad.csv notes.json -o notes.json", "would be lost"),
        ("train pad.csv notes.json -o model.csv", "must end in .json"),
        ("train pad.csv notes.json -o .", "is a folder"),
        ("train hits.csv -o model", "--label"),
        ("train hits.csv --label zone -o model --outputactivation tanh", "does not apply"),
        ("train hits.csv --label zone -o model --activation soft", "no choice"),
        ("predict notes.json pad.csv", "looks like a saved dataset"),
    ],
)
def test_mistakes_are_found_before_any_training(fluidml, words, cause):
    status, out, err = fluidml(words)
    assert (status, out) == (1, "") and cause in err and "Training" not in err


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_saves_what_was_learnt(fluidml):
    words = f"-m fluidhost train hits.csv --label zone -o model {FLAGS} --maxiter 2000000000".split()
    with subprocess.Popen(
        [sys.executable, *words], stderr=subprocess.PIPE, text=True, process_group=0
    ) as process:
        next(line for line in process.stderr if line.startswith("epoch"))
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert fluidml("predict model pad.csv")[1].endswith("c,60\nd,60\n")
