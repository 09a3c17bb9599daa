import filecmp
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from fluidhost.cli import train
from fluidhost.cli.terminal import Terminal
from fluidml.errors import FluidError

COMMAND = "train hits.csv --label zone --seed 1 --autofit --hiddenlayers 256 256 --maxiter 6000"
# Checkpoints come often, and the first one on disk holds the run still, so that it cannot end before the kill.
HELD_AT_FIRST_CHECKPOINT = """
import sys, threading
from fluidhost.cli import main
from fluidhost.state import keeper
keeper._CHECKPOINT_SECONDS = (0.01, 0.01)
keeper._GATHERING_SECONDS = 0.01
take, end, batches = keeper.Keeper._take_batch, keeper.Keeper._end_save, []
def take_batch(self):
    batches.append(take(self))
    return batches[-1]
def end_save(self, result):
    if any(run.checkpoint for record in batches[-1].values() for run in record.runs):
        print("saved", flush=True)
        threading.Event().wait()
    end(self, result)
keeper.Keeper._take_batch, keeper.Keeper._end_save = take_batch, end_save
main(sys.argv[1:])
"""


@contextmanager
def interrupted_once_training(monkeypatch):
    follow = Terminal.follow

    def follow_briefly(self, run, length, _):
        follow(self, run, length, lambda: run.progress is not None)

    with monkeypatch.context() as patched:
        patched.setattr(Terminal, "follow", follow_briefly)
        yield


def test_after_a_kill_and_a_ctrl_c_the_same_command_ends_bit_identical(fluidml, monkeypatch):
    command = f"{COMMAND} -o broken --checkpoint"
    words = [sys.executable, "-c", HELD_AT_FIRST_CHECKPOINT, *command.split()]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        line = process.stdout.readline()
        process.kill()
    assert line == "saved\n" and not Path("broken.json").exists()
    with interrupted_once_training(monkeypatch):
        status, out, err = fluidml(command)
    assert status == 130 and "Going on" in err and "(interrupted)" in out and Path("broken.json").exists()
    status, out, err = fluidml(command)
    assert status == 0 and "Going on" in err and "after 6,000 epochs" in out and "warning" not in err
    assert not Path("broken.json.checkpoint").exists()
    fluidml(f"{COMMAND} -o whole")
    assert filecmp.cmp("broken.json", "whole.json", shallow=False)


def test_other_data_or_flags_are_refused_and_the_checkpoint_stays(fluidml, monkeypatch):
    command = "train hits.csv --label zone -o model --maxiter 0 --checkpoint kept"
    with interrupted_once_training(monkeypatch):
        assert fluidml(command)[0] == 0
        before = {each: each.read_bytes() for each in Path("kept").iterdir()}
        status, _, err = fluidml(f"{command} --maxiter 9 --seed 2")
        assert status == 1 and "--maxiter (it was 0), --seed (it was not given)" in err
        Path("hits.csv").write_text(Path("hits.csv").read_text().replace("0.9", "0.7"))
        assert "differs in the inputs." in fluidml(command)[2]
        assert before == {each: each.read_bytes() for each in Path("kept").iterdir()}
        Path("kept/training.json").unlink()
        assert "a daemon's state" in fluidml(command)[2]


def test_a_finished_training_that_was_not_written_is_not_repeated(fluidml, monkeypatch):
    def fail(*_):
        raise FluidError("file", "the disk is full")

    command = "train hits.csv --label zone -o model --checkpoint ."
    with monkeypatch.context() as patched:
        patched.setattr(train, "_save", fail)
        assert fluidml(command)[0] == 1
    assert "ended already" in fluidml(command)[1]
    assert fluidml("evaluate model hits.csv")[1].startswith("accuracy 100.0%")
    assert {each.name for each in Path().iterdir()} == {"hits.csv", "pad.csv", "notes.json", "model.json"}
