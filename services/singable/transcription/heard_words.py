"""Heard words, and what is left of a text when only its words count."""

import unicodedata
from dataclasses import dataclass

from singable.lyrics.words import split_words


@dataclass(frozen=True, slots=True)
class Word:
    """A heard word. `text` runs up to the next; times are seconds from the recording's start."""

    text: str
    start: float
    end: float
    probability: float
    ends_segment: bool = False


def plain_text(text: str) -> str:
    """Lower-case letters, marks and digits, with single spaces for everything else."""
    kept = (char if unicodedata.category(char)[0] in "LMN" else " " for char in text.lower())
    return " ".join("".join(kept).split())


def distinct_words(text: str) -> set[str]:
    return {plain_text(word) for word in split_words(text)} - {""}
