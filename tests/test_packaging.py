"""The package works as users install it: in a new environment, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
UV = [sys.executable, "-m", "uv"]
pytestmark = pytest.mark.slow


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def repository(tmp_path):
    """What a commit of the working tree would hold."""
    if not shutil.which("git") or not (CHECKOUT / ".git").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this needs git and a git checkout")
    folder = tmp_path / "repository"
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=CHECKOUT).split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Snapshot"]):
        run(*git, *words, cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_the_demo_runs_once_installed(source, repository, tmp_path):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(*UV, "build", "--wheel", "--python", sys.executable, "-o", tmp_path / "dist", cwd=repository)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    environment, elsewhere = tmp_path / "environment", tmp_path / "elsewhere"
    elsewhere.mkdir()
    run(*UV, "venv", "--python", sys.executable, environment, cwd=elsewhere)
    run(*UV, "pip", "install", "--python", environment, requirement, cwd=elsewhere)
    repository.rename(tmp_path / "gone")
    programs = environment / ("Scripts" if os.name == "nt" else "bin")

    place = run(programs / "python", "-c", "import fluidhost; print(fluidhost.__file__)", cwd=elsewhere)
    assert Path(place.strip()).is_relative_to(environment)
    assert "Result: " in run(programs / "fluidml", "demo", cwd=elsewhere)
    assert not list(elsewhere.iterdir())
