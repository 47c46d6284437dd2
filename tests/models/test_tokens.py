from singable.models.tokens import batched


def test_a_batch_ends_when_it_is_full_or_too_much_of_it_is_padding():
    lines = [[7] * length for length in (4, 20, 4, 19, 4, 9, 8, 4, 4, 4)]
    shapes = [mask.shape for _, _, mask in batched(lines, tokens_per_batch=64, most_padding=3)]
    assert shapes == [(2, 20), (2, 9), (6, 4)]
    assert [positions for positions, _, _ in batched(lines, 40, 99)][:2] == [[1, 3], [5, 6, 0, 2]]
