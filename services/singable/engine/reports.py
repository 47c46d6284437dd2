"""A run's results in a file: JSON Lines for programs, or a spreadsheet of answers for people."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from typing import IO, Any

from singable.catalogue import Song
from singable.engine.answers import Identification
from singable.errors import FATAL_ERRORS, SingableError
from singable.matching.results import Match, Verdict
from singable.review.conflicts import is_chosen
from singable.review.spreadsheets import write_csv, write_xlsx
from singable.sources import Failure, open_output

Answer = Identification | Failure
SongById = Callable[[str], Song]
Row = dict[str, Any]

MOST_FIELD_COLUMNS = 1000  # For each side. Any further fields share a column.

_SHEET_WRITERS = {".csv": write_csv, ".xlsx": write_xlsx}
_OF_MATCH = ("relation", "confidence", "score", "query_coverage", "song_coverage")
_OF_TUNE = ("signals", "tune_score", "semitones", "tempo", "tune_spans")
_OF_DECISION = ("decision", "reviewer", "decided_at", "note")
_OF_ANSWER = (
    *("language", "item", "answered_at", "sha256", "heard_by", "heard_seconds", "audio_seconds"),
    *("version", "fingerprint", "calibration", "revision", "options"),
)
_FIRST_COLUMNS = (
    *("upload.id", "upload.title", "upload.artist", "verdict", "reason"),
    *("song.id", "song.work", "song.title", "song.artist", "song.language"),
    *(*_OF_MATCH, "query_start", "query_end", *_OF_TUNE, *_OF_DECISION, "error"),
)
# JSON allows these as they are, but terminals obey some and line readers split at others.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")


def write_answers(
    answers: Iterable[Answer], output: str | os.PathLike[str], *, song: SongById | None = None
) -> None:
    """Writes answers as `identify --output` does, to a path or an S3 URL. They may be a client's.

    `song`, such as `Engine.song`, gives the labels of a song that only a reviewer has named.
    """
    with answer_file(os.fspath(output), song) as write:
        for answer in answers:
            write(answer)


def is_spreadsheet(name: str) -> bool:
    return _suffix(name) in _SHEET_WRITERS


@contextmanager
def answer_file(name: str, song: SongById | None) -> Iterator[Callable[[Answer], None]]:
    """Gives a function that adds an answer. The file appears, whole, if the block ends well."""
    with open_output(name, check=True) as file:
        if not is_spreadsheet(name):
            yield partial(write_json, file)
            return
        with tempfile.TemporaryFile() as spool:
            sheet = _Sheet(spool, song)
            yield sheet.add
            _SHEET_WRITERS[_suffix(name)](file, sheet.header(), sheet.rows())


def json_line(value: Any) -> str:
    """One line of JSON, in which a dataclass is an object."""
    text = json.dumps(value, ensure_ascii=False, default=_as_object)
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def write_json(file: IO[bytes], value: Any) -> None:
    file.write(json_line(value).encode(errors="backslashreplace") + b"\n")


def _as_object(value: Any) -> dict[str, Any]:
    if isinstance(value, Failure):
        error = {"code": value.error.code, "message": str(value.error)}
        return {"query": value.query, "error": error}
    return values_of(value)


def values_of(record: Any) -> dict[str, Any]:
    """A dataclass's own fields by name. `asdict` would copy every nested value too."""
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _suffix(name: str) -> str:
    return "." + name.rpartition(".")[2].lower()


class _Sheet:
    """The rows of a spreadsheet. They wait on disk, since the last may bring a new column."""

    def __init__(self, spool: IO[bytes], song: SongById | None) -> None:
        self._spool, self._song = spool, song
        # Each side's columns of fields, by the field's name in lower case.
        self._columns: dict[str, dict[str, str]] = {"upload": {}, "song": {}}

    def add(self, answer: Answer) -> None:
        if isinstance(answer, Failure):
            row = {"upload.id": answer.query, "verdict": "failed", "reason": answer.error.code}
            write_json(self._spool, row | {"error": str(answer.error)})
            return
        shared = {name: getattr(answer, name) for name in _OF_ANSWER}
        shared |= {"upload.id": answer.query, "verdict": answer.verdict, "reason": answer.reason}
        shared |= self._labels("upload", answer, "title", "artist")
        for row in self._works(answer):
            write_json(self._spool, shared | row)

    def header(self) -> list[str]:
        own = (name for columns in self._columns.values() for name in columns.values())
        return list(dict.fromkeys((*_FIRST_COLUMNS, *own, *_OF_ANSWER)))

    def rows(self) -> Iterator[list[Any]]:
        header = self.header()
        self._spool.seek(0)
        for row in map(json.loads, self._spool):
            yield [row.get(name) for name in header]

    def _works(self, answer: Identification) -> list[Row]:
        """A row for each work that matches, may match or was decided on, or else one row of none.

        Only the work that a reviewer chose has their decision, so that no sum counts it twice.
        """
        decision, rows = answer.decision, []
        decided = {name: getattr(decision, name) for name in _OF_DECISION} if decision else {}
        names_a_work = bool(decision and decision.work)
        first = sorted(
            answer.matches, key=lambda one: not (decision and one.id == decision.song_id)
        )
        chosen = next((m for m in first if decision and is_chosen(decision, m.id, m.work)), None)
        for match in answer.matches:
            if match is chosen or match.verdict != Verdict.NO_MATCH:
                other = {"decision": "not_chosen"} if names_a_work and match is not chosen else {}
                rows.append(self._match(match) | decided | other)
        if decision and names_a_work and not chosen:
            named = {"song.id": decision.song_id, "song.work": decision.work}
            unlisted = {"verdict": Verdict.NO_MATCH, "reason": None}
            rows.append(self._stored(decision.song_id) | named | unlisted | decided)
        return rows or [decided]

    def _match(self, match: Match) -> Row:
        row = {name: getattr(match, name) for name in ("verdict", "reason", *_OF_MATCH)}
        if span := match.query_span:
            row |= {"query_start": span.start, "query_end": span.end}
        row["signals"] = ", ".join(match.signals)
        if tune := match.tune:
            spans = (
                f"{one.query_start:g}-{one.query_end:g} = {one.song_start:g}-{one.song_end:g}"
                for one in tune.spans
            )
            row |= {"tune_score": tune.score, "semitones": tune.semitones, "tempo": tune.tempo}
            row["tune_spans"] = ", ".join(spans) or None
        return row | self._of_song(match)

    def _stored(self, song_id: str | None) -> Row:
        try:
            return self._of_song(self._song(song_id)) if self._song and song_id else {}
        except FATAL_ERRORS:
            raise
        except SingableError:  # It has since been removed.
            return {}

    def _of_song(self, song: Match | Song) -> Row:
        labels = self._labels("song", song, "id", "title", "artist", "language")
        return labels | {"song.work": song.work or song.id}

    def _labels(self, side: str, owner: Identification | Match | Song, *names: str) -> Row:
        row = self._fields(side, owner.fields)
        return row | {f"{side}.{name}": getattr(owner, name) for name in names}

    def _fields(self, side: str, values: Mapping[str, Any]) -> Row:
        columns = self._columns[side]
        row: Row = {}
        for name, value in values.items():
            if len(columns) < MOST_FIELD_COLUMNS:
                columns.setdefault(name.casefold(), f"{side}.{name}")
            if (column := columns.get(name.casefold())) and column not in row:
                row[column] = value
            else:
                row.setdefault(columns.setdefault("\0", f"{side} (other fields)"), {})[name] = value
        return row
