import numpy as np
import pytest

from singable.analysis.repetition import find_choruses, first_occurrences


@pytest.mark.parametrize(
    ("song", "choruses"),
    [
        pytest.param("abcdefgh", [], id="nothing repeats"),
        pytest.param("abXYZcdXYZ", [["XYZ", 2]], id="a chorus"),
        pytest.param("abXYZWcdXYZWabXYZW", [["XYZW", 3], ["ab", 2]], id="a verse comes again too"),
        pytest.param("aXYZYbXYZYcXYZY", [["XYZY", 3]], id="a chorus that repeats a line"),
        pytest.param("abRcdRefR", [["R", 3]], id="a refrain"),
        pytest.param("abRcdR", [], id="one line twice is no chorus"),
        pytest.param("R" * 2000, [["R", 2000]], id="one line throughout"),
    ],
)
def test_choruses(song, choruses):
    found = find_choruses([song.index(line) for line in song])
    assert [[song[places[0].start : places[0].stop], len(places)] for places in found] == choruses


def test_likeness_does_not_chain_unlike_lines_together():
    letters = np.array([[1, 0.8, 0.1], [0.8, 1, 0.8], [0.1, 0.8, 1]], dtype=np.float32)
    assert first_occurrences([letters], [0, 1, 0, 2, 2]) == [0, 0, 0, 3, 3]
