"""Lyrics: the value itself, and how it is read from and written to users' files."""

from singable.lyrics.assemble import assemble
from singable.lyrics.decoding import decode_text, read_text
from singable.lyrics.language_codes import normalise_language
from singable.lyrics.model import UNDETERMINED, LeftOut, Line, Lyrics, RawLine
from singable.lyrics.parsing import parse_lyrics
from singable.lyrics.syllables import count_syllables
from singable.lyrics.writing import format_lyrics

# A catalogue records this. Raise it whenever the same text would give other lines, languages or
# syllable counts, so that `reindex` reads the stored songs again.
READING_RULES: int = 3

__all__ = [
    "READING_RULES",
    "UNDETERMINED",
    "LeftOut",
    "Line",
    "Lyrics",
    "RawLine",
    "assemble",
    "count_syllables",
    "decode_text",
    "format_lyrics",
    "normalise_language",
    "parse_lyrics",
    "read_text",
]
