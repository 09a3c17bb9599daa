"""`fluidml train --plot`."""

import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

from fluidhost.cli import main

FLAGS = "-o model.json --hiddenlayers 8 --activation tanh --learnrate 0.1 --validation 0 --seed 1"
LABELS = [r"$\nonsense{$", "<b>$5 or $6</b>"]


@pytest.fixture
def train(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("hits.csv").write_text("id,x,zone\na,0.1,{0}\nb,0.2,{0}\nc,0.3,{0}\nd,0.9,{1}\n".format(*LABELS))
    Path("pad.csv").write_text("id,x\na,0.1\nb,0.2\nc,0.8\nd,0.9\n")
    Path("notes.csv").write_text("id,y\nd,0.1\nc,0.2\nb,0.8\na,0.9\n")
    return lambda words: (main(f"train {words} {FLAGS}".split()), *capsys.readouterr())


def test_the_confusion_matrix_keeps_labels_as_text(train):
    status, out, _ = train("hits.csv --label zone --plot run.svg")
    assert status == 0 and out.endswith("run.svg\n")
    texts = [each.text for each in ElementTree.parse("run.svg").iterfind(".//{*}text")]
    assert [texts.count(label) for label in LABELS] == [2, 2]
    assert "Accuracy 100.0% on the 4 examples given" in texts
    assert not any("mathdefault" in text for text in texts)


def test_a_regressor_gets_its_whole_curve_and_its_fit_paired_by_id(train, monkeypatch):
    figures, save = [], Figure.savefig
    monkeypatch.setattr(
        Figure, "savefig", lambda *given, **how: (figures.append(given[0]), save(*given, **how))
    )
    assert train("pad.csv notes.csv --plot run.PNG")[0] == 0
    assert Path("run.PNG").read_bytes().startswith(b"\x89PNG")
    loss, fit = figures[0].axes
    epochs = loss.lines[0].get_xdata()
    assert (loss.get_yscale(), epochs[0], epochs[-1]) == ("log", 1, 1000) and len(epochs) > 100
    targets, predicted = np.array(fit.collections[0].get_offsets()).T
    assert len(targets) == 4 and predicted == pytest.approx(targets, abs=0.05)


@pytest.mark.parametrize(
    ("name", "cause"), [("run.txt", ".png, .svg, .pdf"), ("missing/run.png", "is missing")]
)
def test_a_picture_that_cannot_be_written_is_refused_before_training(train, name, cause):
    status, _, err = train(f"hits.csv --label zone --plot {name}")
    assert status == 1 and cause in err and not Path("model.json").exists()


def test_without_matplotlib_it_says_so_before_training(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    status, _, err = train("hits.csv --label zone --plot run.png")
    assert status == 1 and "pip install matplotlib" in err and not Path("model.json").exists()
