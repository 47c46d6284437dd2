from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from singable.matching.alignment import SHAPES, align

JUMP = 0.4


def best_by_search(gains):
    """The definition: try every pairing at every place."""
    _, rows, columns = gains.shape

    @cache
    def onward(row, follows):
        if row == rows:
            return 0.0
        options = [onward(row + 1, None)]
        for shape, (down, across) in enumerate(SHAPES):
            for column in range(columns - across + 1) if row + down <= rows else ():
                gain = gains[shape, row + down - 1, column + across - 1]
                options.append(
                    gain - JUMP * (column != follows) + onward(row + down, column + across)
                )
        return max(options)

    return onward(0, 0)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 7), st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(0, 999))
def test_each_songs_path_is_its_best_and_adds_up(rows, lengths, seed):
    offsets = np.cumsum([0, *lengths])
    gains = np.random.default_rng(seed).normal(0, 0.4, (3, rows, offsets[-1])).astype(np.float32)
    gains[1, :, offsets[:-1]] = gains[2, 0] = -np.inf
    paths = align(gains, offsets, np.full(len(lengths), JUMP, np.float32))
    for song, (start, stop) in enumerate(pairwise(offsets)):
        total, path = paths.totals[song], paths.pairings(paths.songs == song, offsets)
        assert total == pytest.approx(best_by_search(gains[..., start:stop]), abs=1e-5)
        ends = [(-1, -1), *((step.query_line, step.song_line) for step in path)]
        starts = [(step.query_lines[0] - 1, step.song_lines[0] - 1) for step in path]
        jumps = sum(end != start for end, start in zip(ends, starts, strict=False))
        assert sum(step.gain for step in path) - JUMP * jumps == pytest.approx(total, abs=1e-5)
