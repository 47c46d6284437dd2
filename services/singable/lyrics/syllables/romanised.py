"""Korean and Japanese typed in Latin letters: their syllable shapes, to count and to recognise."""

import re
from collections.abc import Collection

from singable.lyrics.syllables import english

_KOREAN_VOWEL = "y?(?:eo|ae)|w(?:ae|[aeio])|eui|eu|oe|ui|oo|y?[aeou]|i"
_KOREAN_NUCLEUS = re.compile(_KOREAN_VOWEL)
_KOREAN_ONSET = "(?:kk|tt|pp|ss|jj|dd|bb|gg|ch|sh|[gndrlmbsjktph])"
# Vowels are taken as one run, so that no word can be matched in more than a few ways.
_KOREAN_WORD = re.compile(
    f"{_KOREAN_ONSET}?[aeiouwy]++"
    f"(?>(?:ng|nh|lh|lg|bs|ps|ss|[gndrlmbsjktph])?{_KOREAN_ONSET}?[aeiouwy]++)*"
    "(?:ng|[gnlmbsktp])?"
)
_KOREAN_SIGN = re.compile("eo|eu|ae|kk|jj|ui$")
_KOREAN_COMMON = re.compile(
    "sarang.*|.*(?:neun|reul|eul|deon|myeon|cheoreom|eseo|[ae]yo|sseo|[mb]nida|soseo|eun|jiman"
    "|ui|ege|ne|[mn]yeo|[yh]eo|[sg]eo|oda|rira|hae|hago|haji)"
    "|nae|naega|naege|neo|neol|neoui|neoreul|naui|nan|nal|neon|geu|geudae|uri|eopseo|dasi|hamkke"
)

_MORA = re.compile("[āīūēōâîûêô]|[aiueo]|n(?![aiueoyāīūēōâîûêô])|([kstpgdb])(?=\\1)|t(?=ch)")
_LONG_VOWEL = re.compile("[āīūēōâîûêô]")
_JAPANESE_WORD = re.compile(
    "(?:(?:kk|ss|tt|pp|[kgsztdnhbpmr])?y?[aiueoāīūēōâîûêô]|(?:s?sh|t?ch|j)[aiueoāīūēōâîûêô]"
    "|t?ts[uūû]|f[uūû]|w[aoāō]|n'?|m(?=[bp]))++"
)
_JAPANESE_PARTICLES = frozenset({"no", "wa", "ga", "wo", "ni", "to", "mo", "de", "yo", "kara"})
_JAPANESE_COMMON = re.compile(
    "kimi|boku|bokura|watashi|anata|kokoro|yume|namida|sekai|hikari|kono|sono|sora|koe|koto|naka"
    "|dake|itsu.*|ware|warera|ga|wo"
    "|.*(?:tte|tta|nai|masu|desu|[aeiou]ru|zu|[^t]ou|[aeo]ku|sei)|.*(?:tsu|shi|[kr]y[ou]).*"
)

# Share of distinct words that must be spelled as the language can spell them, and that must be
# its everyday words or endings. Fan spellings and stray English keep the first well below one.
_MIN_SHAPED = 0.75
_MIN_COMMON = 0.12
_MIN_KOREAN_SIGNS = 0.3
_MIN_DISTINCT_COMMON = 3


def is_korean(words: Collection[str]) -> bool:
    """Whether these distinct lower-case words read as Korean."""
    shaped = [word for word in words if _KOREAN_WORD.fullmatch(word)]
    signs = sum(bool(_KOREAN_SIGN.search(word)) for word in shaped)
    return (
        _mostly(shaped, words, _KOREAN_COMMON)
        and signs >= _MIN_KOREAN_SIGNS * len(shaped)
        and any("eo" in word for word in shaped)
    )


def is_japanese(words: Collection[str]) -> bool:
    """Whether these distinct lower-case words read as Japanese."""
    shaped = [word for word in words if _JAPANESE_WORD.fullmatch(word)]
    particles = len(_JAPANESE_PARTICLES.intersection(words))
    return particles >= _MIN_DISTINCT_COMMON and _mostly(shaped, words, _JAPANESE_COMMON)


def _mostly(shaped: list[str], words: Collection[str], common: re.Pattern[str]) -> bool:
    found = sum(bool(common.fullmatch(word)) for word in shaped)
    enough = max(_MIN_DISTINCT_COMMON, _MIN_COMMON * len(shaped))
    return len(shaped) >= _MIN_SHAPED * len(words) and found >= enough


def count_korean(words: list[str]) -> int:
    """The syllables in romanised Korean."""
    return sum(
        len(_KOREAN_NUCLEUS.findall(word))
        if _KOREAN_WORD.fullmatch(word)
        else english.count_word(word)
        for word in words
    )


def count_japanese(words: list[str]) -> int:
    """The moras in romanised Japanese."""
    return sum(
        len(_MORA.findall(word)) + len(_LONG_VOWEL.findall(word))
        if _JAPANESE_WORD.fullmatch(word)
        else english.count_word(word)
        for word in words
    )
