"""Turns a format's rows into the lines that are sung."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

from singable.lyrics import non_lyrics
from singable.lyrics.chords import INLINE_CHORD, chord_rows
from singable.lyrics.formats import visible
from singable.lyrics.model import RawLine
from singable.lyrics.placeholders import is_placeholder
from singable.lyrics.splitting import LONGEST_LINE, LONGEST_PIECE, Splitter, fits, split_line

# Musical notes, and rules or drawings made of punctuation.
_DECORATION = re.compile(r"[♪♫♬♩🎵🎶]|[\W_]{40,}")
# Kana in brackets straight after kanji only say how to read them.
_FURIGANA = re.compile(r"(?<=[\u4e00-\u9fff々])[(（《][ぁ-ゖ]{1,8}[)）》]")
_SQUARE_BRACKET = re.compile(r"[\[\]]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_LONGEST_NOTICE = 3  # lines


def clean_lines(rows: Sequence[RawLine], split: Splitter = split_line) -> Iterator[RawLine]:
    """The sung lines among `rows`. Lazy, so that an endless paragraph can be refused early."""
    # A format may repeat one row thousands of times; it is cleaned once.
    cleaned = {text: _sung_parts(text) for text in {row.text for row in rows}}
    if chords := chord_rows({part for parts in cleaned.values() for part in parts}):
        cleaned = {
            text: [part for part in parts if part not in chords] for text, parts in cleaned.items()
        }
    sung = _without_bylines([(row, cleaned[row.text]) for row in rows if cleaned[row.text]])
    opening = list(islice((part for _, parts in sung for part in parts), _LONGEST_NOTICE + 1))
    if len(opening) <= _LONGEST_NOTICE and all(map(is_placeholder, opening)):
        return
    # A song on one row has lost its line breaks, so it is split sooner than a row among others.
    longest = LONGEST_PIECE if len(opening) == 1 else LONGEST_LINE
    for row, parts in sung:
        if parts == [row.text] and row.start is None and fits(row.text, longest):
            yield row
        else:
            yield from _share_time(row, parts, longest, split)


def _sung_parts(text: str) -> list[str]:
    """What is sung in a row: usually one part or none, more if it holds breaks or labels."""
    if non_lyrics.is_plainly_sung(text):
        return [unicodedata.normalize("NFC", text.rstrip())]
    parts = []
    for row in visible(text).split("\n"):
        row = unicodedata.normalize("NFC", _DECORATION.sub(" ", _tidy(row))).strip()
        for part in non_lyrics.BRACKETED_LABEL.split(non_lyrics.GLUED_LEFTOVER.sub("", row)):
            if words := _sung_words(part):
                parts.append(words)
    return parts


def _sung_words(part: str) -> str:
    part = _tidy(non_lyrics.REPEAT_MARK.sub(" ", INLINE_CHORD.sub("", _FURIGANA.sub("", part))))
    if label := non_lyrics.LEADING_LABEL.match(part):
        part = part[label.end() :]
    if not _LETTER_OR_DIGIT.search(part) or non_lyrics.is_unsung(part):
        return ""
    # Hymnals put optional verses in square brackets. The words are sung all the same.
    return unicodedata.normalize("NFC", _tidy(_SQUARE_BRACKET.sub("", part)))


def _tidy(text: str) -> str:
    return " ".join(text.split())


def _without_bylines(sung: list[tuple[RawLine, list[str]]]) -> list[tuple[RawLine, list[str]]]:
    first, last = 0, len(sung)
    while first < last and _are_bylines(sung[first][1]):
        first += 1
    while first < last and _are_bylines(sung[last - 1][1]):
        last -= 1
    return sung[first:last]


def _are_bylines(parts: list[str]) -> bool:
    return len(parts) <= _LONGEST_NOTICE and all(map(non_lyrics.is_byline, parts))


def _share_time(row: RawLine, parts: list[str], longest: int, split: Splitter) -> Iterator[RawLine]:
    """The lines of one row, each with a share of the row's time in proportion to its length."""
    pieces = (piece for part in parts for piece in split(part, longest))
    if row.start is None or row.end is None or row.end < row.start:
        yield from (RawLine(piece, row.start) for piece in pieces)
        return
    pace = (row.end - row.start) / sum(_letters(part) for part in parts)
    sung = 0
    for piece in pieces:
        start = round(row.start + sung * pace, 3)
        sung += _letters(piece)
        yield RawLine(piece, start, round(row.start + sung * pace, 3))


def _letters(text: str) -> int:
    return len(text) - text.count(" ")
