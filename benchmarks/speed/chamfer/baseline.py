"""The Chamfer score in plain torch, for queries of one length."""

from functools import partial

import torch
from torch import Tensor

QUERIES_AT_ONCE = 16  # Their similarities to 200,000 songs take 12 GB.


class TorchBaseline:
    """Call it for the scores. The vectors are widened and normalised beforehand, untimed."""

    def __init__(self, queries: list[Tensor], songs: list[Tensor], dtype: torch.dtype) -> None:
        self.queries, query_shares = _prepared(queries, dtype)
        self.songs, self._song_shares = _prepared(songs, dtype)
        self._query_shares = query_shares.view(len(queries[3]) - 1, -1)
        self._by_song = partial(torch.segment_reduce, offsets=songs[3], unsafe=True)

    def __call__(self) -> tuple[Tensor, Tensor]:
        lines = self._query_shares.shape[1]
        batches = (
            self.queries.split(QUERIES_AT_ONCE * lines),
            self._query_shares.split(QUERIES_AT_ONCE),
        )
        forward, backward = zip(*map(self._score, *batches), strict=True)
        return torch.cat(forward), torch.cat(backward)

    def _score(self, queries: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
        by_query = shares.shape
        similarity = self.songs @ queries.T
        best_in_song = self._by_song(similarity, "max").unflatten(1, by_query)
        best_in_query = similarity.unflatten(1, by_query).amax(dim=2)
        forward = (best_in_song * shares).sum(dim=2)
        return forward.T, self._by_song(best_in_query * self._song_shares[:, None], "sum").T


def _prepared(side: list[Tensor], dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    vectors, scales, weights, offsets = side
    totals = torch.segment_reduce(weights, "sum", offsets=offsets)
    shares = weights / totals.repeat_interleave(offsets.diff())
    return vectors.to(dtype, copy=True).mul_(scales[:, None]), shares
