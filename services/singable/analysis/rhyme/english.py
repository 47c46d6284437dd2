"""English rhyme. Spelling does not tell the sound, so the word's longest known end is looked up.

`scripts/english_rhymes.py` makes the table from the CMU Pronouncing Dictionary.
"""

import json
import re
import unicodedata
from functools import cache
from importlib.resources import files

from singable.analysis.rhyme.sound import SILENT, Ending

WORD_START = "^"

_POETIC = [
    (re.compile(spelling), plain)
    for spelling, plain in (
        (r"in'$", "ing"),
        (r"'$", ""),
        (r"(.)\1{2,}", r"\1"),
        (r"^o'er$", "or"),
        (r".*e'er$", "air"),
        (r"(?<=[a-z]{2}[^euy])'d$", "ed"),
        (r"(?<=[vw])'(?=[nr]s?$)", "e"),
        (r"(?<=[a-z]{3})our(?=s?$)(?<=(?:vi|[a-z][bmn]|av|[ao]l|nd)our)", "or"),
    )
]
# Consonants that singers let stand for each other: time and mine, side and light.
_FAMILIES = {
    sound: family[0]
    for family in (("N", "M", "NG"), ("T", "D", "P", "B", "K", "G"), ("S", "Z"), ("F", "V", "TH"))
    for sound in family
} | {"AO": "AA"}
_VOWEL = re.compile("[AEIOU]")
_LAST_SPELLED_VOWEL = re.compile("[aeiouy]+(?=[^aeiouy]+(?:e[sd]?)?$)")


def ending(word: str) -> Ending:
    word = unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode()
    for spelling, plain in _POETIC:
        word = spelling.sub(plain, word)
    marked, table = WORD_START + word, _table()
    ends = (marked[at:] for at in range(len(marked)))
    sounds = next((table[end] for end in ends if end in table), None)
    if not sounds:
        return SILENT
    full = sounds.split("|")
    return Ending("en", set(full), {near for one in full for near in _near(word, one.split())})


def _near(word: str, sounds: list[str]) -> list[str]:
    plural = len(sounds) > 2 and sounds[-1] in ("S", "Z") and not _VOWEL.match(sounds[-2])
    near = [" ".join(_FAMILIES.get(sound, sound) for sound in sounds[: -1 if plural else None])]
    # Rhymes for the eye, which older verse is full of: love and prove, Lord and word.
    closing = [
        sound.replace("ER", "R") for sound in sounds if sound == "ER" or sound[0] not in "AEIOU"
    ]
    one_syllable = not any(map(_VOWEL.match, sounds[1:]))
    if closing and one_syllable and (spelled := list(_LAST_SPELLED_VOWEL.finditer(word))):
        near.append(word[spelled[0].start() :])
    return near


@cache
def _table() -> dict[str, str]:
    stored = json.loads(files(__package__).joinpath("english.json").read_text(encoding="utf-8"))
    return {end: sounds for sounds, ends in stored["endings"].items() for end in ends.split()}
