"""French as scores set it: the mute e is sung, unless the next word opens with a vowel."""

import re
from functools import lru_cache
from itertools import pairwise

_V = "aeiouyàâäéèêëîïôöùûüœæ"
_VOWEL_GROUP = re.compile(f"[{_V}]+")
# The u of qu and gu, and the e of ge, only spell the consonant.
_SPELLING_VOWEL = re.compile(f"(?<=q)u|(?<=g)u(?=[{_V}])(?!ë)|(?<=g)e(?=[aoâ])")
# Each match is one syllable that a count of vowel groups misses.
_HIATUS = re.compile(
    "|".join(
        (
            f"(?<=é)(?=[{_V}])(?!e(?:s|nt)?$)",
            f"(?<=[{_V}])(?=[ïü]|ë.)|(?<=[ao])(?=[éèê])|(?<=a)(?=o(?![nû]))|(?<=o)(?=a)",
            f"(?<=[aeou]y)(?=[{_V}])|(?<=pa)(?=ys)",
            # No glide can follow a consonant and a liquid: cri-er, cru-el, é-blou-i.
            f"(?:(?<=[bcdfgptv][lr]i)|(?<=[bcdfgptv][lr]ou)|(?<=^ri))(?=[{_V}])(?!e(?:s|nt)?$|en$)",
            "(?:(?<=[^aeo]u)|(?<=[^aeiou]ou))(?=[aâéèo]|e[lrtuz])",
            # Verse keeps the Latin i apart: ra-di-eux, vi-si-on, vi-o-lon.
            "(?<=[a-zé]{2}[cdrstxg]i)(?<!adi)(?=eu[sx])|(?<=radi)(?=eu)|(?<=[stx]i)(?=ons?$)",
            "(?<=[a-z]i)(?=a(?!bl)|o(?!n))|(?<=^li)(?=on)|(?<=qi)(?=[eè]t)|(?<=[rt]i)(?=en[tc].)",
        )
    )
)
_MUTE_E = re.compile(f"[{_V}].*[^{_V}]e$")
_MUTE_E_AFTER_VOWEL = re.compile("[iuéy]es?$|(?<![aotv])[iu]ent$")
_ASPIRATED = (
    "ha(?!bi|le[it]|rmo|ll[eu]|meç)|h[eé]r(?:os|au|is)|heurt|hib|hid|ho(?:nt|rs|ul|ux|ch|rd|ll)"
    "|hu(?:rl|tt|é|it)|hêt"
)
_VOWEL_ONSET = re.compile(f"(?!{_ASPIRATED}|oui$|onze|y[ao])h?[{_V}]")


def count_words(words: list[str]) -> int:
    """The syllables in a run of French words."""
    if not words:
        return 0
    counted = [_count_word(word) for word in words]
    elided = sum(
        has_mute_e and bool(_VOWEL_ONSET.match(following))
        for (_, has_mute_e), (_, following) in zip(counted, pairwise(words), strict=False)
    )
    # Straight after a vowel (vie, joie), the mute e has a note only at the end of a line.
    closing = bool(_MUTE_E_AFTER_VOWEL.search(_SPELLING_VOWEL.sub("", words[-1])))
    return sum(count for count, _ in counted) - elided + closing


@lru_cache(maxsize=65536)
def _count_word(word: str) -> tuple[int, bool]:
    """The word's syllables, and whether the last is a mute e that can be elided."""
    word = _SPELLING_VOWEL.sub("", word).replace("'", "")
    count = len(_VOWEL_GROUP.findall(word)) + len(_HIATUS.findall(word))
    return count, bool(_MUTE_E.search(word))
