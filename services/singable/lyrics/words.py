"""Splits text into words, in scripts with spaces and without."""

import re

# Kana and Han, where every character counts as a word.
UNSPACED = "\u3041-\u30fa\u3400-\u9fff"
# A word runs on to the next one, so joining the words restores the text exactly.
_WORD = re.compile(
    rf"[^\w\s]*[{UNSPACED}](?:ー|[^\w\s“「『（])*\s*"
    rf"|[^\s{UNSPACED}]+\s*"
)


def split_words(text: str) -> list[str]:
    """Each word with its punctuation and the spaces after it."""
    return _WORD.findall(text)
