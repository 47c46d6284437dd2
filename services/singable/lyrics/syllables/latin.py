"""Languages whose Latin spelling shows their syllables: one to a vowel or listed diphthong."""

import re
from functools import cache

_V = "aeiouyàáâãäåæèéêëìíîïòóôõöøùúûüýÿāăąēĕėęěīįıōőœūŭůűųəɛɔơưẠ-ỹ"
# r and l carry a syllable between consonants: vlk, srdce, nesl.
_SYLLABIC_LIQUID = f"(?<=[^{_V}rl])[rlŕĺ](?![{_V}ŕĺ])"
_SYLLABIC_R = f"(?<![{_V}])r(?=[^{_V}])"

# What counts as one syllable, tried before a single vowel.
_NUCLEI = {
    "de": (
        "qu(?:ie|ei|au|[aeiouäöü])|(?<=mil)ie(?=n)|(?<=lil)ie|(?<=t)io(?=n)|(?<=ll)io"
        "|ie(?!nt(?:al|$)(?<!dient))|[ae][iy]|[aeä][uü]|aa|ee|oo|ou|^[aou]e|y[aeou]"
    ),
    "nl": "aai|ooi|oei|eeu|ieu|ij|[aeo]u|[eu]i|ie|oe|aa|ee|oo|uu",
    "cs": f"ou|au|{_SYLLABIC_LIQUID}",
    "sk": f"i[aeu]|ou|{_SYLLABIC_LIQUID}",
    "pl": f"i[{_V}]|au|^eu",
    "fi": "[aeouyäö]i|[aeio]u|[äö]y|ie|uo|yö|aa|ee|ii|oo|uu|yy|ää|öö",
    "la": f"qu(?:ae|[{_V}])|ngu[{_V}]|ae|oe|au|^i[aeou]",
    "ro": "[ie]oa|[eio]a|i[eou]|[aeiouăâî]i|[aeăo]u",
    "cy": f"[{_V}wŵŷ]+",
    **dict.fromkeys(("id", "ms"), "a[iu]$"),
    **dict.fromkeys(("bs", "hr", "sl", "sr"), _SYLLABIC_R),
    **dict.fromkeys(("da", "nb", "nn", "no", "sv"), "aa|[aeø][iy]|au"),
}
# Here y is only ever a consonant, or half of one.
_CONSONANT_Y = frozenset({"az", "hu", "id", "ms", "sw", "tl", "tr", "xh", "zu"})


def count_words(words: list[str], language: str) -> int:
    """The syllables in a run of words, by the language's vowels and diphthongs."""
    nucleus = _nucleus(language)
    return sum(len(nucleus.findall(word)) for word in words)


@cache
def _nucleus(language: str) -> re.Pattern[str]:
    if language not in _NUCLEI and language not in _CONSONANT_Y:
        # A y between vowels starts a syllable in nearly every spelling.
        return re.compile(f"[{_V}](?:(?!y[{_V}])[{_V}])*")
    vowels = _V.replace("y", "") if language in _CONSONANT_Y else _V
    return re.compile(f"{_NUCLEI.get(language, '(?!)')}|[{vowels}]")
