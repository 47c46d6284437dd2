"""Songs resident on a GPU. Concurrent queries share a scan, and only their results come back."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from singable.chamfer import cuda
from singable.chamfer.batching import Batcher
from singable.chamfer.cuda import walk
from singable.chamfer.packed import PackedSongs, Positions, Scores
from singable.chamfer.scanner import Ranking, Scanner
from singable.errors import ModelUnavailableError

LARGEST_BATCH = 64
_OLDEST_CAPABILITY = (8, 0)
_UPLOAD_ROWS = 1 << 18

_Request = tuple[PackedSongs, Ranking | None]


def on_gpu(songs: PackedSongs, groups: NDArray[np.int32], sizes: Scores, number: int) -> Scanner:
    if number >= (found := torch.cuda.device_count()) or not torch.cuda.is_available():
        cause = f"sees {found} GPUs" if torch.version.cuda else "was built without CUDA"
        raise ModelUnavailableError(
            f"cannot search on cuda:{number}: torch {torch.__version__} {cause}"
        )
    name = torch.cuda.get_device_name(number)
    if torch.cuda.get_device_capability(number) < _OLDEST_CAPABILITY:
        raise ModelUnavailableError(f"cannot search on the {name}: the kernel needs sm_80 or later")
    try:
        scanner = CudaScanner(songs, groups, sizes, torch.device("cuda", number))
    except torch.OutOfMemoryError as error:
        raise ModelUnavailableError(
            f"the {name} has no room for {songs.vectors.nbytes / 1e9:.1f} GB of vectors"
        ) from error
    scanner.warm_up()
    return scanner


class CudaScanner(Scanner):
    def __init__(
        self, songs: PackedSongs, groups: NDArray[np.int32], sizes: Scores, device: torch.device
    ) -> None:
        super().__init__(songs, groups, sizes)
        self._device = device
        arrays = songs.vectors, songs.scales, songs.weights, songs.offsets
        self._resident = [self._upload(array) for array in arrays]
        self._resident_groups = self._upload(groups.astype(np.int32))
        self._resident_sizes = self._upload(self._sizes)
        self._places = torch.arange(len(songs), device=device)
        self._batcher: Batcher[_Request, Tensor] = Batcher(LARGEST_BATCH)

    def warm_up(self) -> None:
        """Compiles the kernels for short and for long queries. No other query needs another."""
        for lines in (1, walk.ROWS.value + 1):
            vectors = np.zeros((lines, self._songs.dim), self._songs.vectors.dtype)
            zeros = np.zeros(lines, np.float32)
            query = PackedSongs(vectors, zeros, zeros, np.array([0, lines], np.int64))
            self.scores(query, np.arange(min(len(self._songs), 1)))

    def _scores(self, query: PackedSongs, subset: Positions | None) -> Scores:
        if subset is None:
            return self._batcher.submit((query, None), self._answer).numpy()
        # Subsets differ from query to query, so there is no scan to share.
        return self._scan([query], self._upload(subset))[0].cpu().numpy()

    def _best(self, query: PackedSongs, ranking: Ranking) -> tuple[Positions, Scores]:
        positions, bits = self._batcher.submit((query, ranking), self._answer).numpy()
        return positions, bits.astype(np.int32).view(np.float32)

    def _answer(self, requests: list[_Request]) -> list[Tensor]:
        scores = self._scan([query for query, _ in requests])
        replies = [
            row if ranking is None else self._top(row, ranking)
            for row, (_, ranking) in zip(scores, requests, strict=True)
        ]
        return [reply.cpu() for reply in replies]

    def _scan(self, queries: list[PackedSongs], subset: Tensor | None = None) -> Tensor:
        lengths = [len(query.vectors) for query in queries]
        fields = zip(*((q.vectors, q.scales, q.weights) for q in queries), strict=True)
        arrays = *map(np.concatenate, fields), np.cumsum([0, *lengths], dtype=np.int64)
        packed = [self._upload(array) for array in arrays]
        forward, backward = cuda.chamfer(packed, self._resident, lengths, subset)
        return forward.add_(backward).div_(2)

    def _top(self, scores: Tensor, ranking: Ranking) -> Tensor:
        """Two rows: the best positions, and the bits of their values."""
        groups = self._resident_groups
        values = scores - float(ranking.slope) * self._resident_sizes
        values -= self._upload(ranking.shift)[groups]
        values *= self._upload(ranking.scale)[groups]
        # topk breaks ties at random, so it gets one integer that sorts by value, then by position.
        bits = values.view(torch.int32).long()
        keys = torch.where(bits < 0, -(bits & 0x7FFFFFFF), bits) * 2**32 - self._places
        if ranking.allowed is not None:
            keys.masked_fill_(~self._upload(ranking.allowed), -(2**63))
        positions = keys.topk(ranking.k).indices
        return torch.stack([positions, bits[positions]])

    def _upload(self, array: NDArray[Any]) -> Tensor:
        """In pieces, so that a memory map is never copied whole on the host."""
        if len(array) <= _UPLOAD_ROWS:
            return torch.from_numpy(np.array(array)).to(self._device)
        dtype = getattr(torch, array.dtype.name)
        tensor = torch.empty(array.shape, dtype=dtype, device=self._device)
        for first in range(0, len(array), _UPLOAD_ROWS):
            rows = slice(first, first + _UPLOAD_ROWS)
            tensor[rows] = torch.from_numpy(np.array(array[rows]))
        return tensor
