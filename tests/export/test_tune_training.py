"""The tune model's networks, their training and their graphs."""

import numpy as np
import pytest
import torch

from singable.models.tunes import TUNE_GRAPHS
from singable_export.tunes.composing import harmonised, pop_song
from singable_export.tunes.examples import two_versions
from singable_export.tunes.graphs import write_graphs
from singable_export.tunes.networks import SegmentNetwork, StepNetwork
from singable_export.tunes.training import heard_versions, train_notes, train_segments, train_steps
from singable_export.tunes.voice import sing


@torch.no_grad()
def test_a_change_of_key_turns_the_steps_and_leaves_the_segments():
    steps, segments, notes = StepNetwork(), SegmentNetwork().eval(), torch.rand(2, 40, 2, 12)
    features, turned = steps(notes), steps(notes.roll(5, 3))
    torch.testing.assert_close(turned, features.roll(5, 3), atol=1e-4, rtol=0)
    torch.testing.assert_close(segments(turned), segments(features), atol=1e-4, rtol=0)


def test_new_chords_mostly_hold_the_melodys_notes():
    chance = np.random.default_rng(0)
    score = harmonised(pop_song(chance), chance)
    starts, ends, pitches = score.accompaniment.T
    held = [
        pitch % 12 in pitches[(starts <= at) & (at < ends)] % 12 for at, _, pitch in score.melody
    ]
    assert np.mean(held) > 0.6


class Soloist:
    """A band that needs no SoundFont."""

    def __init__(self, chance):
        self._chance = chance

    def perform(self, score, seconds):
        return sing(score.melody, seconds * 16_000, self._chance) / 10


@pytest.mark.slow
def test_a_short_training_learns_notes_and_gives_both_graphs(tmp_path):
    torch.manual_seed(0)
    np.random.seed(0)
    chance = np.random.default_rng(0)
    pairs = [two_versions([pop_song(chance)], Soloist(chance), chance) for _ in range(6)]
    notes = train_notes([clip for pair in pairs[1:] for clip in pair], 80)
    clip = pairs[0][0]
    heard = notes.chances(torch.tensor(clip.spectrogram[None]) / 255)[0, :, 0].argmax(dim=1).numpy()
    sung = clip.melody.max(axis=1) > 0.9
    assert np.mean(heard[sung] == clip.melody[sung].argmax(axis=1)) > 0.7
    versions = list(heard_versions(pairs, notes))
    steps = train_steps(versions, 20)
    write_graphs(notes, steps, train_segments(versions, steps, 3), tmp_path)
    assert {path.stem for path in tmp_path.iterdir()} == set(TUNE_GRAPHS)
