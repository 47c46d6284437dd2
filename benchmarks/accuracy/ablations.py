"""What each part of the rerank contributes: leave it out, fit again on dev, and measure.

python -m benchmarks.accuracy.ablations [--split dev]
"""

import json
from dataclasses import replace

import numpy as np

from benchmarks.accuracy.covers import FOLDERS
from benchmarks.common.datasets import Datasets
from singable.evaluation.trials import Trial, run_trials
from singable.matching import Searcher
from singable.matching.features import FEATURES
from singable.matching.rerank import Candidate
from singable.models.thresholds import GainRules
from singable_export.fitting import gather_trials, scoring_of
from singable_export.shipped.data import arguments
from singable_export.shipped.scoring import dev_sets

CANDIDATES_KEPT = 5  # Of the full system's best, so that each variant aligns few songs.
FALSE_ALARMS = 0.01
# Each leaves the mean gain of unrelated lines about where it was.
RULES: dict[str, dict[str, float]] = {
    "syllables in the gain": {"syllables": 0, "metre": 0, "base": 0.15},
    "theme in the gain": {"theme": 0, "base": 0.11},
    "metre in the gain": {"metre": 0, "base": 0.11},
    "commonness in the gain": {"commonness": 0, "base": -0.03},
    "same language in the gain": {"same_language": 0},
    "bonus for close pairs": {"bonus": 0},
    "two lines as one": {"merge_cost": 9, "worst_gain": -9},
    "order": {"jump_cost": 0, "jump_cost_per_log_line": 0},
}

Group = tuple[Searcher, list[Trial]]


def realigned(groups: list[Group], rules: GainRules) -> list[Trial]:
    """The trials, with their best candidates aligned again under other rules."""

    def again(searcher: Searcher, trial: Trial) -> Trial:
        songs = [candidate.position for candidate in trial.candidates[:CANDIDATES_KEPT]]
        thresholds = replace(searcher.reranker.thresholds, gains=rules)
        reranker = replace(searcher.reranker, thresholds=thresholds)
        return replace(trial, candidates=reranker.rerank(searcher.index, trial.query, songs))

    return [again(searcher, trial) for searcher, trials in groups for trial in trials]


def blinded(trials: list[Trial], measure: str) -> list[Trial]:
    """The trials, with one feature set to zero."""
    kept = np.array([name != measure for name in FEATURES])

    def blind(one: Candidate) -> Candidate:
        return replace(one, evidence=replace(one.evidence, features=one.evidence.features * kept))

    return [replace(trial, candidates=[*map(blind, trial.candidates)]) for trial in trials]


def measure(dev: list[Trial], test: list[Trial]) -> dict[str, float]:
    """Top-1, and the share of right answers that outscore all but 1% of the best wrong ones."""
    weights = np.array([*scoring_of(dev, [], "").weights.values()])
    test = [trial.scored_by(weights) for trial in test]
    wrong = [trial.without_its_version().candidates for trial in test]
    threshold = np.quantile([others[0].score for others in wrong if others], 1 - FALSE_ALARMS)
    firsts = [(t.candidates[0], t.right_work) for t in test if t.right_work is not None]
    scores = np.array([one.score if one.work == work else -np.inf for one, work in firsts])
    return {
        "top1": round(float(np.mean(scores > -np.inf)), 3),
        "found": round(float(np.mean(scores > threshold)), 3),
    }


def compare_variants(dev: list[Group], test: list[Group]) -> dict[str, dict[str, float]]:
    full = realigned(dev, GainRules()), realigned(test, GainRules())
    figures = {"nothing": measure(*full)}
    print("nothing", figures["nothing"], flush=True)
    for name in FEATURES:
        if name != "bias":
            figures[name] = measure(*(blinded(trials, name) for trials in full))
            print(name, figures[name], flush=True)
    for name, changes in RULES.items():
        rules = GainRules(**changes)
        figures[name] = measure(realigned(dev, rules), realigned(test, rules))
        print(name, figures[name], flush=True)
    return figures


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    args = parser.parse_args()
    datasets = Datasets(args.data, args.work)
    dev, test = [], []
    for folder, dev_set in zip(FOLDERS, dev_sets(datasets), strict=True):
        searcher, sets = datasets.queries(folder, args.split)
        given, made = gather_trials([dev_set])
        dev.append((searcher, given + made))
        queries = [one for name in sets if name != "new-words" for one in sets[name]]
        test.append((searcher, run_trials(searcher, queries)))
    print(json.dumps(compare_variants(dev, test)))


if __name__ == "__main__":
    main()
