"""From line vectors to a score for every two songs, in the six ways of the paper's table 6."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

Scores = NDArray[np.float32]
Aggregation = Callable[[Sequence[Tensor]], Scores]
# Takes the cosines (songs, query's lines, songs' lines) and which of the songs' lines are real.
Reduction = Callable[[Tensor, Tensor], Tensor]

BELOW_ANY_COSINE = -2.0


def pooled(pool: Callable[..., Tensor]) -> Aggregation:
    def scores(songs: Sequence[Tensor]) -> Scores:
        vectors = normalize(torch.stack([pool(song, dim=0) for song in songs]))
        return (vectors @ vectors.T).numpy()

    return scores


def line_by_line(reduce: Reduction) -> Aggregation:
    def scores(songs: Sequence[Tensor]) -> Scores:
        lines = pad_sequence(list(songs), batch_first=True)
        real = lines.any(dim=-1)
        cosines = ((lines @ query.T).mT for query in songs)
        rows = [reduce(one.masked_fill(~real[:, None], BELOW_ANY_COSINE), real) for one in cosines]
        return torch.stack(rows).float().numpy()

    return scores


def chamfer(cosines: Tensor, real: Tensor) -> Tensor:
    backward = (cosines.amax(dim=1) * real).sum(dim=1) / real.sum(dim=1)
    return (cosines.amax(dim=2).mean(dim=1) + backward) / 2


def hausdorff(cosines: Tensor, real: Tensor) -> Tensor:
    backward = cosines.amax(dim=1).masked_fill(~real, 1).amin(dim=1)
    return torch.minimum(cosines.amax(dim=2).amin(dim=1), backward)


def top_five(cosines: Tensor, real: Tensor) -> Tensor:
    best = cosines.flatten(1).topk(5).values
    return best.masked_fill(best == BELOW_ANY_COSINE, torch.nan).nanmean(dim=1)


def soft_dtw(cosines: Tensor, real: Tensor, gamma: float) -> Tensor:
    """The negated Soft-DTW cost per line of both songs. A plain sum would favour short songs."""
    steps = (cosines.double() - 1) / gamma
    nowhere = torch.full((len(real), 1), -torch.inf, dtype=torch.double)
    paths = torch.cat([torch.zeros_like(nowhere), nowhere.expand(real.shape)], dim=1)
    for row in steps.unbind(dim=1):
        # The recursion along a row is a running log-sum-exp, so it needs no loop of its own.
        arrivals, along = torch.logaddexp(paths[:, 1:], paths[:, :-1]) + row, row.cumsum(dim=1)
        paths = torch.cat([nowhere, along + (arrivals - along).logcumsumexp(dim=1)], dim=1)
    lengths = real.sum(dim=1)
    return gamma * paths[torch.arange(len(real)), lengths] / (lengths + cosines.shape[1])


def trigram_cosines(texts: Sequence[str]) -> Scores:
    """Character 3-gram TF-IDF, with logarithmic counts and the rarities of these very texts."""
    spaced = [f" {text.casefold()} " for text in texts]
    counts = [Counter(text[at : at + 3] for at in range(len(text) - 2)) for text in spaced]
    holders = Counter(trigram for count in counts for trigram in count)
    column = {trigram: at for at, trigram in enumerate(holders)}
    rarity = {trigram: 1 + math.log(len(texts) / held) for trigram, held in holders.items()}
    weights, rows, columns = zip(
        *(
            ((1 + math.log(times)) * rarity[trigram], row, column[trigram])
            for row, count in enumerate(counts)
            for trigram, times in count.items()
        ),
        strict=True,
    )
    vectors = csr_array((weights, (rows, columns)))
    products = (vectors @ vectors.T).toarray()
    norms = np.sqrt(products.diagonal())
    return np.asarray(products / norms / norms[:, None], dtype=np.float32)
