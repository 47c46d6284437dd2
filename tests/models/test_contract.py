"""What any back end of the models seam must do."""

import numpy as np
import pytest

from singable.lyrics import Line

LINES = [
    Line("café", "fr", 2),
    Line("夜", "ja", 2),
    Line("", "en", 0),
    Line("long " * 400, "en", 400),
]


@pytest.fixture(scope="module")
def models(runtime):
    return runtime.models


def test_each_line_gets_a_unit_vector(models):
    vectors = models.encode(LINES)
    assert vectors.shape == (4, models.recipe.dimensions)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert models.encode([]).shape == (0, models.recipe.dimensions)


def test_a_vector_does_not_depend_on_its_batch_mates(models):
    alone = np.concatenate([models.encode([line]) for line in LINES])
    assert models.encode(LINES) == pytest.approx(alone, abs=1e-5)


def test_meaning_and_syllables_both_count(models):
    line, translation, longer, stranger = models.encode(
        [
            Line("The moon is shining on the sea", "en", 8),
            Line("La luna brilla sobre el mar", "es", 8),
            Line("La luna brilla sobre el mar", "es", 16),
            Line("Mi coche no tiene motor", "es", 8),
        ]
    )
    assert line @ translation > line @ longer > line @ stranger
