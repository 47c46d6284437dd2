"""The Chamfer score in plain torch, for queries of one length."""

from functools import partial

import torch
from torch import Tensor


class TorchBaseline:
    """Widening and normalising happen here, outside the timing."""

    def __init__(self, queries: list[Tensor], songs: list[Tensor], dtype: torch.dtype) -> None:
        self.queries, query_shares = _prepared(queries, dtype)
        self.songs, self._song_shares = _prepared(songs, dtype)
        self._query_shares = query_shares.view(len(queries[3]) - 1, -1)
        self._by_song = partial(torch.segment_reduce, offsets=songs[3], unsafe=True)

    def __call__(self) -> tuple[Tensor, Tensor]:
        by_query = self._query_shares.shape
        similarity = self.songs @ self.queries.T
        best_in_song = self._by_song(similarity, "max").unflatten(1, by_query)
        best_in_query = similarity.unflatten(1, by_query).amax(dim=2)
        forward = (best_in_song * self._query_shares).sum(dim=2)
        return forward.T, self._by_song(best_in_query * self._song_shares[:, None], "sum").T


def _prepared(side: list[Tensor], dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    vectors, scales, weights, offsets = side
    totals = torch.segment_reduce(weights, "sum", offsets=offsets)
    shares = weights / totals.repeat_interleave(offsets.diff())
    return vectors.to(dtype, copy=True).mul_(scales[:, None]), shares
