"""Turns a format's rows into the lines that are sung."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from singable.lyrics import non_lyrics
from singable.lyrics.chords import INLINE_CHORD, chord_rows
from singable.lyrics.credits import mark_credits, split_off_singers
from singable.lyrics.formats import visible
from singable.lyrics.model import LeftOut, Part, RawLine, Unsung
from singable.lyrics.placeholders import is_notice, is_notice_beside_lyrics
from singable.lyrics.splitting import LONGEST_LINE, LONGEST_PIECE, Splitter, fits
from singable.lyrics.translations import mark_headed_versions, mark_translations

# Musical notes, and rules or drawings made of punctuation.
_DECORATION = re.compile(r"[♪♫♬♩🎵🎶]|[\W_]{40,}")
# Kana in brackets straight after kanji only say how to read them.
_FURIGANA = re.compile(r"(?<=[\u4e00-\u9fff々])[(（《][ぁ-ゖ]{1,8}[)）》]")
_SQUARE_BRACKET = re.compile(r"[\[\]]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_AMONG_WORDS = (
    (_FURIGANA, "", Unsung.READING),
    (INLINE_CHORD, "", Unsung.CHORDS),
    (non_lyrics.REPEAT_MARK, " ", Unsung.LABEL),
)

_Piece = tuple[str, Unsung | None]


def clean(rows: Sequence[RawLine], language: str | None) -> list[Part]:
    """The parts of the rows, with a reason on each that is not sung.

    Rules about one row come first, and then those that need the whole song.
    """
    # A format may repeat one row thousands of times; it is cleaned once.
    pieces = {text: list(_pieces(text)) for text in {row.text for row in rows}}
    parts = [Part(text, row, reason) for row in rows for text, reason in pieces[row.text]]
    chords = chord_rows({part.text for part in _sung(parts)})
    for part in parts:
        if part.text in chords:
            part.reason = Unsung.CHORDS
    mark_headed_versions(parts)
    mark_credits(parts)
    parts = split_off_singers(parts)
    _mark_notices(_sung(parts))
    parts += mark_translations(_sung(parts), language)
    for part in _sung(parts):
        if "[" in part.text or "]" in part.text:
            # Hymnals put optional verses in square brackets. The words are sung all the same.
            part.text = unicodedata.normalize("NFC", _tidy(_SQUARE_BRACKET.sub("", part.text)))
    return parts


def lines_of(sung: Sequence[Part], split: Splitter) -> Iterator[RawLine]:
    """The lines that the sung parts make. Lazy, so that an endless paragraph is refused early."""
    # A song on one row has lost its line breaks, so it is split sooner than a row among others.
    longest = LONGEST_PIECE if len(sung) == 1 else LONGEST_LINE
    for _, (first, *others) in groupby(sung, lambda part: id(part.row)):
        row = first.row
        if not others and first.text == row.text and row.start is None and fits(row.text, longest):
            yield row
        else:
            yield from _share_time(row, [part.text for part in (first, *others)], longest, split)


def shown(left_out: Iterable[LeftOut]) -> tuple[LeftOut, ...]:
    """The pieces that have any text, each once and on one row."""
    tidied = (LeftOut(_tidy(visible(one.text)), one.reason) for one in left_out)
    return tuple(dict.fromkeys(one for one in tidied if one.text))


def _sung(parts: list[Part]) -> list[Part]:
    return [part for part in parts if not part.reason]


def _pieces(text: str) -> Iterator[_Piece]:
    """The pieces of a row: usually one, more if it holds breaks or labels."""
    if non_lyrics.is_plainly_sung(text):
        yield unicodedata.normalize("NFC", text.rstrip()), None
        return
    for row in visible(text).split("\n"):
        row = unicodedata.normalize("NFC", _DECORATION.sub(" ", _tidy(row))).strip()
        if leftovers := non_lyrics.GLUED_LEFTOVER.findall(row):
            yield from ((leftover, Unsung.WEB_PAGE) for leftover in leftovers)
            row = non_lyrics.GLUED_LEFTOVER.sub("", row)
        start = 0
        for label in non_lyrics.BRACKETED_LABEL.finditer(row):
            yield from _words_and_marks(row[start : label.start()])
            yield label[0], Unsung.LABEL
            start = label.end()
        yield from _words_and_marks(row[start:])


def _words_and_marks(text: str) -> Iterator[_Piece]:
    for mark, replacement, reason in _AMONG_WORDS:
        if found := mark.findall(text):
            yield from ((one, reason) for one in dict.fromkeys(found))
            text = mark.sub(replacement, text)
    text = unicodedata.normalize("NFC", _tidy(text))
    if label := non_lyrics.LEADING_LABEL.match(text):
        yield label[0], Unsung.LABEL
        text = text[label.end() :]
    if _LETTER_OR_DIGIT.search(text):
        yield text, non_lyrics.why_unsung(text)


def _tidy(text: str) -> str:
    return " ".join(text.split())


def _mark_notices(sung: list[Part]) -> None:
    if not is_notice([part.text for part in sung]):
        sung = [part for part in sung[:1] + sung[-2:] if is_notice_beside_lyrics(part.text)]
    for part in sung:
        part.reason = Unsung.NOTICE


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
