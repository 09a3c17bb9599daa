from types import SimpleNamespace

import pytest

from tools.generate.__main__ import generator_names, load_generator, main, own_types, stale_files, update


@pytest.mark.parametrize("name", generator_names())
def test_generated_files_follow_the_declarations(name):
    stale = list(stale_files(load_generator(name), own_types()))
    assert not stale, f"run: python -m tools.generate {name}"


def test_missing_outdated_and_left_over_files_are_put_right_and_others_kept(tmp_path):
    wanted = {"same.gen": "é\n", "old.gen": "new\n", "deep/missing.gen": "here\n"}
    generator = SimpleNamespace(OWNED=("**/*.gen",), files=lambda types: wanted)
    for name, text in {"same.gen": "é\n", "old.gen": "old\n", "gone.gen": "", "mine.txt": ""}.items():
        (tmp_path / name).write_text(text, encoding="utf-8")

    stale = stale_files(generator, {}, tmp_path)
    assert stale == {"old.gen": "new\n", "deep/missing.gen": "here\n", "gone.gen": None}
    update(stale, tmp_path)
    assert stale_files(generator, {}, tmp_path) == {}
    assert (tmp_path / "mine.txt").exists()


def test_checking_fails_until_the_files_are_written_and_writes_nothing(tmp_path):
    assert main(["--check", "pd"], tmp_path) == 1
    assert not any(tmp_path.iterdir())
    assert main(["pd"], tmp_path) == 0
    assert main(["--check", "pd"], tmp_path) == 0
