"""Parses source text in any format into `Lyrics`. Pure, so stored songs can be parsed again."""

from dataclasses import replace

from singable.limits import (
    DEFAULT_LIMITS,
    ROWS_PER_LINE,
    Limits,
    check_size,
    row_weight,
    too_many_lines,
)
from singable.lyrics.assemble import assemble
from singable.lyrics.cleaning import clean, lines_of, shown
from singable.lyrics.formats import read_rows
from singable.lyrics.karaoke import join_words
from singable.lyrics.model import LeftOut, Lyrics, RawLine
from singable.lyrics.splitting import Splitter, split_line


def parse_lyrics(
    text: str,
    language: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    split: Splitter | None = None,
) -> Lyrics:
    """The sung lines of `text`, whatever its format. A placeholder has none."""
    lines, left_out = _parse(text, language, limits, split)
    return replace(assemble(lines, language), left_out=left_out)


def parse_lines(
    text: str,
    language: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
    split: Splitter | None = None,
) -> list[RawLine]:
    """The sung lines of `text`, before their language and syllables are derived.

    Overlong rows are cut by `split`, or else by rule.
    """
    return _parse(text, language, limits, split)[0]


def _parse(
    text: str, language: str | None, limits: Limits, split: Splitter | None
) -> tuple[list[RawLine], tuple[LeftOut, ...]]:
    check_size(len(text.encode(errors="replace")), "the text", limits)
    rows, weight = [], 0
    left_out: dict[LeftOut, None] = {}
    for row in read_rows(text, language):
        if isinstance(row, LeftOut):
            left_out[row] = None
            continue
        rows.append(row)
        weight += row_weight(row.text)
        if weight > limits.max_lyrics_lines * ROWS_PER_LINE:
            raise too_many_lines(limits)

    parts = clean(join_words(rows), language)
    left_out |= {LeftOut(part.text, part.reason): None for part in parts if part.reason}
    sung = [part for part in parts if not part.reason]
    # By rule first in any case: that refuses too long a text before a model is spent on it.
    lines = []
    for line in lines_of(sung, split_line):
        lines.append(line)
        if len(lines) > limits.max_lyrics_lines:
            raise too_many_lines(limits)
    if split and len(lines) > len(sung):
        lines = list(lines_of(sung, split))
    return lines, shown(left_out)
