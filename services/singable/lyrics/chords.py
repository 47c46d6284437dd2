"""Chords and tablature, above the words or among them."""

import re
from collections.abc import Collection

_QUALITY = r"(?:maj|min|dim|aug|sus|add|[mM+°ºøΔ]|[#b]?\d{1,2}+|\((?:add|[#b])?\d{1,2}\)){0,4}"
_CHORD = rf"[A-H][#b♯♭]?{_QUALITY}(?:/[A-H][#b♯♭]?)?"
# As Romance languages name them. Most of these are also words.
_NOTE = r"(?:D[oOó]|R[eEé]|M[iI]|F[aAá]|Sol|SOL|L[aAá]|S[iI])[#b♯♭]?"
_SOLFEGE_CHORD = rf"{_NOTE}{_QUALITY}(?:/{_NOTE})?"
_FILLER = r"N\.C\.|[|/%-]{1,3}|\(?(?:[x×] ?\d{1,2}|\d{1,2}[x×])\)?"

_ROW = re.compile(rf"(?:(?:\(?{_CHORD}\)?|{_FILLER})(?: |\.{{2,}}+ ?|$))++")
_SOLFEGE_ROW = re.compile(rf"(?:(?:{_SOLFEGE_CHORD}|{_FILLER})(?: |$))++")
_TABLATURE = re.compile(r"[A-Ga-g]? ?\|[-\d|hpbrx/\\~() ]{6,}")

# In round brackets a chord touches its syllable; "(A) little" is sung.
INLINE_CHORD = re.compile(
    rf"\[(?:{_CHORD}|N\.?C\.?|\?{{1,3}})\]|\[{_SOLFEGE_CHORD}\](?=\w)|\({_CHORD}\)(?=\w)"
)


def chord_rows(rows: Collection[str]) -> set[str]:
    """Finds the rows that are chords or tablature.

    "Am" or "Do Re Mi" can be sung, so they count only in a song with rows that cannot.
    """
    found = set(filter(_TABLATURE.fullmatch, rows))
    lettered = set(filter(_ROW.fullmatch, rows))
    if any(map(_is_surely_lettered, lettered)):
        found |= lettered
    solfege = {row for row in rows if _SOLFEGE_ROW.fullmatch(row) and not _is_scat(row)}
    if any(" " in row and re.search(r"[\d#]|(?:[LF]a|Re|Sol|[A-Z]{2})m\b", row) for row in solfege):
        found |= solfege
    return found


def _is_surely_lettered(row: str) -> bool:
    """Whether these can only be chords: "Em Em" and "A B C" can be sung, "C G" and "G7" not."""
    chords = re.findall(_CHORD, row)
    is_complex = any(re.search(r"[\d#/]", chord) for chord in chords)
    return (len(set(chords)) > 1 or is_complex) and row not in "A B C D E F G H"


def _is_scat(row: str) -> bool:
    first, *others = row.split()
    return set(others) == {first}
