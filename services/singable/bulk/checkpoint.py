"""What a job has finished, as one small file or S3 object an input, which any worker may write."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from singable.catalogue import Catalogue
from singable.sources import Source
from singable.sources.s3 import S3Path, path_of
from singable.sources.saving import saved


class Checkpoint:
    """`job` is all else that a result depends on."""

    def __init__(self, folder: str, catalogue: Catalogue, job: object) -> None:
        self._folder, self._catalogue, self._job = folder.rstrip("/"), catalogue, job

    def place(self, source: Source) -> str:
        """Another for each version of the input. Ask before its recording is read."""
        audio = source.audio and _version(source.audio)
        key = _digest((self._catalogue.location, self._job, source, audio))
        return f"{self._folder}/{key[:3]}/{key}.json"

    def load(self, place: str) -> Any:
        """None unless the songs that the result names are still as they were."""
        try:
            entry = json.loads(path_of(place).read_bytes())
            return entry["result"] if entry["songs"] == self._versions(entry["songs"]) else None
        except (FileNotFoundError, KeyError, TypeError, ValueError):
            return None

    def save(self, place: str, result: object, song_ids: Iterable[str]) -> None:
        with saved(place) as file:
            file.write(json.dumps({"songs": self._versions(song_ids), "result": result}).encode())

    def _versions(self, song_ids: Iterable[str]) -> dict[str, str]:
        return {song_id: _digest(self._catalogue.get(song_id)) for song_id in song_ids}


def _version(audio: Path | S3Path) -> object:
    try:
        if isinstance(audio, S3Path):
            return audio.version
        status = audio.stat()
    except (OSError, ValueError):
        return None  # Whoever reads it reports why not.
    return status.st_size, status.st_mtime_ns


def _digest(value: object) -> str:
    return hashlib.blake2b(repr(value).encode(), digest_size=16).hexdigest()
