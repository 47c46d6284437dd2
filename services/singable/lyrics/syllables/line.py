"""Splits a line by script and gives each part to the rules that fit it."""

import re
from collections.abc import Callable

from singable.lyrics.model import UNDETERMINED
from singable.lyrics.syllables import english, french, japanese, latin, romance, romanised, world
from singable.lyrics.syllables.numerals import spell_numbers
from singable.lyrics.syllables.scripts import (
    HAN,
    KANA,
    LATIN,
    NON_LATIN_LANGUAGES,
    fold,
    script_runs,
)

_LATIN_LETTER = "a-zß-öø-ʯḀ-ỿ"
# Bounded, so that a megabyte without a space costs the word rules no more than ordinary text.
_LATIN_WORD = re.compile(f"[{_LATIN_LETTER}][{_LATIN_LETTER}']{{0,63}}")
_STRAY_ACCENT = re.compile("[\u0300-\u036f]")

_RULES: dict[str, Callable[[list[str]], int]] = {
    "en": english.count_words,
    "sco": english.count_words,
    "fr": french.count_words,
    "es": romance.count_spanish,
    "gl": romance.count_spanish,
    "it": romance.count_italian,
    "pt": romance.count_portuguese,
    "ko-Latn": romanised.count_korean,
    "ja-Latn": romanised.count_japanese,
}


def count_syllables(text: str, language: str) -> int:
    """How many syllables a singer gives the line; moras for Japanese.

    `language` is a code as `normalise_language` returns it. Any code gets an estimate, and a line
    with a letter or a digit counts at least one.
    """
    spelled = _STRAY_ACCENT.sub("", spell_numbers(fold(text), language))
    total: float = _count_latin(_LATIN_WORD.findall(spelled), language)
    if not spelled.isascii():
        total += _count_other_scripts(spelled, language)
    return round(total) or int(any(character.isalnum() for character in text))


def _count_latin(words: list[str], language: str) -> int:
    # Latin letters amid another script are nearly always English.
    if language in NON_LATIN_LANGUAGES or language == UNDETERMINED:
        return english.count_words(words)
    if language in _RULES:
        return _RULES[language](words)
    return latin.count_words(words, language)


def _count_other_scripts(text: str, language: str) -> float:
    runs = [(script, run) for script, run in script_runs(text) if script != LATIN]
    total = 0.0
    if language == "ja" or any(script == KANA for script, _ in runs):
        total = japanese.count_moras(text)
        runs = [(script, run) for script, run in runs if script not in (HAN, KANA)]
    return total + sum(world.count_run(run, script, language) for script, run in runs)
