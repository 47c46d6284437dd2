import math
import random
from itertools import islice, product

import pytest
from nltk.translate.phrase_based import phrase_extraction

from singable import Progress
from singable.annotation.ngrams import END, START
from singable.annotation.phrases import FEATURES, LONGEST_PHRASE, PhraseAnnotator
from singable.annotation.tokenisation import tokens_of
from singable_export.annotation.alignment import align, grow_diag_final_and
from singable_export.annotation.kneser_ney import kneser_ney
from singable_export.annotation.objective import Objective
from singable_export.annotation.phrase_table import LONGEST_TRANSLATION, consistent_spans
from singable_export.annotation.phrase_training import tune


@pytest.fixture(scope="module")
def folder(export, pairs_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("phrases")
    assert export("train-annotator", "phrases", pairs_file, "--output", folder, "--rounds", 1) == 0
    return folder


def test_it_translates_wordings_that_it_never_saw(folder, slang):
    answers = PhraseAnnotator.load(folder).explain([pair.excerpt for pair in slang[1]])
    assert [answer.text for answer in answers] == [pair.annotation for pair in slang[1]]


def test_tuning_learns_not_to_copy(slang):
    table = {word: [(word, [0] * 7)] for word in ("whip", "crib", "kicks", "dough", "threads")}
    table["i"] = [("he", [0] * 7)]
    for pair in slang[0][:5]:
        lyric, annotation = tokens_of(pair.excerpt.lyric), tokens_of(pair.annotation)
        table[lyric[-1]].append((" ".join(annotation[-2:]), [-0.1, *[0] * 6]))
    weights = [1 if name == "forward" else 0 for name in FEATURES]
    annotator = PhraseAnnotator(table, kneser_ney([("he",)]), {}, weights)
    scores = tune(annotator, slang[1], Objective.BLEU, 4, Progress())
    assert scores[0] < 90 and max(scores) == 100


def test_the_decoder_lists_every_translation_in_order():
    table = {
        "a": [("x", [-1, *[0] * 6]), ("y z", [-2, *[0] * 6])],
        "a b": [("y", [-3, *[0] * 6])],
    }
    model = kneser_ney(map(tokens_of, ["x b", "y z b y", "y x"]))
    annotator = PhraseAnnotator(table, model, {}, [1, *[0] * 9, 1])
    parts = [(("x", "b"), -1), (("y", "z", "b"), -2), (("y",), -3)]
    wanted = {
        a + b: x + y + model.extend((START,), (*a, *b, END))[0]
        for (a, x), (b, y) in product(parts, parts)
    }
    listed = list(islice(annotator.translations(("a", "b") * 2), 20))
    scores = [features[0] + features[-1] for _, features in listed]
    assert scores == pytest.approx(sorted(wanted.values(), reverse=True))
    assert scores == pytest.approx([wanted[words] for words, _ in listed])


def test_words_are_aligned_across_a_change_of_order():
    texts = [(f"{colour} {thing}", f"{thing}2 {colour}2") for colour in "rgb" for thing in "xyz"]
    texts += [(word, f"{word}2") for word in "rgbxyz"] * 5
    links = align([(tokens_of(a), tokens_of(b)) for a, b in texts])
    assert links[:9] == [{(0, 1), (1, 0)}] * 9


def test_links_grow_to_neighbours_and_free_words_only():
    forward, backward = {(0, 0), (1, 1), (1, 2), (0, 5)}, {(0, 0), (1, 1), (4, 4)}
    assert grow_diag_final_and(forward, backward) == {(0, 0), (1, 1), (1, 2), (4, 4)}


@pytest.mark.parametrize("seed", range(10))
def test_the_phrases_are_those_of_nltk(seed):
    chance, text = random.Random(seed), " ".join("abcdefghi")
    links = {(i, min(8, max(0, i + chance.randint(-2, 2)))) for i in chance.choices(range(9), k=7)}
    theirs = {
        (across, down)
        for across, down, _, _ in phrase_extraction(text, text, links)
        if across[1] - across[0] <= LONGEST_PHRASE and down[1] - down[0] <= LONGEST_TRANSLATION
    }
    ours = [((a.start, a.stop), (b.start, b.stop)) for a, b in consistent_spans(links, 9, 9)]
    assert sorted(ours) == sorted(theirs)


@pytest.mark.parametrize("history", [(START,), (START, "the"), ("night", "train"), ("new", "the")])
def test_the_language_model_sums_to_one(history):
    texts = [
        tokens_of(text) for text in ("the night train", "the night boat", "a train, the train")
    ]
    model, words = kneser_ney(texts), {word for text in texts for word in text} | {END, "unseen"}
    total = sum(math.exp(model.extend(history, (word,))[0]) for word in words)
    assert total == pytest.approx(1, abs=1e-3)
