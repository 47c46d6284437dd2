"""Searches with known answers, and the multinomial logit model that is fitted to them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.evaluation.queries import LabelledQuery
from singable.matching import Searcher, SearchOptions, has_lyrics
from singable.matching.rerank import Candidate
from singable.matching.scoring import chances_of_luck, crowding

Numbers = NDArray[np.float64]

KEPT = 40  # Candidates. The rest are too weak to bear on a fit.
BIAS_STRENGTH = 0.5  # Keeps the bias finite when every query has its version.
# The chance that a label is wrong: that an "absent" query has an unlabelled version, or that a
# "version" shares none of the words.
MISLABELLED = {"absent": 4e-3, "present": 1e-4}


@dataclass(frozen=True, slots=True)
class Trial:
    """One query's candidates, best first. `right_work` is None if it has no version there."""

    query: EncodedLyrics
    candidates: list[Candidate]
    works: int
    right_work: int | None

    def without_its_version(self) -> "Trial":
        """What the search would have shown had the catalogue lacked the query's work."""
        others = [one for one in self.candidates if one.work != self.right_work]
        return Trial(self.query, others, self.works - (self.right_work is not None), None)

    def scored_by(self, weights: Numbers) -> "Trial":
        rescored = (
            replace(one, score=float(one.evidence.features @ weights)) for one in self.candidates
        )
        return replace(self, candidates=sorted(rescored, key=lambda one: -one.score))

    def best_of_each_work(self) -> list[Candidate]:
        """The best candidate of each work, best first."""
        best = {one.work: one for one in reversed(self.candidates)}
        return sorted(best.values(), key=lambda one: -one.score)

    def scores(self) -> Numbers:
        """The score of each work, best first, as a verdict takes it: less the crowding."""
        scores = [one.score for one in self.best_of_each_work()]
        return np.asarray(np.subtract(scores, crowding(scores, self.works)))


def run_trials(searcher: Searcher, queries: Iterable[LabelledQuery]) -> list[Trial]:
    """A trial for each query that has lyrics."""
    index, trials = searcher.index, []
    for query in queries:
        allowed = index.select({}, query.itself)
        if has_lyrics(query.lyrics) and allowed.any():
            candidates, _ = searcher.candidates(query.lyrics, allowed, SearchOptions())
            right = int(index.works[query.right][0]) if query.right.any() else None
            kept = [one for at, one in enumerate(candidates) if at < KEPT or one.work == right]
            trials.append(Trial(query.lyrics, kept, index.count_works(allowed), right))
    return trials


def fit_choices(
    trials: Sequence[Trial],
    describe: Callable[[Trial], Numbers],
    prior: Numbers,
    strength: Numbers,
) -> tuple[Numbers, float]:
    """The weights and bias under which each trial's truth is likeliest.

    `describe` gives a row for each of a trial's works, best first. A trial chooses one of them,
    with logit `row @ weights`, or none, with logit `bias + log(works)`. `strength` pulls each
    weight toward its `prior`.
    """
    from scipy.optimize import minimize

    blocks, truths, offsets = [], [], [0]
    for trial in trials:
        best = trial.best_of_each_work()
        block = np.zeros((len(best) + 1, len(prior) + 2))  # Weights, bias, and log(works).
        block[0, -2:] = 1, chances_of_luck(trial.works)
        block[1:, :-2] = describe(trial)
        right = (at for at, one in enumerate(best, start=1) if one.work == trial.right_work)
        truths.append(offsets[-1] + next(right, 0))
        offsets.append(offsets[-1] + len(block))
        blocks.append(block)
    table, starts, sizes = np.concatenate(blocks), offsets[:-1], np.diff(offsets)
    options, fixed = np.ascontiguousarray(table[:, :-1]), table[:, -1]
    centre, pull = np.append(prior, 0), np.append(strength, BIAS_STRENGTH)
    mislabelled = np.where(np.equal(truths, starts), MISLABELLED["absent"], MISLABELLED["present"])
    trust = np.ones(len(trials))

    def chances(parameters: Numbers) -> Numbers:
        logits = options @ parameters + fixed
        return np.asarray(logits - np.repeat(np.logaddexp.reduceat(logits, starts), sizes))

    def loss(parameters: Numbers) -> tuple[float, Numbers]:
        log_chances, away = chances(parameters), parameters - centre
        expected = np.exp(log_chances) * np.repeat(trust, sizes)
        gradient = expected @ options - trust @ options[truths] + pull * away
        return -trust @ log_chances[truths] + pull @ away**2 / 2, gradient

    def curvature(parameters: Numbers) -> Numbers:
        weighted = options * np.exp(chances(parameters))[:, None]
        means = np.add.reduceat(weighted, starts)
        squares = (weighted.T * np.repeat(trust, sizes)) @ options - (means.T * trust) @ means
        return np.asarray(squares + np.diag(pull))

    fitted = centre
    for _ in range(4):  # Expectation-maximisation: a label that is beyond belief loses its say.
        fitted = minimize(loss, fitted, jac=True, hess=curvature, method="trust-exact").x
        believed = np.exp(chances(fitted)[truths])
        trust = believed / (believed + mislabelled)
    return fitted[:-1], float(fitted[-1])
