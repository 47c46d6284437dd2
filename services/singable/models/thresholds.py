"""The constants whose right value depends on a line encoder's scale of similarity.

Each is a cosine between whitened vectors, or multiplies one. The defaults were tuned on the dev
queries, and suit `minilm`. A profile with another encoder can carry its own.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class GainRules:
    """What the rerank's alignment earns for a pairing, in units of cosine similarity."""

    # Added to the similarity of the two lines:
    syllables: float = 0.16
    base: float = 0.155
    # Taken off, because any two lines would score this much by luck:
    theme: float = 1.1
    metre: float = 0.18
    most_luck_in_same_words: float = 0.5  # From theme and metre together.
    commonness: float = 0.6
    same_language: float = 0.17
    # One close pairing says more than two loose ones, up to a point.
    bonus: float = 1.5
    bonus_until: float = 0.4
    worst_gain: float = -0.2
    merge_cost: float = 0.04
    jump_cost: float = 0.2
    jump_cost_per_log_line: float = 0.04


@dataclass(frozen=True, slots=True)
class OddsWeights:
    """A report's linear model of the log odds that two lines are versions of each other."""

    bias: float
    meaning: float
    trigrams: float
    syllables: float
    commonness: float
    merge: float


@dataclass(frozen=True, slots=True)
class Thresholds:
    """A profile's similarity thresholds, for encoding, searching, reports and grouping."""

    # Within one song, from "another line" to "the same line again". Stored weights depend on it.
    echo: tuple[float, float] = (0.6, 0.9)

    gains: GainRules = GainRules()
    # Unrelated lines seldom reach the first twice in three pairings, or the second at all.
    alike_in_a_run: float = 0.2
    alike_alone: float = 0.35
    alike_within_a_language: float = 0.1  # Added to both.
    stock: tuple[float, float] = (0.42, 0.65)  # Commonness, from a rare line to a stock one.
    quoted_gain: float = 0.6  # A run with the same words that earns less is a stock phrase.

    # Within one language a borrowed line keeps its words. Across two it keeps its sense and its
    # notes, and is often printed as two lines.
    odds_within_language: OddsWeights = OddsWeights(-0.8, 8, 12, 1, -5, -1)
    odds_across_languages: OddsWeights = OddsWeights(-0.6, 13, 0, 2.5, -3.5, 1)
    meaning_kept: float = 0.3  # About two in three translated lines reach this.
    meaning_lost: float = 0.12  # Nine in ten unrelated lines stay under this.

    # Between whole songs' vectors. Unrelated songs reach the first, and hardly any version lies
    # below it. Above the second, one song is a copy of the other.
    neighbour: float = 0.18
    copy: float = 0.9
