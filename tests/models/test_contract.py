"""What any back end of the models seam must do."""

import time

import numpy as np
import pytest

from singable.errors import CancelledError
from singable.lyrics import Line
from singable.lyrics.words import split_words
from singable.models.segmenter.word_runs import WordRun, line_ends
from singable.stages import Trace, tracing

LINES = [
    Line("café", "fr", 2),
    Line("夜", "ja", 2),
    Line("", "en", 0),
    Line("long " * 400, "en", 400),
]

ENGLISH = (
    "we fold the morning paper into little boats and set them on the water by stone "
    "the rain keeps falling over every roof tonight i hear you calling from the other side "
    "nobody knows where all the silver rivers go so hold my hand until we are home"
)
CHINESE = (
    "我们把报纸折成船放在门前的小河上雨一直下在屋顶上"
    "我听见你在叫着我没有人知道河去哪牵着我的手回家吧"
)


def sung_in_eights(text, audio=None):
    words = split_words(text)
    starts = np.arange(len(words)) * 0.4 + np.arange(len(words)) // 8
    return WordRun(words, np.stack([starts, starts + 0.35], axis=1), audio)


@pytest.fixture(scope="module")
def models(runtime):
    return runtime.models


def test_each_line_gets_a_unit_vector(models):
    vectors = models.encode(LINES)
    assert vectors.shape == (4, models.recipe.dimensions)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert models.encode([]).shape == (0, models.recipe.dimensions)


def test_a_vector_does_not_depend_on_its_batch_mates(models):
    alone = np.concatenate([models.encode([line]) for line in LINES])
    assert models.encode(LINES) == pytest.approx(alone, abs=1e-5)


def test_meaning_and_syllables_both_count(models):
    line, translation, longer, stranger = models.encode(
        [
            Line("The moon is shining on the sea", "en", 8),
            Line("La luna brilla sobre el mar", "es", 8),
            Line("La luna brilla sobre el mar", "es", 16),
            Line("Mi coche no tiene motor", "es", 8),
        ]
    )
    assert line @ translation > line @ longer > line @ stranger


@pytest.fixture(scope="module")
def runs():
    audio = np.random.default_rng(0).normal(size=(1500, 768)).astype(np.float32)
    return [
        sung_in_eights(ENGLISH, audio),
        sung_in_eights(CHINESE),
        WordRun([]),
        WordRun(["♪ "], segment_ends=[True]),
        WordRun(split_words(f"{ENGLISH} " * 6)),
        WordRun(["x\ud7fb?" * 500 + " "] * 40),  # More tokens than the backbone has places for.
    ]


def test_each_word_gets_a_probability_whatever_its_batch_mates(models, runs):
    for run, found in zip(runs, models.segment(runs), strict=True):
        assert (found.shape, found.dtype) == ((len(run.words),), np.float32)
        assert ((found >= 0) & (found <= 1)).all()
        assert found == pytest.approx(models.segment([run])[0], abs=1e-4)
    assert models.segment([]) == []


def test_pauses_alone_are_enough_to_find_english_lines(models):
    run = sung_in_eights(ENGLISH)
    assert line_ends(run.words, *models.segment([run])) == [8, 16, 24, 32, 40, 48]


def test_the_segmenter_listens(models, runs):
    heard, unheard = models.segment([runs[0], sung_in_eights(ENGLISH)])
    assert np.abs(heard - unheard).max() > 1e-4


@pytest.mark.parametrize("work", ["encode", "segment"])
def test_long_work_stops_soon_after_it_is_cancelled(models, work):
    given = {
        "encode": [Line(f"{number} {ENGLISH}", "en", 60) for number in range(2000)],
        "segment": [WordRun(split_words(f"{ENGLISH} " * 2000))],
    }[work]
    models.segment([WordRun(["Loaded"])])
    models.encode(LINES)
    cancelled_at = time.monotonic() + 0.3
    with (
        tracing(Trace(cancelled=lambda: time.monotonic() > cancelled_at)),
        pytest.raises(CancelledError),
    ):
        getattr(models, work)(given)
    assert time.monotonic() - cancelled_at < 5  # The whole work takes a minute or more.
