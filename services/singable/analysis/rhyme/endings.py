"""Finds the word that a line ends on, and gives it to its language's rules."""

import re
import unicodedata

from singable.analysis.rhyme import english, german, korean, spanish
from singable.analysis.rhyme.sound import SILENT, Ending
from singable.lyrics import Line
from singable.lyrics.syllables.numerals import spell_numbers

_RULES = {"en": english.ending, "es": spanish.ending, "de": german.ending, "ko": korean.ending}
LANGUAGES = frozenset(_RULES)

_LAST_CHARACTERS = 80
_BACKING_VOCAL = re.compile(r"(?<=\S)\s*\([^()]*\)\W*$")
_WORD = re.compile(r"[가-힣]+|[^\W\d_가-힣](?:[^\W\d_가-힣]|')*")


def ending_of(line: Line) -> Ending:
    """How the line's end sounds, or `SILENT` if there are no rules for it."""
    if line.language not in LANGUAGES:
        return SILENT
    text = unicodedata.normalize("NFKC", line.text[-_LAST_CHARACTERS:]).replace("’", "'")
    words = _WORD.findall(spell_numbers(_BACKING_VOCAL.sub("", text).lower(), line.language))
    if not words:
        return SILENT
    if korean.is_hangul(words[-1]):
        return korean.ending(words[-1])
    # Latin letters in a Korean line are nearly always English.
    return _RULES["en" if line.language == "ko" else line.language](words[-1])
