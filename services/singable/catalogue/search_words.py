"""Text as the words that a search compares: without case, accents or punctuation.

The databases split and fold text in different ways, so both are given words that are made here.
"""

import re
import unicodedata
from collections.abc import Iterable

from anyascii import anyascii

from singable.lyrics.words import UNSPACED

LONGEST_WORD = 100  # Characters. PostgreSQL indexes none over 2 KB.
# Korean and the scripts of South-East Asia go by the character too, since their spacing varies.
BY_CHARACTER = f"{UNSPACED}\uac00-\ud7af\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"

# Accents, Hebrew points, Arabic vowel signs and apostrophes: what people leave out as they search.
_OPTIONAL = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f'’]")
_ALONE = re.compile(f"[{BY_CHARACTER}\U00020000-\U0003ffff]")
_AFTER_APOSTROPHE = re.compile(r"['’](?<=\w.)(\w{3,})")


class _Spelling(dict[int, str]):
    """A table for `str.translate`, filled as characters are met. Spaces end up between words."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Cf" or character in "ʼ‘`":
            spelled = ""
        elif category[0] not in "LMN":
            spelled = " "
        elif _ALONE.match(character):
            spelled = f" {character} "
        elif unicodedata.name(character, "").startswith("LATIN"):  # ø, ł and æ have no accent.
            spelled = "".join(filter(str.isalnum, anyascii(character).lower()))
        else:
            spelled = character
        if category not in ("Cn", "Co"):  # Of which there are a million.
            self[code] = spelled
        return spelled


_SPELLING = _Spelling()


def fold(text: str) -> str:
    """Return the text in lower case, without accents or apostrophes."""
    if text.isascii():
        return text.lower().replace("'", "")
    plain = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain)  # Or 가 would be found in 강.


def words_of(text: str) -> str:
    """Return the words of a text, with one space between them."""
    words = fold(text).translate(_SPELLING).split()
    if max(map(len, words), default=0) > LONGEST_WORD:
        words = [word[:LONGEST_WORD] for word in words]
    return " ".join(words)


def words_of_name(name: str) -> str:
    """As `words_of`, but a name of signs alone, such as !!!, is one word."""
    return words_of(name) or name.strip().encode(errors="replace").hex()[:LONGEST_WORD]


def run_together(words: str) -> str:
    """Return words as one, as in acdc. A script without spaces stays split by the character."""
    return words_of(words.replace(" ", ""))


def elided(text: str) -> Iterable[str]:
    """Return the words that follow an apostrophe, such as amour in l'amour."""
    return map(words_of, dict.fromkeys(_AFTER_APOSTROPHE.findall(text)))
