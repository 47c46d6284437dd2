"""Text that another program decoded wrongly before we got it: mend it, or say that it is lost."""

import re

from singable.errors import UnreadableInputError

_NEXT_BYTE = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
# A quick test that spares nearly every song ftfy, which is slow to import.
_SUSPECT = re.compile(
    rf"[Â-ÅÎ-Ñ×-Ù]{_NEXT_BYTE}|[à-ð]{_NEXT_BYTE}{{2}}"  # UTF-8 read as Windows-1252,
    r"|вЂ|(?:[РС][^\sА-яЁё]){2}|‚Ä|√[^\s\d]"  # as Windows-1251 or as Mac Roman;
    "|[\x91-\x97\x9a\x9c\x9e]"  # Windows-1252 read as Latin-1.
)
# Question marks that follow no word, or replacement characters.
_LOST = re.compile(r"(?<![^\s(])\?{2,}+(?![!)\]])|\ufffd+")
_FEWEST_LOST = 8
_MOST_LOST_SHARE = 0.1


def mended(text: str) -> str:
    """`text` with any mojibake undone by ftfy: "cafÃ©" becomes "café"."""
    if text.isascii() or not _SUSPECT.search(text):
        return text
    from ftfy import fix_encoding

    return fix_encoding(text)


def refuse_lost_letters(text: str, name: str) -> None:
    """Refuses text whose letters became "?", as they do in Excel's plain CSV."""
    lost = sum(map(len, _LOST.findall(text)))
    if lost >= _FEWEST_LOST and lost > _MOST_LOST_SHARE * sum(map(str.isalpha, text)):
        raise UnreadableInputError(
            f"{name} has lost {lost:,} letters to question marks: save its original as UTF-8"
        )


def refuse_damaged_utf8(data: bytes, name: str) -> None:
    """Refuses UTF-8 with a few bad bytes, since any code page would garble all of its accents."""
    text = data.decode(errors="replace")
    bad = text.count("\ufffd")
    if 0 < 2 * bad < len(text) - len(text.encode("ascii", "ignore")):
        raise UnreadableInputError(
            f"{name} is damaged, or mixes UTF-8 with another encoding: mend it, or name one with "
            "--encoding (with utf-8, a manifest's sound rows are read)"
        )
