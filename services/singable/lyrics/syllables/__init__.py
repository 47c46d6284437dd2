"""Syllables as sung, by rule, for a line in any language."""

from singable.lyrics.syllables.line import count_syllables

__all__ = ["count_syllables"]
