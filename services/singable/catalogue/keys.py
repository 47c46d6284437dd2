"""Names as 64-bit numbers, which arrays and indexes hold more cheaply."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from singable.sources.codes import normalise_value

Keys = NDArray[np.uint64]


def keys_of(names: Iterable[str]) -> Keys:
    """Return a hash of each name. Among 100 million, a name collides once in 200 billion times."""
    digests = (hashlib.blake2b(name.encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), dtype="<u8")


def work_name(song_id: str, work: str | None) -> str:
    """Return a name that a work's versions share. A song with no `work` is a work of its own."""
    return f"work {normalise_value('work', work)}" if work else f"song {song_id}"
