"""Derives language and syllables, turning raw lines into `Lyrics`."""

from collections.abc import Iterable

from singable.lyrics.language import detect_language, normalise_language
from singable.lyrics.model import Line, Lyrics, RawLine
from singable.lyrics.syllables import count_syllables


def assemble(
    lines: Iterable[RawLine], language: str | None = None, heard_by: str | None = None
) -> Lyrics:
    raw = list(lines)
    song = normalise_language(language) if language else detect_language([x.text for x in raw])
    built = []
    for line in raw:
        own = "en" if song in ("ko", "ja", "zh", "ru") and line.text.isascii() else song
        syllables = count_syllables(line.text, own)
        built.append(Line(line.text, own, syllables, line.start, line.end, line.confidence))
    return Lyrics(tuple(built), song, heard_by)
