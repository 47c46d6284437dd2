"""Records to table rows, and back."""

from dataclasses import asdict, fields
from typing import Any, TypeAlias

import numpy as np
from sqlalchemy import Row, Select

from singable.catalogue.records import TRAITS, EncodedLyrics, Song, StoredTranscript
from singable.catalogue.schema import songs, vectors

AnyRow: TypeAlias = "Row[*tuple[Any, ...]]"
AnySelect: TypeAlias = "Select[*tuple[Any, ...]]"

SONG_COLUMNS = [songs.c[field.name] for field in fields(Song)]
LABEL_COLUMNS = [column for column in SONG_COLUMNS if column.name not in ("lyrics", "transcript")]
VECTOR_COLUMNS = [vectors.c.language, vectors.c.lines, vectors.c.traits, vectors.c.vectors]


def song_row(song: Song, revision: int) -> dict[str, Any]:
    audio_sha256 = song.transcript and song.transcript.audio_sha256
    return asdict(song) | {"revision": revision, "audio_sha256": audio_sha256}


def labels_from(row: AnyRow) -> Song:
    """From a row that begins with `LABEL_COLUMNS`."""
    return Song(**{column.name: value for column, value in zip(LABEL_COLUMNS, row, strict=False)})


def song_from(row: AnyRow) -> Song:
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
