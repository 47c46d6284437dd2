"""Augment clean lyrics to look as they reach the segmenter: pasted in one row, or transcribed.

Each run gets its own random kind of noise, so that no cue is ever sure to be there or to be right.
"""

import re
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from singable.lyrics.words import UNSPACED
from singable.models.segmenter.word_runs import WordRun
from singable_export.segmenter.labels import LabelledRun

Flags = NDArray[np.bool_]
Times = NDArray[np.floating]

WORD_ERROR_RATES = (0, 0.05, 0.15, 0.25, 0.4)
LINES_MISSED = 0.03
EXACT_TIMES = 0.12  # Of heard runs: as a better aligner would give them, with no segments.
# How many lines Whisper puts in a segment, and how often. Under 1, it also cuts lines in two.
LINES_PER_SEGMENT = {0.7: 0.1, 1: 0.5, 1.4: 0.12, 2: 0.18, 4: 0.1}

_PARTS = re.compile(r"(\W*)(.*?)(\W*)", re.DOTALL)
_UNSPACED = re.compile(f"[{UNSPACED}]")


def misheard(labelled: LabelledRun, chance: Generator) -> LabelledRun:
    """The run with some words garbled, dropped or doubled, and sometimes a whole line missed."""
    rate = chance.choice(WORD_ERROR_RATES)
    line_numbers = np.cumsum(labelled.labels) - labelled.labels
    missed = (chance.random(len(labelled)) < LINES_MISSED)[line_numbers]
    copies = chance.choice([0, 1, 2], len(labelled), p=[rate / 4, 1 - rate * 3 / 8, rate / 8])
    places = np.repeat(np.arange(len(labelled)), copies * ~missed)
    if not len(places):
        return labelled
    run = labelled.run.take(places.tolist())
    doubled = np.diff(places, prepend=-1) == 0
    garbled = doubled | (chance.random(len(places)) < rate * 0.6)
    words = [
        _garbled(word, chance.choice(run.words)) if wrong else word
        for word, wrong in zip(run.words, garbled, strict=True)
    ]
    ends = np.diff(line_numbers[places], append=line_numbers[-1] + labelled.labels[-1]) > 0
    return LabelledRun(replace(run, words=words), ends.astype(np.int8))


def as_pasted(labelled: LabelledRun, chance: Generator) -> WordRun:
    """The words as a person might paste them, with random capitals and punctuation."""
    ends = labelled.labels == 1
    capitals = _some(ends, chance.choice([0, 1], p=[0.55, 0.45]), chance)
    commas = _some(ends, chance.choice([0, 0.5, 0.95], p=[0.75, 0.15, 0.1]), chance)
    stops = _some(commas, chance.choice([0, 0.3, 1], p=[0.5, 0.4, 0.1]), chance)
    own_marks = chance.choice([0, 1], p=[0.35, 0.65])
    spaces = _some(ends, chance.choice([0, 1]), chance)
    return WordRun(_written(labelled, capitals, commas, stops, spaces, own_marks, chance))


def as_heard(labelled: LabelledRun, chance: Generator) -> WordRun:
    """The words as Whisper might write them, with its segments, punctuation and timing errors."""
    times = labelled.run.times if labelled.run.times is not None else _sung(labelled, chance)
    times = times * chance.uniform(0.85, 1.15)
    if chance.random() < EXACT_TIMES:
        return WordRun(as_pasted(labelled, chance).words, times)

    ends = labelled.labels == 1
    pauses = np.append(times[1:, 0] - times[:-1, 1], 0).clip(0)
    marked = np.array([word.rstrip()[-1:] in ",?!.，" for word in labelled.run.words])
    # Whisper errs where a listener would: at long notes, pauses and commas within a line.
    pull = np.log(0.15 + 2 * pauses + 0.5 * np.diff(times)[:, 0].clip(0)) + 0.7 * marked
    pull += 2 * ends + chance.normal(0, chance.uniform(0.3, 1), len(ends))
    lines = chance.choice(list(LINES_PER_SEGMENT), p=list(LINES_PER_SEGMENT.values()))
    phrases = _strongest(pull, ends.sum() / min(lines, 1) * chance.uniform(0.85, 1.15))
    segments = _grouped(phrases, pauses, lines, chance)

    within = phrases & ~segments
    capitals = _some(segments, chance.choice([0, 0.5, 1], p=[0.15, 0.1, 0.75]), chance)
    capitals |= _some(within, chance.choice([0, 0.5, 0.9], p=[0.6, 0.15, 0.25]), chance)
    commas = _some(within, chance.choice([0, 0.5, 0.9], p=[0.3, 0.3, 0.4]), chance)
    commas |= _some(segments, chance.choice([0, 0.6, 1], p=[0.65, 0.15, 0.2]), chance)
    stops = _some(commas & capitals, chance.choice([0, 0.5, 1]), chance)
    own_marks = chance.choice([0, 0.7, 1], p=[0.25, 0.35, 0.4])
    spaces = segments | _some(within, chance.choice([0, 1]), chance)
    words = _written(labelled, capitals, commas, stops, spaces, own_marks, chance, keep_ends=False)
    return WordRun(words, _aligned(times, segments, chance), None, segments.tolist())


def _some(flags: Flags, share: float, chance: Generator) -> Flags:
    return flags & (chance.random(len(flags)) < share)


def _strongest(pull: Times, count: float) -> Flags:
    return np.asarray(np.argsort(np.argsort(-pull)) < round(count))


def _grouped(phrases: Flags, pauses: Times, lines: float, chance: Generator) -> Flags:
    """The ends of segments of about `lines` phrases each. A long pause ends a segment early."""
    segments = np.zeros_like(phrases)
    waiting = 0
    for place in np.flatnonzero(phrases):
        waiting += 1
        if waiting + 0.4 * pauses[place] + chance.normal(0, 0.3) > lines - 0.35:
            segments[place], waiting = True, 0
    segments[-1] = True
    return segments


def _aligned(times: Times, segments: Flags, chance: Generator) -> Times:
    """The times with Whisper's errors: a pause, and part of a held note, goes to the next word.

    Real gaps show only between segments, whose own times are often whole seconds.
    """
    ends, starts, count = times[:-1, 1], times[1:, 0], len(times) - 1
    held = (ends - times[:-1, 0] - 0.4).clip(0)
    edges = ends + chance.beta(0.3, 2, count) * (starts - ends) - chance.beta(1, 2, count) * held
    edges += chance.laplace(0, chance.uniform(0.03, 0.12), count)
    aligned = np.stack([np.append(times[0, 0], edges), np.append(edges, times[-1, 1])], axis=1)

    grid, gaps = chance.choice([0.02, 0.2, 1]), chance.choice([0.2, 0.9])
    for place in np.flatnonzero(segments[:-1]):
        closes, opens = np.round((chance.normal((ends[place], starts[place]), 0.2) - 0.2) / grid)
        if chance.random() > gaps and starts[place] - ends[place] < 3:
            closes = opens = chance.choice([closes, opens])
        aligned[place, 1] = min(edges[place], closes * grid)
        aligned[place + 1, 0] = max(edges[place], opens * grid)
    return np.maximum.accumulate(aligned.ravel()).reshape(-1, 2)


def _sung(labelled: LabelledRun, chance: Generator) -> Times:
    """Made-up times for lyrics that have none, in a rhythm anywhere from strict to free."""
    ends, freedom = labelled.labels == 1, chance.choice([0.05, 0.3, 0.5])
    lengths = np.array([len(word.strip().encode()) for word in labelled.run.words])
    durations = chance.uniform(0.2, 0.5) * (lengths / lengths.mean()) ** min(2 * freedom, 0.7)
    durations *= chance.lognormal(2 * freedom * chance.random() * ends, freedom)
    breaths = _some(ends, 1 - freedom / 2, chance) | _some(~ends, freedom / 6, chance)
    pauses = breaths * chance.lognormal(chance.uniform(-1.5, 0.3) - 0.7 * ~ends, 1.5 * freedom)
    pauses += durations * chance.choice([0, 0.25])
    starts = np.cumsum(durations + pauses) - durations - pauses
    return np.stack([starts, starts + durations], axis=1)


def _garbled(word: str, other: str) -> str:
    opening, body, closing = _parts(word)
    return opening + body[:1] + _parts(other)[1][len(body) > 1 :].lower() + closing


def _written(
    labelled: LabelledRun,
    capitals: Flags,
    commas: Flags,
    stops: Flags,
    spaces: Flags,
    own_marks: float,
    chance: Generator,
    keep_ends: bool = True,
) -> list[str]:
    """The words with capitals and punctuation as the flags say.

    Each flag stands at the word before its break. `own_marks` is the share of the song's own
    punctuation that is kept.
    """
    ends = labelled.labels == 1
    kept = (chance.random(len(ends)) < own_marks) & (keep_ends | ~ends)
    parts = [_parts(word) for word in labelled.run.words]
    opens = np.append(True, ends[:-1])
    names = {body for (_, body, _), first in zip(parts, opens, strict=True) if not first}
    all_lower = not capitals.any() and chance.random() < 0.4
    words = []
    for place, (opening, body, closing) in enumerate(parts):
        if all_lower or (opens[place] and body not in names):
            body = body.lower()
        if capitals[place - 1] if place else capitals.any():
            body = body[:1].upper() + body[1:]
        space = " " if closing.endswith(" ") else ""
        if _UNSPACED.match(body) and (ends[place] or not kept[place]):
            space = " " * int(spaces[place])
        opening, mark = (opening, closing.strip()) if kept[place] else ("", "")
        mark = mark or ("." if stops[place] else "," if commas[place] else "")
        words.append(opening + body + mark + space)
    return words


def _parts(word: str) -> tuple[str, ...]:
    found = _PARTS.fullmatch(word)
    return found.groups() if found else ("", word, "")
