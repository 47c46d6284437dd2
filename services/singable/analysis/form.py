"""The form of one song: its repeats, choruses and rhymes."""

from dataclasses import dataclass

from singable.analysis.repetition import find_choruses, first_occurrences
from singable.analysis.rhyme import LANGUAGES, Ending, ending_of, find_schemes
from singable.analysis.similarity import SungLines
from singable.catalogue import EncodedLyrics
from singable.matching import Statistics
from singable.matching.statistics import rarity_of
from singable.matching.trigrams import Trigrams, trigram_similarity
from singable.stages import cancellable

# In a song with more distinct lines than this, a line that is spelled differently is seen to be a
# repeat only within its own block, since comparing all with all would take gigabytes.
LINES_COMPARED = 2_048


@dataclass(frozen=True, slots=True)
class Form:
    """A song's form, with lines counted from 0 in sung order.

    `firsts` gives for each line the first that says the same. `verses` maps each verse to its rhyme
    scheme, and is empty in a language whose rhymes are not known.
    """

    firsts: list[int]
    choruses: list[list[range]]
    endings: list[Ending]
    verses: dict[range, str]

    @classmethod
    def of(cls, lyrics: EncodedLyrics, sung: SungLines, statistics: Statistics | None) -> "Form":
        texts, rarity = list(lyrics.texts), rarity_of(statistics)
        starts = range(0, len(texts), LINES_COMPARED)
        blocks = (Trigrams.of(texts[start : start + LINES_COMPARED]) for start in starts)
        similarities = (trigram_similarity(block, block, rarity) for block in blocks)
        firsts = first_occurrences(similarities, sung.rows)
        choruses = find_choruses(firsts)
        distinct = [ending_of(line) for line in cancellable(lyrics.distinct)]
        endings = [distinct[row] for row in sung.rows]
        verses, start = {}, 0
        if lyrics.language in LANGUAGES:
            places = [place for chorus in choruses for place in chorus if len(place) > 1]
            breaks = {edge for place in places for edge in (place.start, place.stop)}
            for scheme in find_schemes(endings, breaks):
                verses[range(start, start := start + len(scheme))] = scheme
        return cls(firsts, choruses, endings, verses)

    def rhymes(self) -> dict[int, tuple[str, list[int]]]:
        """For each line that rhymes in its verse: its letter, and the lines that it rhymes with."""
        found = {}
        for lines, scheme in self.verses.items():
            letters = dict(zip(lines, scheme, strict=True))
            for line, letter in letters.items():
                if others := [one for one in lines if one != line and letters[one] == letter]:
                    found[line] = letter, others
        return found
