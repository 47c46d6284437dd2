"""Splits lyrics that have lost their line breaks, by rule."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator

# Takes a row and the most columns that one line may have; gives its lines, with every word.
Splitter = Callable[[str, int], Iterable[str]]

# Lengths are in columns, where a Chinese, Japanese or Korean character takes two.
LONGEST_LINE = 120  # Fewer than 1 written line in 1,000 is longer.
LONGEST_PIECE = 72
_USUAL_PIECE = 32
_SHORTEST_PIECE = 12

_SENTENCE_ENDS = ".!?;:…。！？；：।؟"
_PAUSES = ",，、—–،"
_KOREAN_CLAUSE_ENDS = "다요네라까죠해어아게서고니"
_CLOSERS = "\"'”’»)）」』"
_OPENERS = "\"'“‘„«(（「『¿¡"
_SEPARATORS = "/|"
# Capitalised wherever they stand, so weak evidence of a new line.
_ALWAYS_CAPITAL = ("I ", "I'", "I’")


def split_line(text: str, longest: int = LONGEST_LINE) -> Iterator[str]:
    """`text` itself if it fits in `longest` columns, else pieces that hold all of its words."""
    if fits(text, longest):
        yield text
        return
    start = 0
    while start < len(text):
        cut = _best_cut(text, start)
        if piece := text[start:cut].strip(" " + _SEPARATORS):
            yield piece
        start = cut


def _best_cut(text: str, start: int) -> int:
    """Where the piece that begins at `start` ends: a strong break near the usual length."""
    best, best_score = start + 1, float("-inf")
    size = 0
    for cut in range(start + 1, len(text) + 1):
        size += _columns(text[cut - 1])
        if size > LONGEST_PIECE:
            break
        score = _break_strength(text, cut) - abs(size - _USUAL_PIECE) / 12
        if size < _SHORTEST_PIECE or (cut < len(text) and fits(text, _SHORTEST_PIECE - 1, cut)):
            score -= 4
        if score > best_score:
            best, best_score = cut, score
    return best


def _break_strength(text: str, cut: int) -> float:
    if cut == len(text):
        return 3
    before, after = text[cut - 1], text[cut]
    if after in " " + _SENTENCE_ENDS + _PAUSES or unicodedata.category(after).startswith("M"):
        return -20
    ending = text[max(0, cut - 4) : cut].rstrip(" " + _CLOSERS)[-1:] or " "
    opening = text[cut : cut + 4].lstrip(_OPENERS)
    punctuation = 3 if ending in _SENTENCE_ENDS else 2 if ending in _PAUSES else 0
    if ending in _KOREAN_CLAUSE_ENDS:
        punctuation = 1
    capital = 1 if opening.startswith(_ALWAYS_CAPITAL) else 2.5 if opening[:1].isupper() else 0
    if before == " ":
        return (
            8 if ending in _SEPARATORS else -20 if after in _SEPARATORS else punctuation + capital
        )
    if after in _CLOSERS or before in _OPENERS:
        return -20
    if _columns(before) == 2:
        return punctuation or -3
    # Breaks deleted outright leave "the rainAnd" and "the rain,And".
    if after.isupper() and (before.islower() or punctuation):
        return 4
    return -10


def fits(text: str, most: int, start: int = 0) -> bool:
    """Whether `text` takes at most this many columns."""
    length = len(text) - start
    return length * 2 <= most or (length <= most and columns(text[start:]) <= most)


def columns(text: str) -> int:
    """The width of `text` in columns."""
    return sum(map(_columns, text))


def _columns(character: str) -> int:
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
