"""Finds a song's repeated lines and choruses."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from singable.stages import cancellable

SAME_LINE_TRIGRAMS = 0.7  # A chorus is seldom typed, and never heard, the same way twice.
LONGEST_CHORUS = 24
MOST_CHORUSES = 6
FEWEST_REFRAINS = 3  # How often a single line must come to count as a chorus.


def first_occurrences(blocks: Iterable[NDArray[np.float32]], rows: Sequence[int]) -> list[int]:
    """For each sung line, the first one that says the same.

    `rows` says which distinct line is sung at each place. `blocks` are square matrices of trigram
    similarity, each for the next run of distinct lines.
    """
    leaders: list[int] = []  # For each distinct line, the first that it is a spelling of.
    for trigrams in blocks:
        same = (trigrams >= SAME_LINE_TRIGRAMS) | np.eye(len(trigrams), dtype=bool)
        start, leading = len(leaders), np.zeros(len(same), dtype=bool)
        for row in range(len(same)):
            leading[row] = True
            leader = int((same[row] & leading).argmax())
            leading[row] = leader == row
            leaders.append(start + leader)
    first: dict[int, int] = {}
    return [first.setdefault(leaders[row], at) for at, row in enumerate(rows)]


def find_choruses(firsts: Sequence[int]) -> list[list[range]]:
    """The places of each repeated run of lines, with the run that repeats most lines first.

    `firsts` is from `first_occurrences`.
    """
    free = set(range(len(firsts)))
    choruses: list[list[range]] = []
    while len(choruses) < MOST_CHORUSES and (runs := _repeated_runs(firsts, free)):
        choruses.append(max(runs, key=_prominence))
        free.difference_update(*choruses[-1])
    return choruses


def _prominence(places: list[range]) -> tuple[bool, int, int]:
    return len(places[0]) > 1, len(places[0]) * (len(places) - 1), len(places)


def _repeated_runs(firsts: Sequence[int], free: set[int]) -> list[list[range]]:
    """The places of every run of `free` lines that could be a chorus."""
    runs, groups = [], [sorted(free)]
    for length in cancellable(range(1, LONGEST_CHORUS + 1)):
        longer = defaultdict(list)
        for group, starts in enumerate(groups):
            for start in starts:
                if (last := start + length - 1) in free:
                    longer[group, firsts[last]].append(start)
        groups = [starts for starts in longer.values() if len(starts) > 1]
        for starts in groups:
            places = _apart(starts, length)
            varied = len(set(firsts[starts[0] : starts[0] + length])) > 1
            if len(places) >= FEWEST_REFRAINS if length == 1 else varied and len(places) > 1:
                runs.append(places)
    return runs


def _apart(starts: list[int], length: int) -> list[range]:
    """The runs of this length that begin at `starts` and do not overlap an earlier one."""
    places: list[range] = []
    for start in starts:
        if not places or start >= places[-1].stop:
            places.append(range(start, start + length))
    return places
