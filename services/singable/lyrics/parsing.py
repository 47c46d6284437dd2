"""Parses source text in any format into `Lyrics`. Pure, so stored songs can be parsed again."""

from collections.abc import Callable, Iterable

from singable.limits import (
    DEFAULT_LIMITS,
    ROWS_PER_LINE,
    Limits,
    check_size,
    row_weight,
    too_many_lines,
)
from singable.lyrics.assemble import assemble
from singable.lyrics.cleaning import clean_lines
from singable.lyrics.formats import read_rows
from singable.lyrics.model import Lyrics, RawLine
from singable.lyrics.splitting import LONGEST_PIECE, Splitter, fits


def parse_lyrics(
    text: str,
    language: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    split: Splitter | None = None,
) -> Lyrics:
    """The sung lines of `text`, whatever its format. A placeholder has none."""
    return assemble(parse_lines(text, language, limits, split), language)


def parse_lines(
    text: str,
    language: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    split: Splitter | None = None,
) -> list[RawLine]:
    """The sung lines of `text`, before their language and syllables are derived.

    Overlong rows are cut by `split`, or else by rule.
    """
    check_size(len(text.encode(errors="replace")), "the text", limits)
    most = limits.max_lyrics_lines
    rows = _at_most(most * ROWS_PER_LINE, read_rows(text, language), row_weight, limits)
    # By rule first in any case: that refuses too long a text before a model is spent on it.
    lines = _at_most(most, clean_lines(rows), lambda _: 1, limits)
    if split and not all(fits(row.text, LONGEST_PIECE) for row in rows):
        return list(clean_lines(rows, split))
    return lines


def _at_most(
    count: int, lines: Iterable[RawLine], weight: Callable[[str], int], limits: Limits
) -> list[RawLine]:
    taken = []
    for line in lines:
        count -= weight(line.text)
        if count < 0:
            raise too_many_lines(limits)
        taken.append(line)
    return taken
