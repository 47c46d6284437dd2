"""Each measure against a worked example, or against its authors' own figures."""

import math

import numpy as np
import pytest
from servers import do_without

from singable.annotation.model import AnnotationPair, Answer, Excerpt
from singable.annotation.pairs import read_annotated
from singable.annotation.tokenisation import tokens_of
from singable.evaluation import annotation_metrics as metrics
from singable.evaluation.annotation import summarise_answers
from singable_export.annotation.objective import Objective, Reference

PAIR = AnnotationPair(Excerpt("I drive my whip to town"), "He drives his new car to town at night")
OUTPUT = "he drives his new whip to town"
# 6 of 7 words, 4 of 6 bigrams, 2 of 5 trigrams and 1 of 4; 7 words where the reference has 9.
BLEU = 100 * math.exp(1 - 9 / 7) * (6 / 7 * 4 / 6 * 2 / 5 * 1 / 4) ** 0.25
# To the lyric: 3 of 7, 2 of 6, 1 of 5, and no 4-gram, which sacreBLEU counts as a half.
COPYING = 100 * (3 / 7 * 2 / 6 * 1 / 5 * 0.5 / 4) ** 0.25


def test_a_summary_worked_by_hand():
    summary = summarise_answers([PAIR], [Answer(OUTPUT)], {"whip"})
    assert summary["bleu"] == round(BLEU, 2)
    assert summary["ibleu"] == round(0.9 * BLEU - 0.1 * COPYING, 2)
    assert summary["length_ratio"] == round(7 / 6, 2)
    assert summary["profanity_per_token"] == round(1 / 7, 4)


def test_a_declined_line_counts_as_empty():
    summary = summarise_answers([PAIR, PAIR], [Answer(OUTPUT, PAIR.excerpt), Answer()])
    assert (summary["retrieved"], summary["declined"]) == (1, 1)
    assert summary["bleu"] == round(BLEU * math.exp(-9 / 7), 2)


def test_tuning_counts_bleu_as_sacrebleu_does():
    counts = np.array(Reference(PAIR).counts(tokens_of(OUTPUT)))
    assert Objective.BLEU.score(counts) == pytest.approx(BLEU)
    assert Objective.IBLEU.score(counts) < 0.9 * BLEU


def meteor_of(matches, chunks, written, wanted):
    precision, recall = matches / written, matches / wanted
    mean = precision * recall / (0.9 * precision + 0.1 * recall)
    return pytest.approx(100 * mean * (1 - 0.5 * (chunks / matches) ** 3))


def test_meteor_matches_stems():
    assert metrics.meteor(["he driving to town"], ["he drives fast to town"]) == meteor_of(
        4, 2, 4, 5
    )


def test_meteor_matches_synonyms():
    if not metrics.wordnet():
        do_without("WordNet: install wordnet-base")
    assert metrics.meteor(["his old auto"], ["his old car"]) == meteor_of(3, 1, 3, 3)


@pytest.mark.parametrize(
    ("output", "published"),
    [
        ("About 95 you now get in .", 26.83),
        ("About 95 species are now agreed .", 58.90),
        ("About 95 species are currently agreed .", 50.72),
    ],
)
def test_sari_on_the_example_of_xu_et_al(output, published):
    references = [
        "About 95 species are currently known .",
        "About 95 species are now accepted .",
        "95 species are now accepted .",
    ]
    score = metrics.sari("About 95 species are currently accepted .", output, references)
    assert round(score, 2) == published


def test_the_usual_list_finds_whole_swear_words():
    rate = metrics.profanity_per_token(["Damn, the class passed"], metrics.usual_swear_words())
    assert rate == 1 / 5


def test_unchanged_shakespeare_scores_the_known_figure(data):
    pairs = read_annotated(data / "annotations/shakespeare/test.jsonl")
    score = metrics.bleu([p.excerpt.lyric for p in pairs], [p.annotation for p in pairs], "none")
    assert round(score, 1) == 20.9
