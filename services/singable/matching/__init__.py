"""From lines to a verdict: encode, scan, align, weigh the evidence, decide."""

from singable.matching.encoding import LyricsEncoder
from singable.matching.matches import without_text
from singable.matching.rerank import Reranker
from singable.matching.scoring import Calibration, Scoring
from singable.matching.search import Outcome, Score, Searcher, SearchOptions, has_lyrics
from singable.matching.statistics import Statistics, fit_statistics

__all__ = [
    "Calibration",
    "LyricsEncoder",
    "Outcome",
    "Reranker",
    "Score",
    "Scoring",
    "SearchOptions",
    "Searcher",
    "Statistics",
    "fit_statistics",
    "has_lyrics",
    "without_text",
]
