"""Which legacy code page a text is in.

charset-normalizer finds and ranks the readings. On a text as short as a song its first choice is
often garbled, so a reading also has to be spelt in the letters of a language that uses that page.
"""

import re
from typing import TYPE_CHECKING

from singable.errors import UnreadableInputError

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

_WESTERN = {
    "fr": "àâæçéèêëîïôœùûü",
    "de": "äöüßé",
    "es": "áéíñóúü",
    "pt": "àáâãçéêíóôõú",
    "it": "àèéìòù",
    "ca": "àçèéíïòóúü",
    "sv": "åäöé",
    "da": "åæøé",
}
_CENTRAL = {
    "cs": "áčďéěíňóřšťúůýž",
    "sk": "áäčďéíĺľňóôŕšťúýž",
    "pl": "ąćęłńóśźż",
    "hu": "áéíóöőúüű",
    "hr": "čćđšž",
    "ro": "ăâîşţ",
}
_CYRILLIC = {"ru": "а-яё", "uk": "а-щьюяєіїґ"}
_HAN = "\u4e00-\u9fff々"
_JAPANESE = {"ja": f"ぁ-ヿ{_HAN}"}
_LATIN = {
    "cp1252": _WESTERN,
    "cp1250": _CENTRAL,
    "iso8859_2": _CENTRAL,
    "cp1254": {"tr": "âçğıİîöşûü"},
    "mac_roman": _WESTERN,
    "cp850": _WESTERN,
}

# Within a family the first page that fits wins: the commoner, or the stricter in spelling.
_FAMILIES = (
    _LATIN,
    {"cp1251": _CYRILLIC, "koi8_r": _CYRILLIC, "cp866": _CYRILLIC},
    {"cp1253": {"el": "ΐά-ώ"}},
    {"cp1255": {"he": "א-ת"}},
    {"cp1256": {"ar": "ء-ي"}},
    {
        "cp932": _JAPANESE,
        "euc_jp": _JAPANESE,
        "cp949": {"ko": "가-힣"},
        "gb18030": {"zh": _HAN},
        "cp950": {"zh": _HAN},
    },
)
_SAMPLE_BYTES = 8192
_MOST_CHAOS = 0.3
_TIE = 0.02
_WELL_SPELT_ROWS = 0.8  # Leaves room for a foreign name.
_ROW_OR_CELL_END = re.compile(r'[\n\t"]|[,;](?! )')
_FOREIGN_LETTER = re.compile(r"[^\W\d_a-zA-Zºªａ-ｚＡ-Ｚ]")
_SYMBOL = "[¢-¨¬¯±¶¸¼-¾÷ˆ-˝†‡‰─-▓]"
_SYMBOL_IN_WORD = re.compile(
    rf"[a-zA-Z](?:{_SYMBOL}|[¡©®°¿×‚„‹][a-zA-Z])|{_SYMBOL}[a-zA-Z]|[\x80-\x9f]"
)


def find_code_page(rows: bytes, name: str, language: str | None) -> str:
    """The code page of `rows`, which are the rows of the file `name` that are not ASCII."""
    from charset_normalizer import from_bytes

    # Cut at a byte that is never half of a character.
    tail = re.split(rb"[\0-/]", rows[_SAMPLE_BYTES : 2 * _SAMPLE_BYTES], maxsplit=1)[0]
    matches = from_bytes(
        rows[:_SAMPLE_BYTES] + tail,
        cp_isolation=[page for family in _FAMILIES for page in family],
        threshold=_MOST_CHAOS,
        preemptive_behaviour=False,
    )
    readings = {page: match for match in matches for page in match.could_be_from_charset}
    pages = _fitting_pages(readings, language) or _fitting_pages(readings, None)
    doubt = {page: readings[page].chaos - readings[page].coherence for page in pages}
    best = [page for page in pages if doubt[page] < min(doubt.values()) + _TIE]
    if len(best) != 1:
        guess = f"could be {' or '.join(best)}" if best else "is in no encoding that can be told"
        raise UnreadableInputError(f"{name} is not UTF-8 and {guess}: name it with --encoding")
    return best[0]


def _fitting_pages(readings: dict[str, "CharsetMatch"], language: str | None) -> list[str]:
    """At most one page of each family."""
    pages = []
    for family in _FAMILIES:
        spelling = {
            page: _spelling(str(readings[page]), page, alphabets, language)
            for page, alphabets in family.items()
            if page in readings and _suits_script(str(readings[page]), page)
        }
        fitting = [page for page, (share, _) in spelling.items() if share >= _WELL_SPELT_ROWS]
        if family is _LATIN:  # These pages differ in a few letters, so every row counts.
            fitting.sort(key=spelling.__getitem__, reverse=True)
        pages += fitting[:1]
    return pages


def _spelling(
    text: str, page: str, alphabets: dict[str, str], language: str | None
) -> tuple[float, float]:
    """The share of rows that fit some alphabet, and the share that fit one and the same."""
    rows = [row for row in _ROW_OR_CELL_END.split(text) if not row.isascii()] or [text]
    letters = ["".join(_FOREIGN_LETTER.findall(row)) for row in rows if not _has_broken_word(row)]
    fits = [
        [bool(re.fullmatch(f"[{alphabet}]*", row, re.IGNORECASE)) for row in letters]
        for code, alphabet in alphabets.items()
        if language in (None, code)
    ]
    some = sum(map(any, zip(*fits, strict=True))) / len(rows)
    # A Western manifest is expected to mix languages.
    return some, some if page == "cp1252" else max(map(sum, fits), default=0) / len(rows)


def _has_broken_word(row: str) -> bool:
    return _SYMBOL_IN_WORD.search(row) is not None or any(
        row[found.start() - 1 : found.start()].islower() and found[0].isupper()
        for found in _FOREIGN_LETTER.finditer(row)
    )


def _suits_script(text: str, page: str) -> bool:
    """Accented letters stand among plain ones; the letters of other scripts make whole words."""
    runs = re.findall(f"{_FOREIGN_LETTER.pattern}+", text)
    letters = "".join(runs)
    if page in _LATIN:
        return len(letters) <= len(re.findall("[a-zA-Z]", text))
    if sum(len(run) for run in runs if len(run) > 1) * 2 <= len(letters):
        return False
    if page in ("cp932", "euc_jp"):
        return len(re.findall("[ぁ-ヿ]", letters)) * 5 >= len(letters)
    if page == "cp949":
        # EUC-KR has two bytes for everyday syllables and eight for those that only garbling makes.
        return len(letters.encode("euc_kr", "replace")) < 2.5 * len(letters)
    return True
