import numpy as np
import pytest

from singable.lyrics.words import split_words
from singable.models.segmenter.cues import CUES, cues_of, plain_words
from singable.models.segmenter.inference import SegmenterRecipe, segment_by_rule, segment_with
from singable.models.segmenter.word_runs import WordRun, line_ends

RECIPE = SegmenterRecipe("backbone", "digest", layers=1, whisper="small", audio_width=4)


def odds_at(count, breaks):
    return np.array([breaks.get(place + 1, 0.01) for place in range(count)], dtype=np.float32)


@pytest.mark.parametrize(
    ("count", "breaks", "ends"),
    [
        pytest.param(0, {}, [], id="no words"),
        pytest.param(8, {4: 0.9}, [4, 8], id="the last word ends a line"),
        pytest.param(8, {1: 0.5}, [8], id="a doubtful break leaves no stub"),
        pytest.param(8, {1: 0.99}, [1, 8], id="a sure break may"),
        pytest.param(24, {11: 0.05}, [11, 24], id="a long line breaks at its best place"),
    ],
)
def test_line_ends(count, breaks, ends):
    assert line_ends(["rain "] * count, odds_at(count, breaks)) == ends


def test_a_mark_set_apart_stays_on_its_line():
    words = split_words("Où vas-tu ce soir ? Je reste à la maison")
    assert line_ends(words, odds_at(len(words), {4: 0.99, 5: 0.9})) == [5, len(words)]


def test_the_backbone_reads_no_case_and_no_marks():
    assert "".join(plain_words(split_words("¿Dónde? “Don’t” 雨が、降る"))) == "dónde don't 雨が降る"


def test_cues_are_finite_whatever_the_times():
    times = np.array([[5, 1], [np.nan, np.inf], [0, 0]])
    assert np.isfinite(cues_of(WordRun(["", "… ", "la"], times))).all()


@pytest.mark.parametrize("count", [0, 1, 32, 33, 128, 129, 224, 225, 1000])
def test_stretches_give_each_word_its_own_answer(count):
    def number_of_each(words, cues, audio):
        assert len(words) <= 128
        return np.array([float(word) for word in words])

    run = WordRun([f"{number} " for number in range(count)])
    [found] = segment_with(number_of_each, RECIPE, lambda name: True, [run])
    assert found.tolist() == list(range(count))


@pytest.mark.parametrize(("whisper", "heard"), [("small", 1), ("large", 0)])
def test_only_the_audio_of_the_heads_own_whisper_is_used(whisper, heard):
    def what_is_heard(words, cues, audio):
        return cues[:, CUES.index("heard")] + audio[0, 0]

    run = WordRun(["la"], np.array([[0.0, 1.0]]), np.ones((1500, 4)))
    [found] = segment_with(what_is_heard, RECIPE, lambda name: name == whisper, [run])
    assert found.tolist() == [2 * heard]


def test_the_rule_breaks_at_pauses_and_full_stops():
    words = split_words("the rain is falling down. and boats are sailing on and nobody is home")
    starts = np.arange(len(words)) * 0.3 + (np.arange(len(words)) >= 10)
    [found] = segment_by_rule([WordRun(words, np.stack([starts, starts + 0.3], axis=1))])
    assert line_ends(words, found) == [5, 10, 14]
