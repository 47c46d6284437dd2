"""German rhyme: all sounds from the last stressed vowel on. Blick and Glück are a near rhyme."""

import re

from singable.analysis.rhyme.sound import SILENT, Ending

_VOWEL = re.compile("[ae][iy]|[aäe]u|ie|aa|ee|oo|[aeiouäöüy]")
_WEAK_END = re.compile("e(?:[lr](?:nd?|s?t|s)?|n[ds]?|m|s?t|s)?")
_STRESSED_E = re.compile(
    "(?:(?:da|wo|um|bis|ein|vor|hinter|neben)her|welt|szelt|[nd]stern|gebet|fest|swert|phet|planet"
    "|komet|hotel|problem|system|sofern|israel|lehem|salem)$"
)
_WEAK_SUFFIX = re.compile("(?:ig|lich|isch|ung|nis)$")
_SAME_VOWEL = {"ai": "ei", "ay": "ei", "ey": "ei", "äu": "eu", "ie": "i", "ä": "e", "y": "ü"}
_SOUNDS = [
    (re.compile(spelling), sound)
    for spelling, sound in (
        ("sch", "š"),
        ("chs|x", "ks"),
        ("ch", "ç"),
        ("ph|v", "f"),
        ("h", ""),
        ("ck", "k"),
        ("ß", "s"),
        ("t?z", "ts"),
        ("ng", "ŋ"),
        ("d(?=[st]|$)", "t"),
        ("b(?=[st]|$)", "p"),
        ("g(?=[st]|$)", "k"),
        (r"([^e])\1", r"\1"),
    )
]
_IMPURE = str.maketrans("üömdbgç", "ientpkk")


def ending(word: str) -> Ending:
    word = word.replace("'", "").replace("qu", "kw")
    vowels = list(_VOWEL.finditer(word))
    if not vowels:
        return SILENT
    last, rest = vowels[-1], word[vowels[-1].start() :]
    if _WEAK_END.fullmatch(rest) and not _STRESSED_E.search(word):
        stresses = vowels[-2:][:1]
    elif _WEAK_SUFFIX.search(word) and len(vowels) > 1:
        # Two syllables after the stress, a suffix is strong enough to rhyme: ewiglich, dich.
        stresses = vowels[-2:] if len(vowels) > 2 else vowels[:1]
    else:
        stresses = [last]
    full = {_sound(vowel[0], word[vowel.end() :]) for vowel in stresses}
    return Ending("de", full, {sound.replace("eu", "ei").translate(_IMPURE) for sound in full})


def _sound(vowel: str, rest: str) -> str:
    for spelling, sound in _SOUNDS:
        rest = spelling.sub(sound, rest)
    vowel = vowel[0] if vowel in ("aa", "ee", "oo") else _SAME_VOWEL.get(vowel, vowel)
    return f"{vowel} {rest}"
