"""Train the phrase-based annotator, and tune its weights by minimum error rate training."""

import logging
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from singable.annotation.model import AnnotationPair
from singable.annotation.phrases import FEATURES, PhraseAnnotator
from singable.annotation.tokenisation import Tokens, tokens_of, usual_capitals
from singable.errors import InvalidInputError
from singable.progress import Progress
from singable_export.annotation.alignment import align
from singable_export.annotation.kneser_ney import kneser_ney
from singable_export.annotation.objective import COUNTS, Objective, Reference
from singable_export.annotation.phrase_table import phrase_table

log = logging.getLogger(__name__)

Array = NDArray[np.float64]
Candidates = dict[Tokens, list[float]]  # Each output's features, then its BLEU counts.

LONGEST_TEXT = 80  # Tokens. Longer ones align badly, at a cost that grows with the square.
FIRST_WEIGHTS = (0.2, 0.03, 0.02, 0.07, -0.05, -0.1, 0.0, 0.0, 0.05, -0.05, 0.13)
BEST_LISTED = 40
SWEEPS = 4
# Steps along a direction. Far from the weights that listed them, the candidates say little.
STEPS = np.array([sign * size for size in np.geomspace(0.003, 0.2, 10) for sign in (1, -1)])


def train_phrases(
    train: Sequence[AnnotationPair],
    dev: Sequence[AnnotationPair],
    output: Path,
    objective: Objective,
    rounds: int,
    progress: Progress,
) -> None:
    texts = [(tokens_of(pair.excerpt.lyric), tokens_of(pair.annotation)) for pair in train]
    short = [text for text in texts if all(0 < len(side) <= LONGEST_TEXT for side in text)]
    if not short:
        raise InvalidInputError(f"no pair has {LONGEST_TEXT} tokens or fewer on each side")
    with progress.task("Aligning, extracting phrases, and counting n-grams", 3) as report:
        alignment = align(short)
        report(1)
        table = phrase_table(short, alignment)
        report(2)
        language_model = kneser_ney(annotation for _, annotation in texts)
    capitals = usual_capitals(pair.annotation for pair in train)
    annotator = PhraseAnnotator(table, language_model, capitals, FIRST_WEIGHTS)
    scores = tune(annotator, dev, objective, rounds, progress)
    annotator.save(output, tuned_for=objective, dev_scores=scores)


def tune(
    annotator: PhraseAnnotator,
    dev: Sequence[AnnotationPair],
    objective: Objective,
    rounds: int,
    progress: Progress,
) -> list[float]:
    """Leave the annotator with the weights that decoded best, and return each round's score."""
    references = [Reference(pair) for pair in dev]
    pools: list[Candidates] = [{} for _ in dev]
    chance, tried = np.random.default_rng(0), []
    for number in range(rounds + 1):
        if number:
            annotator.weights = _optimised(pools, np.array(annotator.weights), objective, chance)
        totals = np.zeros(COUNTS)
        with progress.task(f"Tuning, round {number} of {rounds}", len(dev)) as report:
            for done, (reference, pool) in enumerate(zip(references, pools, strict=True), start=1):
                listed = list(islice(annotator.translations(reference.lyric), BEST_LISTED))
                for words, features in dict(reversed(listed)).items():
                    known = pool.get(words)
                    counts = known[len(FEATURES) :] if known else reference.counts(words)
                    pool[words] = [*features, *counts]
                totals += pool[listed[0][0]][len(FEATURES) :]
                report(done)
        tried.append((round(float(objective.score(totals)), 2), list(annotator.weights)))
        log.info("Round %d: dev %s %.2f", number, objective, tried[-1][0])
    annotator.weights = max(tried)[1]
    return [score for score, _ in tried]


def _optimised(
    pools: Sequence[Candidates], weights: Array, objective: Objective, chance: np.random.Generator
) -> list[float]:
    """Weights that pick better candidates, by line searches along the axes and at random."""
    width = max(map(len, pools))
    table = np.stack(
        [np.resize(list(pool.values()), (width, len(FEATURES) + COUNTS)) for pool in pools]
    )
    features, counts = np.split(table, [len(FEATURES)], axis=-1)
    texts = np.arange(len(pools))

    def score(totals: Array) -> float:
        return float(objective.score(counts[texts, totals.argmax(axis=1)].sum(axis=0)))

    weights = weights / np.abs(weights).sum()
    best = score(features @ weights)
    for _ in range(SWEEPS):
        random = chance.normal(size=(len(FEATURES), len(FEATURES))) / len(FEATURES) ** 0.5
        for direction in np.concatenate([np.eye(len(FEATURES)), random]):
            totals, slopes = features @ weights, features @ direction
            scores = [score(totals + step * slopes) for step in STEPS]
            if max(scores) > best:
                best, weights = max(scores), weights + STEPS[np.argmax(scores)] * direction
    return [float(weight) for weight in weights]
