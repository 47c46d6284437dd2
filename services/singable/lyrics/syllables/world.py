"""Scripts other than Latin and Japanese. Those that leave vowels unwritten get an estimate."""

import re
import unicodedata
from collections.abc import Callable

from singable.lyrics.syllables.scripts import HAN, HANGUL

# Syllables to a letter where spelling shows too little to do better.
_ABJAD_RATE = 0.5
_UNKNOWN_RATE = 0.4
# Thai and Lao leave some vowels unwritten, so the written ones are only a floor.
_MIN_TAI_RATE = 0.3
_SYLLABARIES = frozenset({HAN, HANGUL, "YI", "CHEROKEE", "CANADIAN", "VAI"})
# The northern languages drop inherent vowels: दिल is dil, and सपना is sapnā.
_DROPS_VOWELS = frozenset({"DEVANAGARI", "BENGALI", "GURMUKHI", "GUJARATI"})
_KEEPS_VOWELS = frozenset(
    {"ORIYA", "TAMIL", "TELUGU", "KANNADA", "MALAYALAM", "SINHALA", "MYANMAR"}
)
_VOWEL_LETTER = re.compile("LETTER (?:VOCALIC|[AEIOU]+$)")
_SILENCERS = ("VIRAMA", "AL-LAKUNA", "ASAT")
# Over a word's sounds, reversed: C is a consonant, a its inherent vowel, V any other vowel.
_DROPPED_VOWEL = re.compile("^a(?=C[aV])|(?<=^V)Ca(?=C[aV])|(?<=^aCa)Ca(?=C[aV])")

_CYRILLIC_VOWELS = "аеёиоуыэюяіїєәөүұӣӯѐѝѣ"
_CYRILLIC = re.compile(f"[{_CYRILLIC_VOWELS}]")
_SOUTH_SLAVIC = re.compile(f"[{_CYRILLIC_VOWELS}]|(?<![{_CYRILLIC_VOWELS}])р(?=[^аеиоу])")
_CYRILLIC_BY_LANGUAGE = {
    "bg": re.compile(f"[{_CYRILLIC_VOWELS}ъ]"),
    "mk": _SOUTH_SLAVIC,
    "sr": _SOUTH_SLAVIC,
}
# An unstressed i before a vowel is a glide: καρ-διά.
_GREEK = re.compile(
    "(?:(?<=[^αεηιουωάέήίόύώ])(?:[εο]?ι)(?=[αεοωάέόώ]))?"
    "(?:[αεου][ιί]|[αεο][υύ]|[αεηιουωάέήίόύώϊϋΐΰἀ-ῷ])"
)
_NUCLEI = {
    "GREEK": _GREEK,
    "ARMENIAN": re.compile("ու|[աեէըիոօ]"),
    "GEORGIAN": re.compile("[აეიოუ]"),
    # A leading vowel owns the signs round its consonant; อ and ว are vowels between consonants.
    "THAI": re.compile(
        "[เ-ไ][ก-ฮ][รลวมนญยง]?[ัิ-ื็]?[่-๋]?[าอยะ]?ะ?|[ัิ-ู]|[ะา]"
        "|(?<=[ก-ฮ่-๋])[อว](?=[ก-ฮ](?![ะ-ู่-๋])|$)|(?<![ก-ฮ])[ก-ฮ][่-๋]?(?=[งนมกดบ](?![ะ-ู่-๋อ]))"
    ),
    "LAO": re.compile("[ເ-ໄ][ກ-ຮ][ຼ]?[ັິ-ືົ]?[່-໋]?[າອະ]?|[ັິ-ູົຽ]|[ະາ]|ໍ(?!.?າ)|(?<=[ກ-ຮ່-໋])ອ"),
}


def count_run(run: str, script: str, language: str) -> float:
    """Syllables in an unbroken run of one script; a fraction where it is an estimate."""
    if script in _SYLLABARIES:
        return len(run)
    if script == "CYRILLIC":
        return len(_CYRILLIC_BY_LANGUAGE.get(language, _CYRILLIC).findall(run))
    if script in ("THAI", "LAO"):
        return max(len(_NUCLEI[script].findall(run)), _MIN_TAI_RATE * len(run))
    if script in _NUCLEI:
        return len(_NUCLEI[script].findall(run))
    if script in _DROPS_VOWELS or script in _KEEPS_VOWELS:
        return _count_brahmic(run, script in _DROPS_VOWELS and language != "sa")
    return _ESTIMATES.get(script, _estimate_unknown)(run)


def _count_brahmic(word: str, drops_vowels: bool) -> int:
    sounds = ""
    for character in word:
        name = unicodedata.name(character)
        if name.endswith(_SILENCERS):
            sounds = sounds.removesuffix("a")
        elif "VOWEL SIGN" in name and sounds.endswith("a"):
            sounds = sounds[:-1] + "V"
        elif character.isalpha() and "CHILLU" not in name:
            sounds += "V" if _VOWEL_LETTER.search(name) else "Ca"
    dropped = len(_DROPPED_VOWEL.findall(sounds[::-1])) if drops_vowels else 0
    return max(1, len(sounds) - sounds.count("C") - dropped)


def _estimate_abjad(word: str) -> float:
    return max(1, _ABJAD_RATE * sum(character.isalpha() for character in word))


def _count_ethiopic(word: str) -> float:
    # The sixth of each row of eight is a bare consonant, except at the start of a word.
    return 1 + sum(ord(character) % 8 != 5 for character in word[1:])


def _estimate_unknown(run: str) -> float:
    return max(1, _UNKNOWN_RATE * len(run))


_ESTIMATES: dict[str, Callable[[str], float]] = {
    "ARABIC": _estimate_abjad,
    "HEBREW": _estimate_abjad,
    "SYRIAC": _estimate_abjad,
    "ETHIOPIC": _count_ethiopic,
    # A dot ends every syllable, so each run is one.
    "TIBETAN": lambda _: 1,
}
