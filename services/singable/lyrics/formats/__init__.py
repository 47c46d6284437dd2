"""One reader for each lyric format, chosen by content. Readers give rows; cleaning comes after."""

import re
from collections.abc import Iterable

from singable.errors import UnreadableInputError
from singable.lyrics.formats import (
    chordpro,
    lrc,
    markup,
    plain,
    services,
    substation,
    subtitles,
    timed_rows,
    ultrastar,
)
from singable.lyrics.garbling import mended
from singable.lyrics.model import Row

_LINE_BREAK = re.compile("\r\n|[\r\v\f\x85\u2028\u2029]")
# Colour codes, controls, soft hyphens, zero-width spaces, direction and byte-order marks, lone
# surrogates, and the carriage return as Excel spells it.
# The zero-width joiners stay: Persian and Indic spelling needs them.
_INVISIBLE = re.compile(
    r"\x1b\[[\d;]{0,20}[A-Za-z]|_x000D_|"
    "[\0-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069"
    "\ud800-\udfff\ufeff\ufffe\uffff]"
)
# Read as plain text, these would give lines of code.
_OTHER_DOCUMENTS = {
    "an RTF document": re.compile(r"\{\\rtf"),
    "a PDF document": re.compile(r"%PDF-"),
    "a whole web page": re.compile(r"<!doctype html|<html\b", re.IGNORECASE),
    "a CWR registration file": re.compile(r"HDR(?:[A-Z]{2}[\dA-Z ]{4}|\d{4}).*\nGRH"),
    "a cue sheet": re.compile(r'(?:[A-Z]{3,10} .*\n){0,20}FILE ".*\n\s*TRACK \d'),
    "a SongSelect USR file": re.compile(r"\[File\]\nType="),
    "a KSC karaoke script": re.compile(r"karaoke ?(?::=|\.\w+ ?[(;:])"),
    "MicroDVD subtitles": re.compile(r"\{\d+\}\{\d*\}"),
    "encrypted or in Base64": re.compile(r"(?=.{0,60}\d)(?:[A-Za-z\d+/]{60,}+\n?)++[\w+/=]*+\s*\Z"),
    "a playlist": re.compile(
        r"#EXTM3U|\[playlist\]\s|ffconcat version"
        r"|(?:.{1,400}\.(?:mp3|flac|m4a|ogg|opus|wav)(?:\n\s*+|\Z))++\Z"
    ),
}


def read_rows(text: str, language: str | None = None) -> Iterable[Row]:
    """The rows of `text` that are not blank, in sung order, without their format's syntax."""
    text = _tidied(text)
    if services.recognises(text):
        text = _tidied(services.unwrap(text))
    if "\n" not in text.rstrip():  # Database exports leave line breaks escaped.
        text = re.sub(r"(?:\\r)?\\n", "\n", text)
    for kind, opening in _OTHER_DOCUMENTS.items():
        if opening.match(text):
            raise UnreadableInputError(f"the text is {kind}, not lyrics: save them as plain text")
    if markup.recognises(text):
        return markup.read(text, language)
    if substation.recognises(text):
        return substation.read(text)
    if subtitles.recognises(text):
        return subtitles.read(text)
    if ultrastar.recognises(text):
        return ultrastar.read(text)
    if lrc.recognises(text):
        return lrc.read(text, language)
    if timed_rows.recognises(text):
        return timed_rows.read(text)
    return chordpro.read(text) if chordpro.recognises(text) else plain.read(text)


def _tidied(text: str) -> str:
    return visible(_LINE_BREAK.sub("\n", mended(text))).replace("\xa0", " ").lstrip()


def visible(text: str) -> str:
    """`text` without characters that show nothing, or that would steer a terminal."""
    return _INVISIBLE.sub("", text)
