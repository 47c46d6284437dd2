"""Checks whether each line of a translation keeps its original's syllables, meaning and rhyme."""

from collections.abc import Sequence

import numpy as np

from singable.analysis.form import Form
from singable.analysis.results import Fit, LineCheck, Meaning, Pair, Rhyme
from singable.matching.results import Passage
from singable.models.thresholds import Thresholds

NEAR_FIT = 0.15  # Of the original's syllables, and at least one: a singer can slur or split a note.
WORST_FIT = 0.5
RHYME_FAULTS = {None: 0.0, "kept": 0.0, "moved": 0.4, "lost": 1.0}
SHARES = {"meaning": 0.45, "syllables": 0.4, "rhyme": 0.15}


def check_translation(
    pairs: Sequence[Pair],
    unpaired: Sequence[Passage],
    ours: Form,
    theirs: Form,
    thresholds: Thresholds,
) -> tuple[LineCheck, ...]:
    """A check of each line, worst first. A repeated line is listed once, where it does worst."""
    checks = [
        _check(pair, rhyme, thresholds)
        for pair, rhyme in zip(pairs, _rhymes(pairs, ours, theirs), strict=True)
    ]
    checks += [
        LineCheck(line, None, None, None, "lost", None, SHARES["meaning"]) for line in unpaired
    ]
    once: dict[tuple[int, int], LineCheck] = {}
    for check in sorted(checks, key=lambda check: (-check.severity, check.query.first_line)):
        first, last = check.query.first_line - 1, check.query.last_line - 1
        once.setdefault((ours.firsts[first], ours.firsts[last]), check)
    return tuple(once.values())


def _check(pair: Pair, rhyme: Rhyme | None, thresholds: Thresholds) -> LineCheck:
    extra, notes = abs(pair.query.syllables - pair.song.syllables), max(1, pair.song.syllables)
    fit: Fit = "fits" if not extra else "near" if extra <= max(1, NEAR_FIT * notes) else "off"
    similarity, kept, lost = pair.similarity, thresholds.meaning_kept, thresholds.meaning_lost
    meaning: Meaning = "kept" if similarity >= kept else "loose" if similarity >= lost else "lost"
    severity = (
        SHARES["meaning"] * float(np.interp(similarity, (0, kept), (1, 0)))
        + SHARES["syllables"] * min(1, extra / notes / WORST_FIT)
        + SHARES["rhyme"] * RHYME_FAULTS[rhyme]
    )
    return LineCheck(pair.query, pair.song, similarity, fit, meaning, rhyme, round(severity, 3))


def _rhymes(pairs: Sequence[Pair], ours: Form, theirs: Form) -> list[Rhyme | None]:
    """What became of each pair's rhyme, or None where that cannot be told.

    It is kept if the line rhymes with the translation of a line that its original rhymes with.
    """
    ends = [(pair.query.last_line - 1, pair.song.last_line - 1) for pair in pairs]
    original_rhymes, own_rhymes = theirs.rhymes(), ours.rhymes()
    verdicts: list[Rhyme | None] = []
    for at, (line, original) in enumerate(ends):
        _, wanted = original_rhymes.get(original, ("", []))
        reach = max((abs(other - original) for other in wanted), default=0)
        nearby = ends[max(0, at - reach) : at + reach + 1]
        partners = [ours.endings[own] for own, other in nearby if other in wanted]
        if not (ours.endings[line].language and any(one.language for one in partners)):
            verdicts.append(None)
        elif any(map(ours.endings[line].rhymes, partners)):
            verdicts.append("kept")
        else:
            verdicts.append("moved" if line in own_rhymes else "lost")
    return verdicts
