"""Whisper's segments, which may hold a whole verse, to lines of the size that lyrics have."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate, pairwise

from singable.lyrics.model import RawLine
from singable.transcription.words import UNSPACED, bare, split_words

# Most printed lyric lines have between 3 and 11 words. A line at either edge costs 1.
_USUAL_WORDS = 7
_WORDS_SPREAD = 4

# What a break costs, on the same scale. Whisper marks the lines that it hears with a capital.
_AT_SENTENCE_END = -1.5
_AT_CAPITAL_AFTER_COMMA = -1.2
_AT_CAPITAL = -0.8
_AT_COMMA = 0.2
_AT_DOUBTFUL_CAPITAL = 1.0
_AT_SPACE = 2.5
_INSIDE_A_PHRASE = 4.0

# A line holds about ten characters of Chinese, Japanese or Korean, and some thirty of Thai.
_WORDS_PER_SYLLABLE_SIGN = 0.7
_WORDS_PER_THAI_LETTER = 0.25
_SYLLABLE_SIGN = re.compile(f"[{UNSPACED}가-힣]")
_THAI_LETTER = re.compile("[\u0e01-\u0e5b]")
_UNSPACED_ENDING = re.compile(f"[{UNSPACED}ー\u0e01-\u0e5b]$")

# Pieces of one sentence follow each other at once; after a longer pause a new line has begun.
_MAX_PAUSE_SECONDS = 1.0

_SENTENCE_ENDS = tuple(".!?…。！？؟।")
_TITLES = frozenset({"Mr.", "Mrs.", "Ms.", "Dr.", "St."})
# German capitalises every noun, so only a capital on one of these words says anything.
_GERMAN_OPENERS = re.compile(
    r"aber|als|an|auf|aus|bis|da|dann|das|dass|de[mnr]|denn|die|doch|du|[dkms]?eine?|er|es|für"
    r"|ich|im|in|mit|nur|ob|oh|so|und|von|was|weil|wenn|wie|wir|wo|zu"
)


def break_into_lines(segment: RawLine, language: str) -> list[RawLine]:
    """Split where it costs least, sharing the segment's time among its lines by their length."""
    words = split_words(segment.text)
    if not words:
        return []
    reach = [0.0, *accumulate(_length(word) for word in words)]
    break_costs = [0.0, *(_break_cost(a, b, language) for a, b in pairwise(words))]

    # best[n] is the cheapest way to set the first n words: its cost, and where its lines start.
    best: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
    for end in range(1, len(words) + 1):
        best.append(
            min(
                (cost + break_costs[start] + _line_cost(reach[end] - reach[start]), (*cuts, start))
                for start, (cost, cuts) in enumerate(best)
            )
        )

    def time_at(word: int) -> float | None:
        if segment.start is None or segment.end is None:
            return None
        return round(segment.start + (segment.end - segment.start) * reach[word] / reach[-1], 2)

    return [
        replace(segment, text="".join(words[a:b]).strip(), start=time_at(a), end=time_at(b))
        for a, b in pairwise((*best[-1][1], len(words)))
    ]


def mend_sentences(lines: Iterable[RawLine]) -> list[RawLine]:
    """Rejoin a line-sized sentence that the end of a segment or window cut in two."""
    mended: list[RawLine] = []
    for line in lines:
        if mended and _completes(mended[-1], line):
            head = mended.pop()
            confidence = min(head.confidence, line.confidence)
            mended.append(RawLine(f"{head.text} {line.text}", head.start, line.end, confidence))
        else:
            mended.append(line)
    return mended


def _completes(head: RawLine, tail: RawLine) -> bool:
    return (
        head.text[-1].isalpha()
        and tail.text[0].islower()
        and tail.text.endswith(_SENTENCE_ENDS)
        and (tail.start or 0.0) - (head.end or 0.0) <= _MAX_PAUSE_SECONDS
        and len(f"{head.text} {tail.text}".split()) <= _USUAL_WORDS + _WORDS_SPREAD
    )


def _length(word: str) -> float:
    signs, thai = len(_SYLLABLE_SIGN.findall(word)), len(_THAI_LETTER.findall(word))
    return signs * _WORDS_PER_SYLLABLE_SIGN + thai * _WORDS_PER_THAI_LETTER or 1.0


def _line_cost(length: float) -> float:
    return ((length - _USUAL_WORDS) / _WORDS_SPREAD) ** 2


def _break_cost(before: str, after: str, language: str) -> float:
    ending = before.rstrip().rstrip("\"'”’»」』")
    following = bare(after).partition(" ")[0]
    if ending in _TITLES or not following:
        return _INSIDE_A_PHRASE
    if ending.endswith(_SENTENCE_ENDS):
        return _AT_SENTENCE_END

    capital = after.lstrip("¿¡\"'“«")[:1].isupper()
    pronoun = language == "en" and following == "i"
    opens_line = capital and not pronoun and after.strip() not in _TITLES
    if language == "de" and not _GERMAN_OPENERS.fullmatch(following):
        opens_line = False
    if ending.endswith(tuple(",;:，、；،")):
        return _AT_CAPITAL_AFTER_COMMA if opens_line else _AT_COMMA
    if not before[-1].isspace():
        return _INSIDE_A_PHRASE
    if opens_line or _UNSPACED_ENDING.search(ending):
        # Between two capitalised words is more likely the middle of a name.
        return _AT_DOUBTFUL_CAPITAL if ending[:1].isupper() else _AT_CAPITAL
    return _AT_DOUBTFUL_CAPITAL if pronoun else _AT_SPACE
