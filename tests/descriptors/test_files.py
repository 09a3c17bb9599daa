import os
import shutil
import sys
import tracemalloc

import numpy as np
import pytest

from fluidml.descriptors import (
    MFCC,
    Analysis,
    Analyzer,
    OnsetSlice,
    Pitch,
    Selection,
    analyze_file,
    analyze_folder,
    describe_file,
    slice_file,
    suggest_per,
)
from fluidml.errors import FluidError
from tests.descriptors.sounds import RATE, hit, save, tone

NOISE = np.random.default_rng(0).normal(0, 0.1, 100_000)


@pytest.mark.parametrize(
    ("suffix", "subtype", "rate"),
    [
        ("wav", "PCM_U8", 8000),
        ("wav", "PCM_24", 96000),
        ("wav", "DOUBLE", 48000),
        ("aiff", "PCM_16", 22050),
        ("caf", "ALAC_16", RATE),
        ("flac", "PCM_24", 48000),
        ("ogg", "VORBIS", RATE),
        ("mp3", None, RATE),
    ],
)
def test_every_usual_format_and_rate_is_read_without_a_seam(tmp_path, suffix, subtype, rate):
    path = save(tmp_path / f"naïve tone.{suffix}", tone(500, (1, 2, 3), 3, rate), rate, subtype=subtype)
    hertz, confidence = describe_file(path, Pitch(minfreq=300))[5:-5].T
    assert hertz == pytest.approx(500, rel=0.02) and np.ptp(confidence) < 0.02


def test_descriptors_keep_channels_apart_and_slicers_sum_them(tmp_path):
    left, right = hit("snare"), np.roll(hit("hat"), 6000)
    both, only_left, only_right, total = (
        save(tmp_path / f"{n}.wav", sound, subtype="FLOAT")
        for n, sound in enumerate([np.column_stack([left, right]), left, right, left + right])
    )
    channels = [describe_file(path, MFCC()) for path in (only_left, only_right)]
    assert np.array_equal(describe_file(both, MFCC()), np.hstack(channels))
    assert np.array_equal(describe_file(both, MFCC(), selection=Selection(startchan=1)), channels[1])
    assert slice_file(both, OnsetSlice()).tolist() == slice_file(total, OnsetSlice()).tolist() == [0, 6144]
    assert slice_file(both, OnsetSlice(), selection=Selection(startframe=5000)).tolist() == [6024]


def test_a_mono_sound_saved_as_stereo_gives_the_same_row(tmp_path):
    mono = save(tmp_path / "mono.wav", hit("snare"))
    stereo = save(tmp_path / "stereo.wav", np.column_stack([hit("snare")] * 2))
    analyzer = Analyzer(Analysis())
    assert np.array_equal(analyze_file(stereo, analyzer).values, analyze_file(mono, analyzer).values)


@pytest.mark.parametrize("suffix", ["wav", "aiff", "w64", "rf64", "au", "caf", "flac", "ogg", "mp3"])
def test_a_file_that_was_cut_short_is_refused(tmp_path, suffix):
    path = save(tmp_path / f"half.{suffix}", NOISE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(FluidError, match=rf'"half.{suffix}" .*(cut short|cannot be read)') as refusal:
        describe_file(path, MFCC())
    assert refusal.value.code == "file"


def test_an_mp3_that_does_not_state_its_length_is_read_to_its_end(tmp_path):
    # A quiet start has a low bit rate, from which the length is overestimated.
    path = save(tmp_path / "old.mp3", np.append(np.zeros(20_000), NOISE))
    data = path.read_bytes()
    path.write_bytes(data[data.index(data[:2], data.index(b"LAME")) :])
    assert len(describe_file(path, MFCC())) >= 120_000 // 512


@pytest.mark.parametrize("size", [0xFFFF_FFFF, 0x7FFF_F000])
def test_a_wav_that_was_written_to_a_pipe_is_read_whole(tmp_path, size):
    path = save(tmp_path / "piped.wav", NOISE)
    expected, data = describe_file(path, MFCC()), bytearray(path.read_bytes())
    data[4:8] = data[40:44] = size.to_bytes(4, "little")
    path.write_bytes(data)
    assert np.array_equal(describe_file(path, MFCC()), expected)


@pytest.mark.parametrize("bad", [np.nan, -np.inf, 1e30])
def test_a_sample_that_is_not_sound_is_named(tmp_path, bad):
    path = save(tmp_path / "bad.wav", np.insert(NOISE, 70_000, bad), subtype="FLOAT")
    with pytest.raises(FluidError, match=r'"bad.wav" holds .* at sample 70,000'):
        slice_file(path, OnsetSlice())


def test_missing_and_empty_files_and_selections_outside_are_refused(tmp_path):
    short = save(tmp_path / "short.wav", NOISE[:100])
    for path, selection, complaint in [
        (tmp_path / "absent.wav", Selection(), "no sound file at"),
        (save(tmp_path / "empty.wav", NOISE[:0]), Selection(), "has 0 samples"),
        (short, Selection(startframe=100), "has 100 samples"),
        (short, Selection(numframes=101), "has 100 samples"),
        (short, Selection(numchans=2), "has 1 channel"),
    ]:
        with pytest.raises(FluidError, match=complaint):
            describe_file(path, MFCC(), selection=selection)


@pytest.mark.parametrize("per", ["file", "slice", "onset", "frame"])
def test_a_long_file_is_never_in_memory(tmp_path, per):
    sound = np.tile(NOISE, 40)
    path, analyzer = save(tmp_path / "long.wav", sound), Analyzer(Analysis(per))
    tracemalloc.start()
    rows = analyze_file(path, analyzer)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(rows.values) and peak < sound.nbytes / 5


def test_a_folder_is_labelled_by_subfolder_and_what_cannot_be_used_is_named(tmp_path):
    save(tmp_path / "kick/soft/a.WAV", hit("kick"), format="WAV")
    save(tmp_path / "rim tip/b.flac", np.append(hit("snare"), hit("snare")))
    save(tmp_path / "cafe\u0301.aiff", hit("hat", rate=48000), 48000)
    save(tmp_path / "kick/silent.wav", np.zeros(5000))
    for name in ("kick/broken.wav", "kick/._a.wav", "kick/notes.txt", "kick/phone.m4a"):
        (tmp_path / name).write_text("not sound")
    warnings, steps = [], []
    points, labels = analyze_folder(tmp_path, Analysis(), lambda *step: steps.append(step), warnings.append)
    assert labels.labels() == ["caf\u00e9", "kick", "rim tip", "rim tip"]
    assert list(points.ids()) == list(labels.ids()) and points.cols == len(Analysis().columns)
    name, position = list(points.ids())[-1].split(":")
    assert name == "rim tip/b.flac" and int(position) == pytest.approx(RATE / 4, abs=50)
    assert [text.split(":")[0] for text in warnings] == [
        f"skipped kick/{name}" for name in ("broken.wav", "phone.m4a", "silent.wav")
    ]
    assert steps[-1] == (6, 6)


def test_more_files_than_a_batch_keep_their_order(tmp_path):
    names = [f"{n:03}.wav" for n in range(150)]
    for name in names:
        save(tmp_path / name, NOISE[:500])
    assert list(analyze_folder(tmp_path, Analysis("file")).points.ids()) == names
    assert list(analyze_folder(tmp_path / "007.wav", Analysis("file")).labels.items()) == [("007.wav", "007")]


@pytest.mark.skipif(sys.platform != "linux", reason="needs symbolic links, pipes and file names of any bytes")
def test_circles_pipes_and_unspeakable_names_do_not_stop_a_folder(tmp_path):
    good = save(tmp_path / "kick/a.wav", hit("kick"))
    (tmp_path / "kick/again").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "kick/pipe.wav")
    shutil.copy(good, tmp_path / os.fsdecode(b"caf\xe9.wav"))
    warnings = []
    assert analyze_folder(tmp_path, Analysis(), warn=warnings.append).labels.labels() == ["kick"]
    assert len(warnings) == 2 and b"caf" in warnings[0].encode() and "pipe" in warnings[1]


def test_hits_are_told_from_sustained_sounds(tmp_path):
    save(tmp_path / "hits/one.wav", hit("kick", seconds=1))
    save(tmp_path / "hits/many.wav", np.tile(hit("snare"), 12))
    save(tmp_path / "tones/one.wav", tone(220))
    (tmp_path / "tones/broken.wav").write_text("not sound")
    assert [suggest_per(tmp_path / name) for name in ("hits", "tones")] == ["onset", "frame"]


def test_a_folder_that_gives_no_rows_is_an_error(tmp_path):
    with pytest.raises(FluidError, match="holds no sound files"):
        analyze_folder(tmp_path, Analysis())
    save(tmp_path / "silent.wav", np.zeros(5000))
    with pytest.raises(FluidError, match="no rows came of the 1 sound file"):
        analyze_folder(tmp_path, Analysis())
