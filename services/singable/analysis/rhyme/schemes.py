"""Finds rhyme schemes. Heard words have no verse breaks, so the rhymes find the verses too."""

from collections.abc import Sequence, Set
from itertools import combinations
from string import ascii_uppercase

from singable.analysis.rhyme.sound import Ending
from singable.stages import cancellable

# By a verse's lines, in rhymed lines: a longer verse holds more rhymes by chance.
VERSE_COSTS = {4: 0.0, 6: 1.5, 2: 1.8, 5: 1.8, 3: 2.0, 1: 2.0}
NEAR_RHYME_WORTH = 0.7
KOREAN_WORTH = 0.4  # Its lines end in so few ways that many rhyme by chance.
BREAK_WORTH = 1.5
NEAR_RHYME_DISTANCES = (2, 1, 3)  # Likeliest first.


def find_schemes(endings: Sequence[Ending], breaks: Set[int] = frozenset()) -> list[str]:
    """Cuts the lines into verses, preferably at `breaks`, and returns each verse's scheme."""
    best = [(0.0, "")]  # For each count of lines: their worth, and their last verse.
    for end in cancellable(range(1, len(endings) + 1)):
        choices = []
        for size, cost in VERSE_COSTS.items():
            if (start := end - size) >= 0:
                scheme, worth = _scheme(endings[start:end])
                worth += best[start][0] - cost + BREAK_WORTH * (start in breaks)
                choices.append((round(worth, 3), scheme))
        # In a tie the odd verse comes last, as a song's closing lines do.
        best.append(max(reversed(choices), key=lambda choice: choice[0]))
    schemes, end = [], len(endings)
    while end:
        schemes.append(best[end][1])
        end -= len(schemes[-1])
    return schemes[::-1]


def _scheme(verse: Sequence[Ending]) -> tuple[str, float]:
    """A verse's scheme and its worth. A near rhyme counts only for lines with no full one."""
    groups = list(range(len(verse)))
    full, near = set(), set()
    for a, b in combinations(range(len(verse)), 2):
        if verse[a].rhymes_fully(verse[b]):
            groups[b] = groups[a]
            full |= {a, b}
    for distance in NEAR_RHYME_DISTANCES:
        for a in range(len(verse) - distance):
            b = a + distance
            if not full & {a, b} and b not in near and verse[a].rhymes(verse[b]):
                groups[b] = groups[a]
                near |= {a, b}
    letters = dict(zip(dict.fromkeys(groups), ascii_uppercase, strict=False))
    worth = sum(
        (1 if at in full else NEAR_RHYME_WORTH)
        * (KOREAN_WORTH if verse[at].language == "ko" else 1)
        for at in full | near
    )
    return "".join(map(letters.__getitem__, groups)), worth
