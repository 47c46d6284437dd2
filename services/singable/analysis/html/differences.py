"""Finds the words in which two wordings of one line differ."""

import re
from difflib import SequenceMatcher

from singable.lyrics.words import split_words
from singable.stages import checkpoint

LEAST_SHARED = 0.5  # Below this they are different lines, and marking most words helps nobody.
MOST_WORDS = 60
_NOT_A_LETTER = re.compile(r"\W+")


def differing_words(text: str, other: str | None) -> list[tuple[str, bool]]:
    """`text` in pieces, each with whether `other` lacks it."""
    checkpoint()
    words = split_words(text)
    if not other or text == other or "".join(words) != text:
        return [(text, False)]
    ours, theirs = _bare(words), _bare(split_words(other))
    if max(len(ours), len(theirs)) > MOST_WORDS:
        return [(text, False)]
    matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
    if matcher.ratio() < LEAST_SHARED:
        return [(text, False)]
    shared = {at + ahead for at, _, size in matcher.get_matching_blocks() for ahead in range(size)}
    pieces = []
    for at, word in enumerate(words):
        letters = word.rstrip()
        pieces += [(letters, bool(ours[at]) and at not in shared), (word[len(letters) :], False)]
    return pieces


def _bare(words: list[str]) -> list[str]:
    return [_NOT_A_LETTER.sub("", word.casefold()) for word in words]
