"""From lines to a verdict: encode, scan, align, weigh the evidence, decide."""

from singable.matching.encoding import LyricsEncoder
from singable.matching.scoring import Calibration, Scoring
from singable.matching.search import Outcome, Score, Searcher, SearchOptions
from singable.matching.statistics import Statistics, fit_statistics

__all__ = [
    "Calibration",
    "LyricsEncoder",
    "Outcome",
    "Score",
    "Scoring",
    "SearchOptions",
    "Searcher",
    "Statistics",
    "fit_statistics",
]
