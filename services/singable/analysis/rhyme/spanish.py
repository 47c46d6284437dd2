"""Spanish rhyme: all sounds from the stressed vowel on, or only the vowels (rima asonante)."""

import re

from singable.analysis.rhyme.sound import SILENT, Ending

_SOUNDS = [
    (re.compile(spelling), sound)
    for spelling, sound in (
        ("ch", "č"),
        ("h|'", ""),
        ("g(?=[eiéí])", "j"),
        ("gu(?=[eiéí])", "g"),
        ("z|c(?=[eiéí])", "s"),
        ("qu|c", "k"),
        ("v", "b"),
        ("y$", "i"),
        ("ll", "y"),
        ("ü", "u"),
    )
]
# The vowel that a syllable is sung on, without its glides.
_NUCLEUS = re.compile("[iu]?([aeoáéó])(?:[iu](?![aeoáéó]))?|[iu]?([iuíú])")
_UNACCENTED = str.maketrans("áéíóú", "aeiou")
_WEAK_CLOSE = str.maketrans("iu", "eo")  # After the stress, these count as e and o.


def ending(word: str) -> Ending:
    stressed_before_last = word[-1] in "aeiouns"
    for spelling, sound in _SOUNDS:
        word = spelling.sub(sound, word)
    nuclei = [found.start(found.lastindex or 0) for found in _NUCLEUS.finditer(word)]
    if not nuclei:
        return SILENT
    by_rule = nuclei[-2:][0] if stressed_before_last else nuclei[-1]
    stress = next((at for at in reversed(nuclei) if word[at] in "áéíóú"), by_rule)
    word = word.translate(_UNACCENTED)
    close = word[nuclei[-1]].translate(_WEAK_CLOSE) if nuclei[-1] != stress else ""
    return Ending("es", {word[stress:]}, {word[stress] + close})
