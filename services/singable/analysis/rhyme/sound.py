"""How a line's end sounds, in a form that every language shares."""

from collections.abc import Set
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Ending:
    """The sounds that a line's last word may end in, for full rhymes and for near ones."""

    language: str
    full: Set[str]
    near: Set[str]

    def rhymes_fully(self, other: "Ending") -> bool:
        return self.language == other.language and not self.full.isdisjoint(other.full)

    def rhymes(self, other: "Ending") -> bool:
        """Whether the two rhyme fully, or nearly enough for a song."""
        nearly = self.language == other.language and not self.near.isdisjoint(other.near)
        return nearly or self.rhymes_fully(other)


SILENT = Ending("", frozenset(), frozenset())
