"""The shipped model and the alignment, on made-up recordings."""

import subprocess
from itertools import product

import numpy as np
import pytest
from melodies import REED, chords, melody, played, recorded

from singable.audio import SAMPLE_RATE, Recording
from singable.matching.tunes import compare_tunes
from singable.models import tunes
from singable.tunes.alignment import best_path
from singable.tunes.spectrogram import tuning


@pytest.fixture
def tune_of(runtime, tmp_path):
    def tune_of(samples):
        return runtime.tune_model.tune_of(Recording(recorded(tmp_path / "sound.wav", samples)))

    return tune_of


@pytest.mark.parametrize(("semitones", "beat"), [(0, 0.5), (5, 0.4), (-5, 0.625), (2.3, 0.33)])
def test_a_version_agrees_and_says_its_key_and_tempo(tune_of, semitones, beat):
    version = tune_of(played(melody(0), semitones, beat, REED))
    found = compare_tunes(version, tune_of(played(melody(0))), "song")
    assert (found.agrees, found.semitones) == (True, round(semitones))
    assert found.tempo == pytest.approx(0.5 / beat, rel=0.05)


def test_each_quotation_has_its_own_span_in_seconds(tune_of):
    before, quoted, between = played(melody(5, 20)), played(melody(0)), played(melody(6, 30))
    query = tune_of(np.concatenate([before, quoted, between, quoted]))
    song = tune_of(np.concatenate([np.zeros(7 * SAMPLE_RATE), quoted]))
    starts = np.array([len(before), len(before) + len(quoted) + len(between)]) / SAMPLE_RATE
    spans = compare_tunes(query, song, "song").spans
    assert [one.query_start - one.song_start for one in spans] == pytest.approx(starts - 7, abs=1)
    for one in spans:
        assert one.query_end - one.query_start == pytest.approx(len(quoted) / SAMPLE_RATE, abs=5)


def test_other_melodies_in_the_same_scale_do_not_agree(tune_of):
    found = [tune_of(played(melody(seed))) for seed in range(6)]
    for first, second in product(found, found):
        assert compare_tunes(first, second, "song").agrees == (first is second)


@pytest.mark.parametrize(
    "roots", [(0, 4, 5, 3), (1, 4, 0, 0), (0, 4, 5, 2, 3, 0, 3, 4), (0, 0, 3, 3, 0, 0, 4, 3, 0, 4)]
)
def test_a_loop_of_chords_is_not_a_tune_to_share(tune_of, roots):
    first, second = tune_of(chords(roots, rounds=5)), tune_of(chords(roots, 1.6, REED, rounds=5))
    assert not compare_tunes(first, second, "song").agrees


def drums():
    times = np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    kick = np.sin(2 * np.pi * (60 * times + 4 * (1 - np.exp(-30 * times)))) * np.exp(-12 * times)
    snare = np.random.default_rng(0).normal(size=len(times)) * np.exp(-25 * times)
    return 0.3 * np.tile(np.concatenate([kick, snare / 4, snare, snare / 4]), 40)


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(30 * SAMPLE_RATE),
        np.zeros(400),
        np.random.default_rng(0).normal(0, 0.1, 30 * SAMPLE_RATE),
        drums(),
        played([(69, 40)]),
    ],
    ids=["silence", "a click", "noise", "drums", "a held note"],
)
def test_these_have_no_tune(tune_of, samples):
    assert tune_of(samples).is_empty


def test_speech_does_not_even_match_itself(runtime, need, songs, tmp_path):
    need("espeak-ng")
    text = " ".join(songs.values())[:900]
    subprocess.run(["espeak-ng", "-w", tmp_path / "speech.wav", text], check=True)
    tune = runtime.tune_model.tune_of(Recording(tmp_path / "speech.wav"))
    assert tune.is_empty or not compare_tunes(tune, tune, "song").agrees


def test_the_blocks_of_a_long_recording_join_without_a_seam(runtime, monkeypatch):
    samples = played(melody(0)).astype(np.float32)
    whole = runtime.tune_model.notes(samples)
    monkeypatch.setattr(tunes, "_FRAMES_AT_ONCE", 37)
    np.testing.assert_allclose(runtime.tune_model.notes(samples), whole, atol=1e-5)


@pytest.mark.parametrize("offset", [-0.4, 0, 0.25])
def test_the_tuning_is_found(offset):
    assert tuning(played(melody(1), offset).astype(np.float32)) == pytest.approx(offset, abs=0.04)


def test_the_best_path_takes_the_right_key_and_skips_a_step():
    gains = np.full((9, 12, 2), -1, dtype=np.float32)
    ours, theirs = [1, 2, 3, 5, 6], [4, 5, 7, 8, 9]
    gains[ours, theirs, 1] = gains[[0, 1, 2], [0, 1, 2], 0] = 1
    key, *path = best_path(gains)
    assert (key, *(side.tolist() for side in path)) == (1, ours, theirs)
