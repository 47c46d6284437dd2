"""Spanish, Italian and Portuguese, where vowels that meet between words share one note."""

import re
from dataclasses import dataclass

_V = "aeiouáàâãéèêíìîóòôõúùüï"
_OPEN = "aeoáàâãéèêóòôõ"
_VOWEL_GROUP = re.compile(f"[{_V}]+")
_ENDS_IN_VOWEL = re.compile(f"[{_V}y]$")
_VOWELS_ONLY = re.compile(f"h?[{_V}y]+h?")


@dataclass(frozen=True, slots=True)
class _Spelling:
    hiatus: re.Pattern[str]
    """Places inside a word where neighbouring vowels are sung apart."""
    vowel_onset: re.Pattern[str]
    """Words that can join a vowel before them."""
    closing_hiatus: re.Pattern[str]
    """Last words of a line that keep a syllable which they lose elsewhere."""
    bridges: tuple[str, ...] = ("a",)
    """Words that can share one note with the vowels on both sides of them."""


_SPANISH = _Spelling(
    hiatus=re.compile(
        f"(?<=[{_OPEN}])(?=[{_OPEN}íú])|(?<=[íú])(?=[{_OPEN}])|(?<=[{_OPEN}])(?=[iu][{_OPEN}])|ï"
    ),
    vowel_onset=re.compile(f"(?!h[iu][aeo])h?[{_V}]|y$"),
    closing_hiatus=re.compile("(?!)"),
)
_ITALIAN = _Spelling(
    hiatus=re.compile(
        f"(?<=[{_OPEN}])(?=[{_OPEN}ìù])|(?<=[{_OPEN}])(?=i[{_OPEN}])|(?<=pa)(?=ur)|ï"
    ),
    vowel_onset=re.compile(f"h?[{_V}]"),
    closing_hiatus=re.compile("^(?:.+')?(?:[dmvz]?i[aeo]|sia|[dst]u[aeo])$|[aeou]i$"),
    bridges=("a", "e", "è", "o", "ha", "ho"),
)
_PORTUGUESE = _Spelling(
    hiatus=re.compile(
        f"(?<=[{_OPEN}])(?<![ãõ])(?=[{_OPEN}íú])(?!(?<=^a)os?$)|(?<=[íú])(?=[{_OPEN}])"
        f"|(?<=[{_OPEN}])(?=[iu][{_OPEN}]|i(?:nh|nd|r$|z$|m$))"
        f"|(?<=[^{_V}][iu])(?<![gq]u)(?=[{_OPEN}])"
    ),
    vowel_onset=re.compile(f"h?[{_V}]"),
    closing_hiatus=re.compile("(?!)"),
)
_STRESSED_ONSET = re.compile(f"h?(?:[áéíóú].*|[aeiou]y?[^{_V}]*(?:[iu]?[aeo][ns]?)?)")
# An accent earlier in the word shows that a final -ia or -io is one syllable (glória).
_UNSTRESSED_ENDING = re.compile("[áâéêíóôú].*[^aeiou][iu][aeo]s?$")


def count_spanish(words: list[str]) -> int:
    """The sung syllables in Spanish words."""
    # The line's last stress is not swallowed by the vowel before it: de Él, su obra.
    stressed_close = (
        len(words) > 1
        and bool(_ENDS_IN_VOWEL.search(words[-2]))
        and bool(_STRESSED_ONSET.fullmatch(words[-1]))
    )
    return _count(words, _SPANISH) + words.count("y") + stressed_close


def count_italian(words: list[str]) -> int:
    """The sung syllables in Italian words."""
    return _count(words, _ITALIAN)


def count_portuguese(words: list[str]) -> int:
    """The sung syllables in Portuguese words."""
    return _count(words, _PORTUGUESE) - sum(bool(_UNSTRESSED_ENDING.search(w)) for w in words)


def _count(words: list[str], spelling: _Spelling) -> int:
    total = 0
    open_ended = False
    for word in words:
        total += len(_VOWEL_GROUP.findall(word.replace("'", "")))
        total += len(spelling.hiatus.findall(word))
        joins = open_ended and bool(spelling.vowel_onset.match(word))
        total -= joins
        spent = joins and word not in spelling.bridges and bool(_VOWELS_ONLY.fullmatch(word))
        glide_end = len(word) > 1 and word[-1] in "iuy" and word[-2] in _OPEN
        open_ended = bool(_ENDS_IN_VOWEL.search(word)) and not spent and not glide_end
    return total + bool(words and spelling.closing_hiatus.search(words[-1]))
