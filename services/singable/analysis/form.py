"""One song's own shape: its repeats, choruses and rhymes."""

from dataclasses import dataclass

from singable.analysis.likeness import Sung
from singable.analysis.repetition import find_choruses, first_sayings
from singable.analysis.rhyme import LANGUAGES, Ending, ending_of, find_schemes
from singable.catalogue import EncodedLyrics
from singable.matching import Statistics


@dataclass(frozen=True, slots=True)
class Form:
    """Lines are counted from 0. `verses` is empty in a language whose rhymes are not known."""

    sayings: list[int]
    choruses: list[list[range]]
    endings: list[Ending]
    verses: dict[range, str]

    @classmethod
    def of(cls, lyrics: EncodedLyrics, sung: Sung, statistics: Statistics | None) -> "Form":
        sayings = first_sayings(sung.letters(sung, statistics), sung.rows)
        choruses = find_choruses(sayings)
        distinct = [ending_of(line) for line in lyrics.distinct]
        endings = [distinct[row] for row in sung.rows]
        verses, start = {}, 0
        if lyrics.language in LANGUAGES:
            places = [place for chorus in choruses for place in chorus if len(place) > 1]
            breaks = {edge for place in places for edge in (place.start, place.stop)}
            for scheme in find_schemes(endings, breaks):
                verses[range(start, start := start + len(scheme))] = scheme
        return cls(sayings, choruses, endings, verses)

    def rhymes(self) -> dict[int, tuple[str, list[int]]]:
        """For each line that rhymes in its verse: its letter, and the lines that it rhymes with."""
        found = {}
        for lines, scheme in self.verses.items():
            letters = dict(zip(lines, scheme, strict=True))
            for line, letter in letters.items():
                if others := [one for one in lines if one != line and letters[one] == letter]:
                    found[line] = letter, others
        return found
