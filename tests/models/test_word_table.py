"""The word table that the default profile adds to its backbone."""

import numpy as np
import pytest

from singable.errors import ModelUnavailableError
from singable.lyrics import Line
from singable.models.profiles import PROFILES, WORDS_PART
from singable.models.word_table import WordTable

PATH = PROFILES["minilm-labse"].part(WORDS_PART)
ENGLISH = ["the winter sea", "my mother's bread", "a horse on the mountain"]


@pytest.fixture(scope="module")
def table():
    return WordTable(PATH)


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param(["hafið um vetur", "brauð móður minnar", "hestur á fjallinu"], id="Icelandic"),
        pytest.param(["bahari ya baridi", "mkate wa mama yangu", "farasi mlimani"], id="Swahili"),
        pytest.param(["冬天的海", "妈妈的面包", "山上的马"], id="Chinese"),
    ],
)
def test_a_line_is_nearest_its_translation(table, lines):
    assert (table.encode(lines) @ table.encode(ENGLISH).T).argmax(axis=1).tolist() == [0, 1, 2]


def test_case_and_punctuation_change_nothing_and_no_word_gives_zeros(table):
    plain, loud, nothing = table.encode(["das herz brennt", "DAS HERZ, brennt!", "♪ 123 ..."])
    assert (plain == loud).all()
    assert (np.linalg.norm(plain), np.linalg.norm(nothing)) == pytest.approx((1, 0))


def test_the_lines_vectors_keep_their_width_and_length(runtime):
    vectors = runtime.models.encode([Line("The winter sea", "en", 4), Line("123", "en", 3)])
    assert vectors.shape == (2, runtime.models.recipe.dimensions)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)


def test_a_damaged_table_is_refused_by_name(tmp_path):
    (tmp_path / "words").write_bytes(PATH.read_bytes()[:1000])
    with pytest.raises(ModelUnavailableError, match="words is damaged"):
        WordTable(tmp_path / "words")
