import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "patches" / "python" / "teach_while_playing.py"


def test_the_example_knows_each_sound_once_it_has_been_shown(tmp_path):
    ran = subprocess.run([sys.executable, SCRIPT], cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert ran.stdout.splitlines() == [
        "after showing kick: kick -> kick, snare -> unknown, cymbal -> unknown",
        "after showing snare: kick -> kick, snare -> snare, cymbal -> unknown",
        "after showing cymbal: kick -> kick, snare -> snare, cymbal -> cymbal",
    ]
