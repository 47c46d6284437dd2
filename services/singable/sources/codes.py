"""ISRCs and ISWCs, which name recordings and works, in the one spelling in which they are stored.

A code is known by its shape alone. One with a wrong check digit still names its work.
"""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

_SEPARATORS = re.compile(r"[\s.\-\u2010-\u2015\u2212\u200b]")
_ISRC = re.compile(r"(?:ISRC:?)?([A-Z]{2}[A-Z0-9]{3}(?!0{7})[0-9]{7})")
_ISWC = re.compile(r"(?:ISWC:?)?(T(?!0{9})[0-9]{10})")
_LONGEST_SPELLING = 32


def as_isrc(text: str) -> str | None:
    """`QZABC2400001` for any spelling of that ISRC, or None if the text is not one."""
    return _compact(text, _ISRC)


def as_iswc(text: str) -> str | None:
    """`T1234567894` for any spelling of that ISWC, or None if the text is not one."""
    return _compact(text, _ISWC)


def normalise_value(name: str, value: Any) -> Any:
    """The value of a label or field as it is stored. Only a code in a place for codes changes."""
    name = name.lower()
    read = as_isrc if "isrc" in name else as_iswc if name == "work" or "iswc" in name else None
    if read and isinstance(value, list):
        return [normalise_value(name, item) for item in value]
    return read(value) or value if read and isinstance(value, str) else value


def isrc_in(fields: Mapping[str, Any]) -> str | None:
    """The ISRC among a song's fields, if it has one."""
    codes = (value for name, value in fields.items() if name.lower() == "isrc")
    return next((as_isrc(code) for code in codes if isinstance(code, str)), None)


def id_spellings(song_id: str) -> tuple[str, ...]:
    """The id, and if it is a code in one of its two standard spellings, the other one too."""
    if isrc := as_isrc(song_id):
        both = isrc, f"{isrc[:2]}-{isrc[2:5]}-{isrc[5:7]}-{isrc[7:]}"
    elif iswc := as_iswc(song_id):
        both = iswc, f"T-{iswc[1:4]}.{iswc[4:7]}.{iswc[7:10]}-{iswc[10]}"
    else:
        return (song_id,)
    return tuple(dict.fromkeys((song_id, *both))) if song_id in both else (song_id,)


def _compact(text: str, shape: re.Pattern[str]) -> str | None:
    if len(text) > _LONGEST_SPELLING:
        return None
    code = shape.fullmatch(_SEPARATORS.sub("", unicodedata.normalize("NFKC", text)).upper())
    return code[1] if code else None
