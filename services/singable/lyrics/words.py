"""Splits text into words, in scripts with spaces and without."""

import re

# Kana and Han, where every character counts as a word.
UNSPACED = "\u3041-\u30fa\u3400-\u9fff"
# Arabic's vowel marks and stretching, Hebrew's points, and the stress marks of Cyrillic.
_OPTIONAL_MARKS = re.compile(
    "[\u0610-\u061a\u0640\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06ed"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7]|(?<=[\u0400-\u04ff])\u0301"
)
# A word runs on to the next one, so joining the words restores the text exactly.
_WORD = re.compile(
    rf"[^\w\s]*[{UNSPACED}](?:ー|[^\w\s“「『（])*\s*"
    rf"|[^\s{UNSPACED}]+\s*"
)


def without_vowel_marks(text: str) -> str:
    """`text` as it is usually written. Marks would make unrelated songs alike, and copies not."""
    return text if text.isascii() else _OPTIONAL_MARKS.sub("", text)


def split_words(text: str) -> list[str]:
    """Each word with its punctuation and the spaces after it."""
    return _WORD.findall(text)
