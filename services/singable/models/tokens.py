"""Lines to token ids, the same way in training, in export checks and at run time.

Triton's `tokenizer` runs a copy of this file, so it imports nothing of Singable's.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

MAX_TOKENS = 96  # Several times a lyric line; it only bounds the cost of a stray paragraph.
MAX_RUN_TOKENS = 512  # All the positions that a backbone has.

Batches = Iterator[tuple[list[int], NDArray[np.int64], NDArray[np.int64]]]


class LineTokenizer:
    """A backbone's tokenizer, which puts `prefix` in front of every line."""

    def __init__(self, tokenizer_file: Path, prefix: str = "") -> None:
        self._prefix = prefix
        self.whole = Tokenizer.from_file(str(tokenizer_file))
        self.whole.no_padding()
        self.whole.enable_truncation(MAX_RUN_TOKENS)

    def batches(
        self, texts: Sequence[str], tokens_per_batch: int, most_padding: float = math.inf
    ) -> Batches:
        """Yield (positions in `texts`, ids, mask), sorted by length so that little is padding."""
        encodings = self.whole.encode_batch_fast(spelled(texts, self._prefix))
        return batched([encoding.ids for encoding in encodings], tokens_per_batch, most_padding)

    def locate(self, words: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The ids of the joined words, and the places of each word's first and last token."""
        encoding = self.whole.encode("".join(words))
        reach = np.maximum.accumulate([end for _, end in encoding.offsets])
        starts = np.cumsum([0, *map(len, words[:-1])])
        stops = starts + [len(word.rstrip()) for word in words]
        places = np.searchsorted(reach, np.stack([starts + 1, stops], axis=1))
        return np.array(encoding.ids, dtype=np.int64), np.minimum(places, len(reach) - 1)


def spelled(texts: Sequence[str], prefix: str) -> list[str]:
    """The texts as the tokenizer reads them: prefixed, and not all in capitals."""
    # Cased vocabularies spell a line in capitals letter by letter, and lose its meaning.
    return [prefix + (text.capitalize() if text.isupper() else text) for text in texts]


def batched(lines: list[list[int]], tokens_per_batch: int, most_padding: float) -> Batches:
    """Pad token ids into batches of similar length, within limits on their size and padding."""
    tokens = [_cut(ids) for ids in lines]
    waiting = sorted(range(len(tokens)), key=lambda position: -len(tokens[position]))
    start = 0
    while start < len(waiting):
        width = len(tokens[waiting[start]])
        positions = waiting[start : start + max(1, tokens_per_batch // width)]
        padding = np.cumsum([width - len(tokens[position]) for position in positions])
        positions = positions[: np.count_nonzero(padding <= most_padding)]
        start += len(positions)
        ids = np.zeros((len(positions), width), dtype=np.int64)
        mask = np.zeros_like(ids)
        for row, position in enumerate(positions):
            ids[row, : len(tokens[position])] = tokens[position]
            mask[row, : len(tokens[position])] = 1
        yield positions, ids, mask


def _cut(ids: list[int]) -> list[int]:
    """The ids cut to `MAX_TOKENS`, still ending with the closing token."""
    return ids if len(ids) <= MAX_TOKENS else [*ids[: MAX_TOKENS - 1], ids[-1]]
