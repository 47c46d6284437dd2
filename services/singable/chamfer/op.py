"""Importing this module registers `torch.ops.singable.chamfer` for CPU and CUDA tensors."""

import torch
from torch import Tensor

from singable.chamfer import cpu
from singable.chamfer.packed import MAX_DIM, PackedSongs


@torch.library.custom_op("singable::chamfer", mutates_args=(), device_types="cpu")
def chamfer(
    query_vectors: Tensor,
    query_scales: Tensor,
    query_weights: Tensor,
    query_offsets: Tensor,
    song_vectors: Tensor,
    song_scales: Tensor,
    song_weights: Tensor,
    song_offsets: Tensor,
) -> tuple[Tensor, Tensor]:
    """`singable.chamfer.chamfer`, with each side given as the four fields of `PackedSongs`."""
    sides = _checked_sides(
        query_vectors, query_scales, query_weights, query_offsets,
        song_vectors, song_scales, song_weights, song_offsets,
    )  # fmt: skip
    queries, songs = (PackedSongs(*(t.numpy(force=True) for t in side)) for side in sides)
    forward, backward = cpu.chamfer(queries, songs, torch.get_num_threads())
    return torch.from_numpy(forward), torch.from_numpy(backward)


@chamfer.register_kernel("cuda")
def chamfer_cuda(*tensors: Tensor) -> tuple[Tensor, Tensor]:
    # Imported late: Triton is an extra, and the CPU op works without it.
    from singable.chamfer import cuda

    queries, songs = _checked_sides(*tensors)
    # Reading the verdict waits for the device, which is forbidden while a graph is captured.
    if songs[0].is_cuda and torch.cuda.is_current_stream_capturing():
        return cuda.chamfer(queries, songs, [len(queries[0])] * (len(queries[3]) - 1))
    verdict = _has_bad_offsets(queries) | _has_bad_offsets(songs)
    is_bad, *query_lengths = torch.cat([verdict[None], queries[3].diff()]).tolist()
    if is_bad:
        raise ValueError("offsets must not decrease, and must lie within the lines")
    return cuda.chamfer(queries, songs, query_lengths)


@chamfer.register_fake
def _chamfer_fake(*tensors: Tensor) -> tuple[Tensor, Tensor]:
    queries, songs = _checked_sides(*tensors)
    shape = (queries[3].shape[0] - 1, songs[3].shape[0] - 1)
    return songs[1].new_empty(shape), songs[1].new_empty(shape)


def to_tensors(songs: PackedSongs, device: torch.device | str = "cpu") -> list[Tensor]:
    """Copies of the four arrays, in the order that the op takes them."""
    arrays = songs.vectors, songs.scales, songs.weights, songs.offsets
    return [torch.tensor(array, device=device) for array in arrays]


def _checked_sides(*tensors: Tensor) -> tuple[list[Tensor], list[Tensor]]:
    """The queries' tensors and the songs', checked as far as can be without reading them."""
    if len({tensor.device for tensor in tensors}) > 1:
        raise ValueError("all tensors must be on one device")
    for vectors, scales, weights, offsets in (tensors[:4], tensors[4:]):
        if vectors.ndim != 2 or vectors.dtype not in (torch.int8, torch.float16):
            raise ValueError("vectors must be a 2-dimensional tensor of int8 or float16")
        if not 1 <= vectors.shape[1] <= MAX_DIM:
            raise ValueError(f"vectors must have 1 to {MAX_DIM} dimensions")
        if any(t.dtype != torch.float32 or t.shape != vectors.shape[:1] for t in (scales, weights)):
            raise ValueError("scales and weights must have one float32 value for each line")
        if offsets.ndim != 1 or offsets.dtype != torch.int64 or offsets.shape[0] == 0:
            raise ValueError("offsets must be int64, with one more entry than there are songs")
    if tensors[0].dtype != tensors[4].dtype or tensors[0].shape[1] != tensors[4].shape[1]:
        raise ValueError("queries and songs must have the same dtype and dimensions")
    contiguous = [tensor.contiguous() for tensor in tensors]
    return contiguous[:4], contiguous[4:]


def _has_bad_offsets(side: list[Tensor]) -> Tensor:
    lines, offsets = len(side[0]), side[3]
    return (offsets[0] < 0) | (offsets[-1] > lines) | (offsets[1:] < offsets[:-1]).any()
