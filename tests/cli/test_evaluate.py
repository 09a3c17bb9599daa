import json
from pathlib import Path

import numpy as np
import soundfile

from fluidhost import Patch


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def write_model(kind, inputs, targets):
    with Patch() as patch:
        model = patch.new(kind)
        model.fit(inputs, targets)
        model.write("model.json")


def test_a_classifiers_tables_keep_labels_as_text(fluidml):
    bold, escape = "[bold]:drum:", "\x1b[2Jrim"
    write_model("knnclassifier", [0, 1, 10], [bold, bold, escape])
    Path("test.csv").write_text(f"id,x,zone\na,0,{bold}\nb,1,{escape}\nc,9,{escape}\nd,10,{escape}\n")
    status, out, _ = fluidml("evaluate model test.csv --label zone --numneighbours 1")
    assert status == 0 and "\x1b" not in out
    assert {
        "accuracy 75.0% on 4 rows",
        r"\x1b[2Jrim 3 66.7%",
        "(1) [bold]:drum: 1 .",
        r"(2) \x1b[2Jrim 1 2",
        r"b \x1b[2Jrim [bold]:drum:",
    } <= set(lines_of(out))


def test_folds_predict_each_row_from_the_others(fluidml):
    write_model("knnregressor", [0, 1, 3], [0, 3, 9])
    Path("test.csv").write_text("id,x,y\na,0,0\nb,1,3\nc,3,9\n")
    assert fluidml("evaluate model test.csv --target y")[1].startswith("rmse 0 on 3 rows\n")
    lines = lines_of(fluidml("evaluate model test.csv --target y --folds 5 --numneighbours 1")[1])
    assert lines[0] == "rmse 4.243 on 3 rows, cross-validated in 3 folds"
    assert {"0 4.243 4 6 -0.2857", "c 6"} <= set(lines)


def test_a_networks_folds_are_trained_as_it_was(fluidml):
    fluidml("train hits.csv --label zone -o model --learnrate 0 --maxiter 1 --hiddenlayers 8 --seed 1")
    untrained = fluidml("evaluate model hits.csv --folds 2")[1]
    assert untrained.startswith("accuracy 50.0%")
    document = json.loads(Path("model.json").read_text())
    del document["fluidml"]
    Path("bare.json").write_text(json.dumps(document))
    _, out, err = fluidml("evaluate bare hits.csv --label zone --folds 2")
    assert out.startswith("accuracy 100.0%") and "autofit" in err


def test_a_folder_is_analyzed_as_the_models_own_sounds_were(fluidml):
    seconds = np.arange(8000) / 44100
    for folder, detune in (("taught", 1), ("fresh", 1.02)):
        for label, hertz in (("low", 200), ("high", 3000)):
            Path(folder, label).mkdir(parents=True)
            for take in range(2):
                tone = 0.5 * np.sin(2 * np.pi * (hertz * detune + 10 * take) * seconds)
                soundfile.write(f"{folder}/{label}/{take}.wav", tone, 44100)
    assert (
        fluidml("train taught -o model --per file --descriptors spectralshape --stats mean --seed 1")[0] == 0
    )
    assert fluidml("evaluate model fresh")[1].startswith("accuracy 100.0% on 4 rows")
