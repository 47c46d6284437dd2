"""Move a whole catalogue: beside its export lies a file of what the songs' rows leave out."""

import json
import logging
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from pathlib import Path

from singable.catalogue import StoredTranscript
from singable.catalogue.backup import Row
from singable.catalogue.database import PAGE
from singable.engine import indexing
from singable.engine.runtime import Runtime
from singable.errors import UnreadableInputError
from singable.matching import Calibration
from singable.review.queue import Reviews

log = logging.getLogger(__name__)

KINDS = ("statistics", "calibration", "heard", "file", "review")


def extras_beside(manifest: Path) -> Path:
    return manifest.with_name(f"{manifest.name}.extras")


def extras_of(runtime: Runtime) -> Generator[Row]:
    yield from ({kind: row} for kind, row in runtime.catalogue().extras.rows())
    yield from ({"review": row} for row in Reviews(runtime.catalogue().database).rows())


@contextmanager
def with_extras(runtime: Runtime, manifests: Iterable[Path]) -> Iterator[None]:
    """Around the adding of the songs: statistics must be there first, and the rest needs them."""
    files = [extras_beside(path) for path in manifests if path.suffix.lower() == ".jsonl"]
    files = list(filter(Path.is_file, files))
    for file in files:
        with _reading(file):
            _adopt_statistics(runtime, [row for kind, row in _read(file) if kind == "statistics"])
    yield
    for file in files:
        with _reading(file):
            for kind, group in groupby(_read(file), lambda item: item[0]):
                while page := [row for _, row in islice(group, PAGE)]:
                    if kind == "review":
                        Reviews(runtime.catalogue().database).restore(page)
                    else:
                        runtime.catalogue().extras.restore(kind, page)


def _adopt_statistics(runtime: Runtime, rows: list[Row]) -> None:
    catalogue = runtime.catalogue(create=True)
    catalogue.extras.restore("statistics", rows)
    for name in (row["name"] for row in rows if row["in_use"]):
        if not catalogue.count():
            indexing.use_statistics(runtime, name)
        elif name != catalogue.state().statistics:
            log.warning("This catalogue has songs, so it keeps its statistics, not the export's")


def _read(file: Path) -> Iterator[tuple[str, Row]]:
    with file.open(encoding="utf-8-sig") as lines:
        for line in filter(str.strip, lines):
            [(kind, row)] = json.loads(line).items()
            if kind not in KINDS:
                raise ValueError(f"this release knows no {kind!r}")
            if kind == "calibration":
                Calibration(**row["content"])
            elif kind == "heard":
                StoredTranscript.from_json(row["transcript"])
            yield kind, row


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UnreadableInputError(
            f"{file} is damaged, or a later release's: upgrade, export again, or move it away"
        ) from error
