"""Word alignment: IBM Model 2 with a prior for the diagonal, run both ways and symmetrised."""

from collections.abc import Sequence

import numpy as np

from singable.annotation.tokenisation import Tokens

Links = set[tuple[int, int]]  # A position in the lyric, and one in the annotation.

ROUNDS = 5
TENSION = 4.0  # How strongly a word is drawn to the same place in the other text.
UNALIGNED_SHARE = 0.08
SAME_WORD_COUNT = 2.0  # Both sides are English, so a word starts out as its own translation.
NEIGHBOURS = [(-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)]


def align(texts: Sequence[tuple[Tokens, Tokens]]) -> list[Links]:
    """The word links of each pair of texts."""
    forward = best_sources(texts)
    backward = best_sources([(target, source) for source, target in texts])
    return [
        grow_diag_final_and(
            {(i, j) for j, i in enumerate(sources) if i >= 0},
            {(i, j) for i, j in enumerate(targets) if j >= 0},
        )
        for sources, targets in zip(forward, backward, strict=True)
    ]


def best_sources(texts: Sequence[tuple[Tokens, Tokens]]) -> list[list[int]]:
    """For each target word, the position of the source word that it comes from, or -1.

    A cell pairs a target word with one source word or with none; a row is all of that word's.
    """
    ids = {"": 0}
    keys, priors = [], []
    for source, target in texts:
        sources = np.array([ids.setdefault(word, len(ids)) for word in ("", *source)], np.int64)
        targets = np.array([ids.setdefault(word, len(ids)) for word in target], np.int64)
        keys.append((sources << 32 | targets[:, np.newaxis]).ravel())
        priors.append(_prior(len(source), len(target)).ravel())
    word_pairs, cells = np.unique(np.concatenate(keys), return_inverse=True)
    prior, source_words = np.concatenate(priors), word_pairs >> 32
    same_word = SAME_WORD_COUNT * (source_words == word_pairs & 0xFFFFFFFF)
    widths = np.repeat([len(source) + 1 for source, _ in texts], [len(text) for _, text in texts])
    row_starts = np.cumsum(widths) - widths

    shares = prior
    for _ in range(ROUNDS):
        counts = np.bincount(cells, shares) + same_word
        shares = (counts / np.bincount(source_words, counts)[source_words])[cells] * prior
        shares /= np.repeat(np.add.reduceat(shares, row_starts), widths)

    grids = np.split(shares, np.cumsum([len(key) for key in keys])[:-1])
    return [
        (grid.reshape(len(target), -1).argmax(axis=1) - 1).tolist()
        for grid, (_, target) in zip(grids, texts, strict=True)
    ]


def grow_diag_final_and(forward: Links, backward: Links) -> Links:
    """Symmetrise two alignments: their shared links, then neighbours, then links of free words."""
    links, doubtful = forward & backward, sorted(forward ^ backward)
    sources, targets = {i for i, _ in links}, {j for _, j in links}

    def add(i: int, j: int) -> None:
        links.add((i, j))
        sources.add(i)
        targets.add(j)

    size = -1
    while size < len(links):
        size = len(links)
        for i, j in doubtful:
            is_free = i not in sources or j not in targets
            if is_free and any((i + down, j + right) in links for down, right in NEIGHBOURS):
                add(i, j)
    for i, j in doubtful:
        if i not in sources and j not in targets:
            add(i, j)
    return links


def _prior(sources: int, targets: int) -> np.ndarray:
    across, down = (np.arange(sources) + 0.5) / sources, (np.arange(targets) + 0.5) / targets
    pull = np.exp(-TENSION * np.abs(across - down[:, np.newaxis]))
    prior = np.full((targets, sources + 1), UNALIGNED_SHARE)
    prior[:, 1:] = (1 - UNALIGNED_SHARE) * pull / pull.sum(axis=1, keepdims=True)
    return prior
