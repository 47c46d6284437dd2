"""Segments on disk: a folder each, a file for each column, and a manifest that vouches for them."""

import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from singable.catalogue.journal import Written
from singable.index.segment import Segment, columns_of

log = logging.getLogger(__name__)

LAYOUT = "1"  # Raise it when a column changes: folders of another layout are built again.
MANIFEST = "manifest.json"


class Span(NamedTuple):
    """The songs written after one revision and up to another, in the history that `stamp` names."""

    fingerprint: str
    after: int
    revision: int
    stamp: str

    @property
    def name(self) -> str:
        return "_".join(map(str, (LAYOUT, *self)))


class SegmentFiles:
    """Processes share the folder. A segment appears whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def spans(self) -> list[Span]:
        fields = (path.name.split("_") for path in self._folder.glob(f"{LAYOUT}_*_*_*_*"))
        return [
            Span(fingerprint, int(after), int(revision), stamp)
            for _, fingerprint, after, revision, stamp, *rest in fields
            if not rest and (after + revision).isdecimal()
        ]

    @contextmanager
    def building(self) -> Iterator[None]:
        """One process builds at a time; the others then find its work."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "building.lock"):
            yield

    def open(self, span: Span) -> Segment | None:
        """None if it is damaged, or has just been merged into another."""
        folder = self._folder / span.name
        try:
            return _open(folder)
        except (OSError, ValueError, KeyError, TypeError):
            pass
        try:
            with self._erasing():  # A takedown changes the files before the manifest.
                return _open(folder)
        except (OSError, ValueError, KeyError, TypeError) as error:
            if folder.exists():
                log.warning("The index cache is damaged (%s), and is built again", error)
                shutil.rmtree(folder, ignore_errors=True)
            return None

    def write(self, span: Span, pages: Iterable[Sequence[Written]]) -> None:
        partial = self._folder / "partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            if _write(partial, pages):
                shutil.rmtree(self._folder / span.name, ignore_errors=True)
                partial.rename(self._folder / span.name)
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def keep_only(self, spans: Sequence[Span]) -> None:
        """A process that has mapped a deleted segment can go on reading it."""
        names = {span.name for span in spans}
        for path in self._folder.glob("*/"):
            if path.name not in names:
                shutil.rmtree(path, ignore_errors=True)

    def erase(self, song_ids: Sequence[str], before: int) -> None:
        """Overwrite the songs' vectors in every segment older than the revision `before`."""
        for span in self.spans():
            segment = self.open(span) if span.revision < before else None
            if segment is not None and len(rows := np.flatnonzero(segment.holds(song_ids))):
                try:
                    with self._erasing():
                        _erase(self._folder / span.name, segment, rows.tolist())
                except OSError:
                    shutil.rmtree(self._folder / span.name, ignore_errors=True)

    def _erasing(self) -> FileLock:
        return FileLock(self._folder / "erasing.lock")


def _write(folder: Path, pages: Iterable[Sequence[Written]]) -> bool:
    """Whether there was any song to write."""
    languages: dict[str, int] = {}
    layouts = {}
    with ExitStack() as stack:
        files = {}
        for page in pages:
            for name, values in columns_of(page, languages).items():
                if name not in files:
                    files[name] = stack.enter_context((folder / name).open("wb"))
                    layouts[name] = values.dtype.str, values.shape[1:]
                files[name].write(values.data)
        for file in files.values():
            file.flush()
            os.fsync(file.fileno())
    _vouch(folder, {"languages": list(languages), "layouts": layouts})
    return bool(layouts)


def _open(folder: Path) -> Segment:
    manifest = _manifest(folder)
    if manifest["files"] != _sizes_and_times(folder, manifest["layouts"]):
        raise ValueError("its files have changed")
    columns = {
        name: np.asarray(np.memmap(folder / name, dtype, "r")).reshape(-1, *shape)
        for name, (dtype, shape) in manifest["layouts"].items()
    }
    return Segment(columns, manifest["languages"])


def _erase(folder: Path, segment: Segment, rows: list[int]) -> None:
    for name, offsets in (("vectors", segment.offsets), ("sketches", range(len(segment) + 1))):
        values = segment.columns[name]
        held = [row for row in rows if values[offsets[row] : offsets[row + 1]].any()]
        if not held:
            continue
        with (folder / name).open("r+b") as file:
            for row in held:
                file.seek(int(offsets[row]) * values.strides[0])
                file.write(bytes(values[offsets[row] : offsets[row + 1]].nbytes))
        _vouch(folder, _manifest(folder))


def _vouch(folder: Path, manifest: dict[str, Any]) -> None:
    """Sizes and times show a changed file at once, where a checksum would read gigabytes."""
    files = _sizes_and_times(folder, manifest["layouts"])
    (folder / MANIFEST).write_text(json.dumps(manifest | {"files": files}), encoding="utf-8")


def _manifest(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / MANIFEST).read_text(encoding="utf-8")))


def _sizes_and_times(folder: Path, names: Iterable[str]) -> dict[str, list[int]]:
    found = {name: (folder / name).stat() for name in names}
    return {name: [status.st_size, status.st_mtime_ns] for name, status in found.items()}
