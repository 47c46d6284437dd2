"""What a song sings more than once."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SAME_LINE_LETTERS = 0.7  # A chorus is seldom typed, and never heard, the same way twice.
LONGEST_CHORUS = 24
MOST_CHORUSES = 6
FEWEST_REFRAINS = 3  # How often a single line must come to count as a chorus.


def first_sayings(letters: NDArray[np.float32], rows: Sequence[int]) -> list[int]:
    """For each sung line, the first that says the same. `rows` are their places in `letters`."""
    same = (letters >= SAME_LINE_LETTERS) | np.eye(len(letters), dtype=bool)
    leading = np.zeros(len(letters), dtype=bool)
    leaders = []
    for row in range(len(letters)):
        leading[row] = True
        leaders.append(int((same[row] & leading).argmax()))
        leading[row] = leaders[row] == row
    first: dict[int, int] = {}
    return [first.setdefault(leaders[row], at) for at, row in enumerate(rows)]


def find_choruses(sayings: Sequence[int]) -> list[list[range]]:
    """The places of each repeated run of lines, with the run that repeats most lines first."""
    free = set(range(len(sayings)))
    choruses: list[list[range]] = []
    while len(choruses) < MOST_CHORUSES and (runs := _repeated_runs(sayings, free)):
        choruses.append(max(runs, key=_prominence))
        free.difference_update(*choruses[-1])
    return choruses


def _prominence(places: list[range]) -> tuple[bool, int, int]:
    return len(places[0]) > 1, len(places[0]) * (len(places) - 1), len(places)


def _repeated_runs(sayings: Sequence[int], free: set[int]) -> list[list[range]]:
    runs, groups = [], [sorted(free)]
    for length in range(1, LONGEST_CHORUS + 1):
        longer = defaultdict(list)
        for group, starts in enumerate(groups):
            for start in starts:
                if (last := start + length - 1) in free:
                    longer[group, sayings[last]].append(start)
        groups = [starts for starts in longer.values() if len(starts) > 1]
        for starts in groups:
            places = _apart(starts, length)
            varied = len(set(sayings[starts[0] : starts[0] + length])) > 1
            if len(places) >= FEWEST_REFRAINS if length == 1 else varied and len(places) > 1:
                runs.append(places)
    return runs


def _apart(starts: list[int], length: int) -> list[range]:
    places: list[range] = []
    for start in starts:
        if not places or start >= places[-1].stop:
            places.append(range(start, start + length))
    return places
