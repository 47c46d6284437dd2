import numpy as np
import pytest

from singable.lyrics.filler import content_word_count
from singable.matching import trigrams
from singable.matching.trigrams import BUCKETS, Trigrams, fit_rarity, trigram_similarity


def alike(a, b, rarity=None):
    rarity = np.ones(BUCKETS, np.float32) if rarity is None else rarity
    return trigram_similarity(Trigrams.of(a), Trigrams.of(b), rarity)


def test_spelling_ignores_case_accents_and_punctuation():
    cosines = alike(["Café, déjà vu!", "종이배"], ["xyz", "cafe deja vu", "종이배", "..."])
    assert cosines == pytest.approx(np.array([[0, 1, 0, 0], [0, 0, 1, 0]]), abs=1e-6)


def test_spelling_is_the_cosine_of_trigram_sets():
    assert alike(["boat"], ["goat"]).item() == pytest.approx(2 / 4)


@pytest.mark.parametrize("at_once", [50, 1 << 20])
def test_common_and_rare_trigrams_add_up_to_the_plain_cosine(monkeypatch, at_once):
    monkeypatch.setattr(trigrams, "_DENSE_VALUES_AT_ONCE", at_once)
    monkeypatch.setattr(trigrams, "_PRODUCTS_AT_ONCE", at_once)
    rng = np.random.default_rng(0)
    rarity = rng.uniform(1, 8, BUCKETS).astype(np.float32)
    texts = [f"bridge {'nine ' * (n % 2)}{rng.integers(9999)}" for n in range(90)] + ["..."]
    found = Trigrams.of(texts)
    plain = np.zeros((len(texts), BUCKETS))
    plain[found.lines, found.buckets] = rarity[found.buckets]
    plain /= np.linalg.norm(plain, axis=1, keepdims=True).clip(min=1)
    assert alike(texts[:60], texts[30:], rarity) == pytest.approx(
        plain[:60] @ plain[30:].T, abs=1e-6
    )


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
def test_content_words_are_the_different_words_that_are_not_filler(text, words):
    assert content_word_count([text]) == words
