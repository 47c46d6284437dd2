"""Which writing system a letter belongs to, and which languages use it."""

import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import groupby

LATIN = "LATIN"
HANGUL = "HANGUL"
HAN = "HAN"
KANA = "KANA"

# Who writes in each script other than Latin, the likeliest first.
LANGUAGES_OF_SCRIPT = {
    script: tuple(languages.split())
    for script, languages in {
        HANGUL: "ko",
        KANA: "ja",
        HAN: "zh ja yue",
        "ARABIC": "ar fa ur ps ug",
        "ARMENIAN": "hy",
        "BENGALI": "bn as",
        "CYRILLIC": "ru uk bg sr be mk kk ky mn tg tt ba",
        "DEVANAGARI": "hi mr ne sa",
        "ETHIOPIC": "am",
        "GEORGIAN": "ka",
        "GREEK": "el",
        "GUJARATI": "gu",
        "GURMUKHI": "pa",
        "HEBREW": "he",
        "KANNADA": "kn",
        "KHMER": "km",
        "LAO": "lo",
        "MALAYALAM": "ml",
        "MYANMAR": "my",
        "ORIYA": "or",
        "SINHALA": "si",
        "TAMIL": "ta",
        "TELUGU": "te",
        "THAI": "th",
        "TIBETAN": "bo",
    }.items()
}
# Serbian is at home in both alphabets.
NON_LATIN_LANGUAGES = frozenset().union(*LANGUAGES_OF_SCRIPT.values()) - {"sr"}

# Unicode's character names open with the script, except for these.
_SCRIPT_OF_NAME = {
    "CJK": HAN,
    "IDEOGRAPHIC": HAN,
    "HIRAGANA": KANA,
    "KATAKANA": KANA,
    "KATAKANA-HIRAGANA": KANA,
    "COMBINING": "",
    "MODIFIER": "",
    "VARIATION": "",
}
_APOSTROPHES = dict.fromkeys(map(ord, "’‘ʼ´`′"), "'")
# Soft hyphen, zero-width joiners, word joiner, Arabic stretching: none of them ends a word.
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200c\u200d\u2060\u0640"))
# Signs that compatibility folding would turn into letters or digits that nobody sings.
_UNSUNG = dict.fromkeys(map(ord, "™℠№ªº"), " ")
_REPLACEMENTS = _APOSTROPHES | _INVISIBLE | _UNSUNG


def fold(text: str) -> str:
    """`text` in lower case and composed, with narrow forms and one kind of apostrophe."""
    if text.isascii():
        return text.lower().replace("`", "'")
    text = unicodedata.normalize("NFKC", text.translate(_REPLACEMENTS))
    # Lowering Turkish İ leaves its dot behind as a mark.
    return text.lower().replace("i\u0307", "i")


@cache
def script_of(character: str) -> str:
    """The script of a letter or vowel sign, as Unicode names it; empty for anything else."""
    if unicodedata.category(character)[0] not in "LM" and character != "〇":
        return ""
    name = unicodedata.name(character, "").partition(" ")[0]
    return _SCRIPT_OF_NAME.get(name, name)


def script_runs(text: str) -> Iterator[tuple[str, str]]:
    """Each unbroken run of one script, as (script, run)."""
    for script, run in groupby(text, script_of):
        if script:
            yield script, "".join(run)
