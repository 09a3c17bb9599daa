import re

from tests.patches.test_python import output_of


def test_the_map_spreads_the_corpus_and_finds_a_sound_again(tmp_path):
    summary, _, *grid, match = output_of("corpus_map.py", tmp_path).splitlines()
    assert int(re.search(r"(\d+)%", summary)[1]) > 80
    assert len({id for line in grid for id in line.split()}) > 20
    assert match.endswith("nearest to sound 42")
