import pytest
import torch

from singable.chamfer import op

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])


@pytest.fixture
def tensors(make_songs, device):
    return [*op.to_tensors(make_songs([4, 9]), device), *op.to_tensors(make_songs([3] * 5), device)]


@pytest.mark.slow
@devices
def test_opcheck(tensors):
    results = torch.library.opcheck(torch.ops.singable.chamfer.default, tuple(tensors))
    assert set(results.values()) == {"SUCCESS"}


def test_both_devices_have_a_kernel():
    for key in ("CPU", "CUDA"):
        assert torch._C._dispatch_has_kernel_for_dispatch_key("singable::chamfer", key)


@pytest.mark.parametrize("device", ["meta"])
def test_meta_tensors_give_the_shape(tensors):
    for scores in torch.ops.singable.chamfer(*tensors):
        assert (scores.shape, scores.dtype, scores.is_meta) == ((2, 5), torch.float32, True)


@devices
def test_strided_tensors_are_accepted(tensors):
    strided = [torch.stack([tensor, tensor], dim=-1)[..., 0] for tensor in tensors]
    torch.testing.assert_close(op.chamfer(*strided), op.chamfer(*tensors), rtol=0, atol=0)


@pytest.mark.parametrize("device", ["cpu"])
@pytest.mark.parametrize("function", [op.chamfer, op.chamfer_cuda], ids=["cpu", "cuda-checks"])
@pytest.mark.parametrize(
    ("index", "spoil", "message"),
    [
        (0, lambda vectors: vectors.float(), "int8 or float16"),
        (0, lambda vectors: vectors.half(), "same dtype"),
        (4, lambda vectors: vectors[:, 1:], "same dtype and dimensions"),
        (5, lambda scales: scales[1:], "each line"),
        (6, lambda weights: weights.double(), "each line"),
        (6, lambda weights: weights.to("meta"), "one device"),
        (3, lambda offsets: offsets.int(), "int64"),
        (3, lambda offsets: offsets - 1, "offsets must not decrease"),
        (7, lambda offsets: offsets + 1, "offsets must not decrease"),
        (7, lambda offsets: offsets.flip(0), "offsets must not decrease"),
    ],
)
def test_bad_arguments_are_refused(tensors, function, index, spoil, message):
    tensors[index] = spoil(tensors[index])
    with pytest.raises(ValueError, match=message):
        function(*tensors)


@needs_gpu
@pytest.mark.parametrize("device", ["cuda"])
def test_a_cuda_graph_replays_the_op(tensors):
    expected = op.chamfer(*tensors)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        scores = op.chamfer(*tensors)
    graph.replay()
    torch.testing.assert_close(scores, expected)
