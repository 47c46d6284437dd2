"""Writes digits out as the words that are sung."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

# Longer than this and it is a telephone number, which is sung digit by digit.
_MAX_DIGITS = 6
_ENGLISH_YEARS = range(1100, 2000)

_NUMBER = re.compile(
    r"(?:(?P<grouped>[1-9]\d{0,2}(?:[,.]\d{3}){1,3}(?!\d))|\d+)"
    r"(?P<ending>(?:st|nd|rd|th|'?s)\b)?"
)
_AND = {"de": "und", "es": "y", "fr": "et", "it": "e", "pt": "e"}


def spell_numbers(text: str, language: str) -> str:
    """Replaces each number and `&` in lower-case text. Unlisted languages borrow English words."""
    text = text.replace("&", f" {_AND.get(language, 'and')} ")
    return _NUMBER.sub(lambda number: f" {_spell_match(number, language)} ", text)


def _spell_match(number: re.Match[str], language: str) -> str:
    digits = [unicodedata.decimal(digit) for digit in number[0] if digit.isdecimal()]
    if not number["grouped"] and (len(digits) > _MAX_DIGITS or digits[0] == 0):
        return " ".join(_spell(digit, language, "CARDINAL") for digit in digits)
    value = int("".join(map(str, digits)))
    purpose = "CARDINAL"
    if language == "en" and number["ending"] in ("st", "nd", "rd", "th"):
        purpose = "ORDINAL"
    elif language == "en" and value in _ENGLISH_YEARS and not number["grouped"]:
        purpose = "YEAR"
    return _spell(value, language, purpose)


@lru_cache(maxsize=4096)
def _spell(value: int, language: str, purpose: str) -> str:
    from unicode_rbnf import FormatPurpose
    from unicode_rbnf.engine import RbnfError

    try:
        words = _speller(language).format_number(value, FormatPurpose[purpose]).text
    except (RbnfError, ValueError):
        # Some languages' rules have gaps.
        words = _speller("en").format_number(value).text
    return words.replace("\u00ad", "").lower()


@cache
def _speller(language: str) -> "RbnfEngine":
    from unicode_rbnf import RbnfEngine

    known = language in RbnfEngine.get_supported_languages()
    return RbnfEngine.for_language(language if known else "en")
