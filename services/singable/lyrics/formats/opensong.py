"""OpenSong, whose `<lyrics>` is text in which a row's first character says what the row is."""

import re
from collections import defaultdict
from collections.abc import Iterator
from textwrap import dedent
from xml.etree.ElementTree import Element

from singable.lyrics.formats.elements import in_order
from singable.lyrics.model import LeftOut, Row, Unsung

_UNSUNG = {".": Unsung.CHORDS, ";": Unsung.COMMENT, "[": Unsung.LABEL}
_PAGE_BREAKS = ("---", "-!!")


def read(song: Element) -> Iterator[Row]:
    """The rows, in the order of the song's `<presentation>`."""
    verses: dict[str, list[str]] = defaultdict(list)
    section = ""
    text = song.findtext("lyrics", "")
    if text.lstrip().startswith("["):  # An XML editor may have indented every row.
        text = dedent(text)
    for row in text.split("\n"):
        if row[:1] in _UNSUNG:
            yield LeftOut(row, _UNSUNG[row[0]])
            section = row[1:].partition("]")[0].strip().lower() if row[0] == "[" else section
        elif row.strip() and not row.startswith(_PAGE_BREAKS):
            # Verses that share their chords are interleaved, each row after its verse's number.
            number = row[0] if row[0] in "123456789" else ""
            # Underscores stretch a word under its chords, and bars break a line or a slide.
            words = re.sub(r"\|+", "\n", row[len(number) :].replace("_", ""))
            verses[section + number].append(words)
    yield from in_order(verses, song.findtext("presentation", ""))
