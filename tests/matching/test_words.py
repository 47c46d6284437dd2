import numpy as np
import pytest

from singable.lyrics.filler import content_word_count
from singable.matching.trigrams import BUCKETS, Trigrams, fit_rarity, trigram_similarity


def alike(a, b, rarity=None):
    rarity = np.ones(BUCKETS, np.float32) if rarity is None else rarity
    return trigram_similarity(Trigrams.of(a), Trigrams.of(b), rarity)


def test_spelling_ignores_case_accents_and_punctuation():
    cosines = alike(["Café, déjà vu!", "종이배"], ["xyz", "cafe deja vu", "종이배", "..."])
    assert cosines == pytest.approx(np.array([[0, 1, 0, 0], [0, 0, 1, 0]]), abs=1e-6)


def test_spelling_is_the_cosine_of_trigram_sets():
    assert alike(["boat"], ["goat"]).item() == pytest.approx(2 / 4)


def test_a_rare_shared_word_outweighs_a_common_one():
    rarity = fit_rarity([[f"through {n}" for n in range(900)]], ["en"])
    common, rare = alike(["through lantern"], ["through", "lantern"], rarity)[0]
    assert rare > 2 * common


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ooooh yeah, baby!", 0),
        ("na na nanana, whoa-oh", 0),
        ("사랑해 사랑해 오 오", 0),
        ("¡Te quiero, mi amor!", 0),
        ("paper boats, paper boats", 2),
        ("nada de luna", 3),
        ("纸船远去", 2),
        ("नदी किनारे", 2),
    ],
)
def test_substance_counts_different_words_that_are_not_stock(text, words):
    assert content_word_count([text]) == words
