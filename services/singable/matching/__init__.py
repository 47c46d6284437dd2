"""From lyrics to a verdict: encode, shortlist, Chamfer, align, judge. `search.py` leads."""

from singable.matching.encoding import LyricsEncoder
from singable.matching.matches import without_text
from singable.matching.rerank import Reranker
from singable.matching.scoring import Calibration, Scoring
from singable.matching.search import Outcome, Score, Searcher, SearchOptions, has_lyrics
from singable.matching.statistics import DamagedStatisticsError, Statistics, fit_statistics

__all__ = [
    "Calibration",
    "DamagedStatisticsError",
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
