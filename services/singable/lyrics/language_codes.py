"""The code of a language, from however a user spells it."""

import re
import unicodedata
from functools import cache

from singable.errors import InvalidInputError
from singable.lyrics.model import UNDETERMINED

ROMANISED_KOREAN = "ko-Latn"
ROMANISED_JAPANESE = "ja-Latn"

_WIDELY_SUNG_CODES = (
    "ar cs da de el en es fa fi fr he hi hr hu id it ja ko la nl no pl pt ro ru sv sw th tl tr uk "
    "vi zh"
)
WIDELY_SUNG = frozenset(_WIDELY_SUNG_CODES.split())

# Everyday names that ISO 639 lacks, retired codes, and varieties that share one written language.
_SPELLINGS = {
    "bn": "bangla",
    "de": "deutsch",
    "el": "greek",
    "es": "español espanol",
    "fa": "farsi pes",
    "fr": "français francais",
    "he": "iw",
    "id": "in",
    "it": "italiano",
    "ja": "日本語 jp",
    "jv": "jw",
    "ko": "한국어",
    "nl": "nederlands",
    "no": "nb nob",
    "pt": "português portugues",
    "ro": "mo",
    "ru": "русский",
    "sl": "slovene",
    "tl": "fil filipino",
    "yi": "ji",
    "yue": "cantonese",
    "zh": "mandarin cmn 中文",
    UNDETERMINED: "und unknown mul mis zxx",
}
_CODE_OF_SPELLING = {name: code for code, names in _SPELLINGS.items() for name in names.split()}
_TAG = re.compile(r"([a-z]{2,3})((?:[-_][a-z0-9]{2,8})*)")


def normalise_language(value: str) -> str:
    """The ISO 639-1 code, or failing that 639-3, for a code, locale or name in any case.

    Regions and scripts are dropped, except in `ko-Latn` and `ja-Latn`.
    """
    name = unicodedata.normalize("NFKC", value).strip().lower()
    tag = _TAG.fullmatch(name)
    code = _look_up(tag[1]) if tag else None
    code = code or _look_up(name)
    if code is None:
        raise InvalidInputError(f"unknown language {value!r}: give a code or name, such as 'en'")
    return f"{code}-Latn" if code in ("ko", "ja") and "latn" in name else code


def _look_up(name: str) -> str | None:
    if name in WIDELY_SUNG:
        return name
    if name in _CODE_OF_SPELLING:
        return _CODE_OF_SPELLING[name]
    code = _iso_codes().get(name)
    return code and _CODE_OF_SPELLING.get(code, code)


@cache
def _iso_codes() -> dict[str, str]:
    """Each language's shortest code, by its names and codes. A code outranks a name."""
    from iso639 import ALL_LANGUAGES

    # Last come, and so win, those with two letters: "Swahili" is also the name of a variety.
    languages = sorted(
        (one for one in ALL_LANGUAGES if one.status == "A"),
        key=lambda one: (bool(one.part1), one.part3),
    )
    names: dict[str, str] = {}
    codes: dict[str, str] = {}
    for language in languages:
        code = language.part1 or language.part3
        for name in (language.name, *(other.print for other in language.other_names or ())):
            names |= dict.fromkeys((name.lower(), name.lower().partition(" (")[0]), code)
        codes |= {
            spelling: code for spelling in (code, language.part2b, language.part3) if spelling
        }
    return names | codes
