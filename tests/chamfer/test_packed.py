from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from singable.chamfer import PackedSongs, chamfer, quantise, reference


def test_stored_bytes_never_change():
    vectors, scales = quantise(np.float32([[254, -1, 3, 5, -100.9], [0, 0, 0, 0, 0]]))
    assert vectors.tolist() == [[127, 0, 2, 2, -50], [0, 0, 0, 0, 0]]
    assert scales.tolist() == [2, 0]
    assert (vectors.dtype, scales.dtype) == (np.int8, np.float32)


@settings(derandomize=True, database=None, deadline=None)
@given(arrays(np.float32, (3, 8), elements=st.floats(-(2.0**100), 2.0**100, width=32)))
def test_quantising_is_symmetric_and_off_by_at_most_half_a_step(vectors):
    rounded, scales = quantise(vectors)
    steps = scales.astype(float)[:, None]
    assert (np.abs(rounded * steps - vectors) <= 0.5001 * steps + 1e-35).all()
    np.testing.assert_array_equal(quantise(-vectors)[0], -rounded.astype(int))


def test_int8_moves_a_score_by_less_than_a_thousandth(make_songs):
    exact = make_songs([20] * 10, dtype="float16")
    vectors, scales = quantise(exact.vectors * exact.scales[:, None])
    rounded = PackedSongs(vectors, scales, exact.weights, exact.offsets)
    np.testing.assert_allclose(
        chamfer(rounded, rounded), reference.chamfer(exact, exact), atol=1e-3
    )


def test_no_lines_can_be_quantised():
    vectors, scales = quantise(np.zeros((0, 416), np.float32))
    assert (vectors.shape, scales.shape) == ((0, 416), (0,))


@pytest.mark.parametrize("vectors", [[[1, np.nan]], [[np.inf, 1]], [1, 2]])
def test_quantise_refuses_what_it_cannot_store(vectors):
    with pytest.raises(ValueError, match="vectors must"):
        quantise(np.float32(vectors))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("vectors", np.zeros((3, 416), np.float32)),
        ("vectors", np.zeros((3, 416), ">f2")),
        ("vectors", np.zeros((3, 416), np.int8, order="F")),
        ("vectors", np.zeros((3, 0), np.int8)),
        ("vectors", np.zeros((3, 65_537), np.int8)),
        ("scales", np.ones(2, np.float32)),
        ("scales", np.float32([1, np.inf, 1])),
        ("weights", np.ones(3)),
        ("weights", np.float32([1, -1, 1])),
        ("weights", np.float32([1, np.nan, 1])),
        ("offsets", [0, 3]),
        ("offsets", np.int64([])),
        ("offsets", np.int64([0, 4])),
        ("offsets", np.int64([-1, 3])),
        ("offsets", np.int64([0, 2, 1, 3])),
    ],
)
def test_a_bad_field_is_refused_by_name(make_songs, name, value):
    with pytest.raises(ValueError, match=name):
        replace(make_songs([3]), **{name: value})
