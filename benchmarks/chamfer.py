"""Times the Chamfer op against fp32 torch matmul + segment_reduce, after checking that they agree.

python benchmarks/chamfer.py [--device cuda] [--dtype float16] [--kernel avx2] [--threads 1]
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from singable.chamfer import PackedSongs, chamfer, cpu, op, quantise, reference

SONG_LINES = (12, 68)
# Every path gets the same rounded vectors, so only the order of float32 sums differs.
PARITY_TOLERANCE = 1e-5
SONGS_CHECKED_AGAINST_REFERENCE = 200
_BLOCK_LINES = 16_384


def random_songs(
    rng: np.random.Generator, lengths: NDArray[np.int64], dim: int, dtype: str
) -> PackedSongs:
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    vectors = np.empty((offsets[-1], dim), dtype)
    scales = np.ones(len(vectors), np.float32)
    for first in range(0, len(vectors), _BLOCK_LINES):
        rows = slice(first, first + _BLOCK_LINES)
        block = rng.standard_normal(vectors[rows].shape, np.float32)
        block /= np.linalg.norm(block, axis=1, keepdims=True)
        vectors[rows], scales[rows] = quantise(block) if dtype == "int8" else (block, 1)
    repeats = rng.integers(1, 4, len(vectors)).astype(np.float32)
    return PackedSongs(vectors, scales, repeats, offsets)


class TorchBaseline:
    """The same score in plain torch. Widening and normalising happen here, outside the timing."""

    def __init__(self, queries: PackedSongs, songs: PackedSongs, device: str) -> None:
        self.queries, self.query_shares, _ = self._prepare(queries, device)
        self.songs, self.song_shares, offsets = self._prepare(songs, device)
        self.query_rows = [slice(*span) for span in pairwise(queries.offsets.tolist())]
        self.by_song = partial(torch.segment_reduce, offsets=offsets, unsafe=True)

    def __call__(self) -> tuple[Tensor, Tensor]:
        forward, backward = [], []
        for rows in self.query_rows:
            similarity = self.songs @ self.queries[rows].T
            forward.append(self.by_song(similarity, "max") @ self.query_shares[rows])
            backward.append(self.by_song(similarity.amax(dim=1) * self.song_shares, "sum"))
        return torch.stack(forward), torch.stack(backward)

    @staticmethod
    def _prepare(songs: PackedSongs, device: str) -> tuple[Tensor, Tensor, Tensor]:
        vectors, scales, weights, offsets = op.to_tensors(songs, device)
        totals = torch.segment_reduce(weights, "sum", offsets=offsets)
        shares = weights / totals.repeat_interleave(offsets.diff())
        return vectors.float().mul_(scales[:, None]), shares, offsets


def check_parity(queries: PackedSongs, songs: PackedSongs, fused: Any, baseline: Any) -> float:
    fused, baseline = (
        np.stack([torch.as_tensor(scores).cpu().numpy() for scores in both])
        for both in (fused, baseline)
    )
    offsets = songs.offsets[: SONGS_CHECKED_AGAINST_REFERENCE + 1]
    sample = PackedSongs(songs.vectors, songs.scales, songs.weights, offsets)
    from_reference = fused[..., : len(sample)] - np.stack(reference.chamfer(queries, sample))
    error = float(np.abs(np.append(fused - baseline, from_reference)).max())
    if not error <= PARITY_TOLERANCE:
        raise SystemExit(f"Parity failed: scores differ by {error:.2g}")
    return error


def median_ms(runs: list[Callable[[], object]], repeats: int, device: str) -> list[float]:
    """The runs take turns, so that a change in the machine's load falls on all of them."""
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(repeats):
        for run, samples in zip(runs, times, strict=True):
            start = time.perf_counter()
            run()
            if device == "cuda":
                torch.cuda.synchronize()
            samples.append(1000 * (time.perf_counter() - start))
    return [statistics.median(samples) for samples in times]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--dtype", choices=["int8", "float16"], default="int8")
    parser.add_argument("--kernel", choices=cpu.KERNELS, default=cpu.cpu_kernel())
    parser.add_argument("--songs", type=positive, default=20_000)
    parser.add_argument("--queries", type=positive, default=1)
    parser.add_argument("--query-lines", type=positive, default=48)
    parser.add_argument("--dim", type=positive, default=416)
    parser.add_argument("--threads", type=positive, default=torch.get_num_threads())
    parser.add_argument("--repeats", type=positive, default=9)
    arguments = parser.parse_args()
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error("--device cuda needs a GPU and a CUDA build of torch")
    return arguments


def main() -> None:
    args = parse_arguments()
    torch.set_num_threads(args.threads)
    rng = np.random.default_rng(0)
    lengths = rng.integers(*SONG_LINES, size=args.songs, endpoint=True)
    songs = random_songs(rng, lengths, args.dim, args.dtype)
    queries = random_songs(rng, np.full(args.queries, args.query_lines), args.dim, args.dtype)

    baseline = TorchBaseline(queries, songs, args.device)
    fused: Callable[[], object]
    if args.device == "cuda":
        args.kernel = "triton"
        tensors = [*op.to_tensors(queries, "cuda"), *op.to_tensors(songs, "cuda")]
        fused = partial(torch.ops.singable.chamfer, *tensors)
    else:
        fused = partial(chamfer, queries, songs, args.threads, kernel=args.kernel)

    error = check_parity(queries, songs, fused(), baseline())
    print(f"Parity with torch and the reference: largest difference {error:.1e}")
    kernel_ms, torch_ms = median_ms([fused, baseline], args.repeats, args.device)
    print(f"{'torch fp32 matmul + segment_reduce':36}{torch_ms:10.2f} ms")
    print(f"{f'{args.kernel} {args.dtype}':36}{kernel_ms:10.2f} ms")
    figures = {
        "max_error": error,
        "kernel_ms": round(kernel_ms, 3),
        "torch_ms": round(torch_ms, 3),
        "speedup_over_torch": round(torch_ms / kernel_ms, 2),
    }
    print(json.dumps(vars(args) | figures))


if __name__ == "__main__":
    main()
