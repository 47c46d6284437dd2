"""Records to table rows, and back."""

from dataclasses import asdict
from typing import Any

import numpy as np
from sqlalchemy import Row

from singable.catalogue.records import TRAITS, EncodedLyrics, Song, StoredTranscript


def song_row(song: Song) -> dict[str, Any]:
    return asdict(song)


def song_from(row: Row[Any]) -> Song:
    transcript = StoredTranscript.from_json(row.transcript) if row.transcript else None
    return Song(**{**row._asdict(), "transcript": transcript})


def vector_row(song_id: str, fingerprint: str, encoded: EncodedLyrics) -> dict[str, Any]:
    return {
        "song_id": song_id,
        "fingerprint": fingerprint,
        "language": encoded.language,
        "lines": encoded.lines_json,
        "traits": encoded.traits.tobytes(),
        "vectors": encoded.vectors.tobytes(),
    }


def encoded_from(language: str, lines: str, traits: bytes, vectors: bytes) -> EncodedLyrics:
    table = np.frombuffer(traits, dtype=TRAITS)
    matrix = np.frombuffer(vectors, dtype=np.int8).reshape(len(table), -1 if vectors else 0)
    return EncodedLyrics(language, lines, table, matrix)
