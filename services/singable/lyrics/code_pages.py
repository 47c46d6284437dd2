"""Which legacy code page a text is in.

charset-normalizer finds and ranks the readings. On a text as short as a song its first choice is
often garbled, so a reading also has to be spelt in the letters of a language that uses that page.
"""

import re
from typing import TYPE_CHECKING

from singable.errors import UnreadableInputError
from singable.lyrics import latin_pages

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

_CYRILLIC = {"ru": "а-яё", "uk": "а-щьюяєіїґ", "sr": "а-ик-шђјљњћџѓѕќ"}
_GREEK = {"el": "ΐά-ώ"}
_HAN = "\u4e00-\u9fff々"
_JAPANESE = {"ja": f"ぁ-ヿ{_HAN}"}

# Within a family the first page that fits wins: the commoner, or the stricter in spelling.
_FAMILIES = (
    {"cp1251": _CYRILLIC, "koi8_r": _CYRILLIC, "koi8_u": _CYRILLIC, "cp866": _CYRILLIC},
    {"cp1253": _GREEK, "iso8859_7": _GREEK},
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
    r"|[ךםןףץςة]\w"  # These letters only end words.
)


def find_code_page(rows: bytes, name: str, language: str | None) -> str:
    """The code page of `rows`, which are the rows of the file `name` that are not ASCII."""
    from charset_normalizer import from_bytes

    # Cut at a byte that is never half of a character.
    tail = re.split(rb"[\0-/]", rows[_SAMPLE_BYTES : 2 * _SAMPLE_BYTES], maxsplit=1)[0]
    sample = rows[:_SAMPLE_BYTES] + tail
    latin = latin_pages.likeliest_latin_pages(sample, language)
    matches = from_bytes(
        sample,
        cp_isolation=[*latin, *(page for family in _FAMILIES for page in family)],
        threshold=_MOST_CHAOS,
        preemptive_behaviour=False,
    )
    readings = {page: match for match in matches for page in match.could_be_from_charset}
    others = (language and _fitting_pages(readings, language)) or _fitting_pages(readings, None)
    if latin:
        others = [page for page in others if not _clings_to_latin(str(readings[page]))]
    rivals = [*others, *(page for page in latin if page in readings)]
    doubt = {page: readings[page].chaos - readings[page].coherence for page in rivals}
    best = [page for page in rivals if doubt[page] < min(doubt.values()) + _TIE]
    if set(best) <= set(latin):
        best = latin
    if len(best) != 1:
        guess = f"could be {' or '.join(best)}" if best else "is in no encoding that can be told"
        raise UnreadableInputError(f"{name} is not UTF-8 and {guess}: name it with --encoding")
    return best[0]


def _fitting_pages(readings: dict[str, "CharsetMatch"], language: str | None) -> list[str]:
    """At most one page of each family."""
    pages = []
    for family in _FAMILIES:
        fitting = [
            page
            for page, alphabets in family.items()
            if page in readings
            and _suits_script(str(readings[page]), page)
            and _is_well_spelt(str(readings[page]), alphabets, language)
        ]
        pages += fitting[:1]
    return pages


def _is_well_spelt(text: str, alphabets: dict[str, str], language: str | None) -> bool:
    rows = [row for row in _ROW_OR_CELL_END.split(text) if not row.isascii()] or [text]
    letters = ["".join(_FOREIGN_LETTER.findall(row)) for row in rows if not _has_broken_word(row)]
    allowed = [f"[{own}]*" for code, own in alphabets.items() if language in (None, code)]
    fitting = sum(any(re.fullmatch(one, row, re.IGNORECASE) for one in allowed) for row in letters)
    return fitting >= _WELL_SPELT_ROWS * len(rows)


def _has_broken_word(row: str) -> bool:
    return _SYMBOL_IN_WORD.search(row) is not None or any(
        row[found.start() - 1 : found.start()].islower() and found[0].isupper()
        for found in _FOREIGN_LETTER.finditer(row)
    )


def _clings_to_latin(text: str) -> bool:
    """Accents side by side in a Latin word can be read as letters of another script."""
    runs = re.findall(f"([a-zA-Z]?){_FOREIGN_LETTER.pattern}+([a-z]?)", text)
    return sum(map(any, runs)) * 2 > len(runs)


def _suits_script(text: str, page: str) -> bool:
    """The letters of these scripts make whole words, where accents stand among plain letters."""
    runs = re.findall(f"{_FOREIGN_LETTER.pattern}+", text)
    letters = "".join(runs)
    if sum(len(run) for run in runs if len(run) > 1) * 2 <= len(letters):
        return False
    if page in ("cp932", "euc_jp"):
        return len(re.findall("[ぁ-ヿ]", letters)) * 5 >= len(letters)
    if page == "cp949":
        # EUC-KR has two bytes for everyday syllables and eight for those that only garbling makes.
        return len(letters.encode("euc_kr", "replace")) < 2.5 * len(letters)
    # Windows-1251 and KOI8-R swap capitals for small letters: "пРИВЕТ".
    return not letters[0].islower() or sum(map(str.isupper, letters)) * 2 <= len(letters)
