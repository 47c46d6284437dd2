"""Compares words across scripts, by a rough spelling of their sounds in Latin letters."""

import re
from functools import lru_cache

from anyascii import anyascii

_KANA = re.compile("[\u3041-\u30fa]")
_KANJI = re.compile("[\u3400-\u9fff]")
# Romanisations disagree on vowels, voicing, aspiration and doubling, so none of these is kept.
_ALIKE = str.maketrans("bdgqcjzxvfrm", "ptkksssswpln", "aeiouyh")
_NOT_A_LETTER = re.compile("[^a-z]+")
_DOUBLED = re.compile(r"(.)\1+")
_SHARED_BY_A_ROMANISATION = 0.6  # Of the pairs of consonants.


def romanised(text: str) -> str:
    """`text` in lower-case Latin letters. Kanji are left out, as their sound is not known."""
    return anyascii(_KANJI.sub(" ", text) if _KANA.search(text) else text).lower()


@lru_cache(maxsize=1 << 14)
def consonants(text: str) -> str:
    """The consonants of `text`, such that most ways to romanise it give nearly the same."""
    letters = _NOT_A_LETTER.sub("", romanised(text)).replace("ch", "s").replace("ts", "s")
    return _DOUBLED.sub(r"\1", letters.translate(_ALIKE).replace("w", ""))


def is_romanisation(latin: str, original: str) -> bool:
    """Whether one line spells the sounds of another."""
    ours, theirs = consonants(original), consonants(latin)
    if _KANA.search(original):  # Kanji leave gaps, so only the order of the kana can be checked.
        remaining = iter(theirs)
        return all(letter in remaining for letter in ours[:-1]) and is_romaji(latin)
    pairs = [ours[at : at + 2] for at in range(len(ours[:200]) - 1)]
    shared = sum(pair in theirs for pair in pairs)
    return shared >= _SHARED_BY_A_ROMANISATION * max(len(pairs), len(theirs) - 1, 1)


def is_romaji(text: str) -> bool:
    """Whether most words end as Japanese syllables do."""
    words = re.findall("[a-z]+", romanised(text))
    return sum(word[-1] in "aeioun" for word in words) > 0.75 * len(words)
