"""A record of what a job has finished: one small file or S3 object for each input.

It holds no lyrics, so a takedown need not reach it. An entry counts only while the catalogue has
the history that it was written in, and the songs that it names are unchanged.
"""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from singable.catalogue import Catalogue, Song, StoredTranscript
from singable.engine import Engine, Identification, Query, Use
from singable.errors import SingableError, UnwritableOutputError
from singable.lyrics import Lyrics
from singable.matching.results import Match, Passage
from singable.sources import Source, open_output
from singable.sources.kinds import LYRIC_SUFFIXES
from singable.sources.s3 import is_s3, keys_below, path_of

log = logging.getLogger(__name__)

LAYOUT = "v2"
# Entries of the first layout lie directly in the folder, and quote the matched lines.
_FIRST_LAYOUT = re.compile(r"[0-9a-f]{3}/[0-9a-f]{32}\.json")
_NO_LABELS: dict[str, Any] = {"work": None, "title": None, "artist": None, "fields": {}}
_ANSWER = TypeAdapter(Identification)
# A kept answer that raises one of these is searched again, which meets any real fault.
STALE = (IndexError, KeyError, SingableError, ValueError)


class Checkpoint:
    """The entries of one job. `job` is all that a result depends on, besides its input.

    It is only a cache, so an entry that cannot be read or written costs a warning, and no result.
    """

    def __init__(self, folder: str, catalogue: Catalogue, job: object) -> None:
        self._folder, self._catalogue, self._job = folder.rstrip("/"), catalogue, job
        self._warned: set[str] = set()

    def path(self, source: Source) -> str:
        """Returns the path of the entry for this version of an input. Ask before reading it."""
        key = input_key(source, self._catalogue.location, self._job)
        return f"{self._folder}/{LAYOUT}/{key[:3]}/{key}.json"

    def load(self, path: str) -> Any:
        """Returns the result that was saved, or None if there is none that still holds."""
        try:
            entry = json.loads(path_of(path).read_bytes())
            proof = entry["proof"]
            if proof["stamp"] and proof == self._proof(proof["revision"], proof["songs"]):
                return entry["result"]
        except (FileNotFoundError, KeyError, TypeError, ValueError):
            pass
        except OSError as error:  # Without s3:ListBucket, S3 answers 403 for a missing key too.
            self._warn_once("Inputs whose checkpoint cannot be read are worked on again", error)
        return None

    def save(self, path: str, result: object, revision: int, song_ids: Iterable[str]) -> None:
        """Records a result that was true at `revision`, and that depends on these songs."""
        proof = self._proof(revision, song_ids)
        if not all(proof["songs"].values()):  # One was removed meanwhile.
            return
        try:
            with open_output(path) as file:
                file.write(json.dumps({"proof": proof, "result": result}).encode())
        except UnwritableOutputError as error:
            self._warn_once("A rerun will repeat the inputs whose checkpoint is not saved", error)

    def _warn_once(self, consequence: str, error: Exception) -> None:
        if consequence not in self._warned:
            self._warned.add(consequence)
            log.warning("%s: %s", consequence, error)

    def _proof(self, revision: int, song_ids: Iterable[str]) -> dict[str, Any]:
        songs = {song_id: self._catalogue.get(song_id) for song_id in song_ids}
        return {
            "revision": revision,
            "stamp": self._catalogue.journal.stamp(revision),  # Differs after a restore.
            "songs": {song_id: song and _digest(song) for song_id, song in songs.items()},
        }


class KeptAnswers:
    """The checkpoint of `identify`."""

    def __init__(self, checkpoint: Checkpoint, engine: Engine, use: Use | None) -> None:
        self.checkpoint, self._engine, self._use = checkpoint, engine, use

    def save(self, path: str, query: Query, answer: Identification) -> None:
        kept = kept_form(answer) | {"audio_sha256": query.recording and query.recording.sha256}
        self.checkpoint.save(path, kept, answer.revision, [match.id for match in answer.matches])

    def load(self, path: str, source: Source) -> Identification | None:
        """Returns the kept answer, whole, or None if its text cannot be found again."""
        engine = self._engine
        if not (kept := self.checkpoint.load(path)):
            return None
        if sha256 := kept["audio_sha256"]:  # Its transcript saves fetching the recording.
            model = kept["answer"]["heard_by"]
            if model is None:  # Only its tune was searched.
                heard: StoredTranscript | None = StoredTranscript(sha256, "", None, None, ())
            else:
                heard = engine.catalogue.transcript(sha256, model, source.language, partial=True)
            if not heard:
                return None
            source = replace(source, audio=None, transcripts=[heard.to_json()])

        def song_lyrics(song_id: str) -> Lyrics | None:
            return None if engine.settings.withhold_lyrics else engine.lyrics(engine.song(song_id))

        try:
            query = engine.prepare(source, use=self._use, signals="words")
            answer = with_lines(
                with_labels(kept, source, engine.song), kept, query.lyrics, song_lyrics
            )
        except STALE:
            return None
        return replace(answer, decision=engine.decision(query))


def kept_form(answer: Identification) -> dict[str, Any]:
    """Returns an answer with line numbers but no lyrics, and ids but no labels or decision."""
    matches = tuple(replace(match, **_NO_LABELS) for match in answer.without_lines().matches)
    bare = replace(answer, matches=matches, decision=None, title=None, artist=None, fields={})
    return {"answer": asdict(bare), "texts": _digest_of_texts(answer)}


def with_labels(
    kept: Mapping[str, Any], upload: Source, song: Callable[[str], Song]
) -> Identification:
    """Returns a kept answer with both sides' labels and fields. Raises one of `STALE`."""
    answer, matches = _ANSWER.validate_python(kept["answer"]), []
    for match in answer.matches:
        stored = song(match.id)
        matches.append(replace(match, **{name: getattr(stored, name) for name in _NO_LABELS}))
    own: dict[str, Any] = {name: getattr(upload, name) for name in ("title", "artist", "fields")}
    return replace(answer, matches=tuple(matches), **own)


def with_lines(
    answer: Identification,
    kept: Mapping[str, Any],
    query: Lyrics,
    song_lyrics: Callable[[str], Lyrics | None],
) -> Identification:
    """Returns a kept answer with the text of its paired lines. Raises one of `STALE`."""

    def quoting(match: Match) -> Match:
        lyrics = song_lyrics(match.id) if match.lines else None
        lines = (
            replace(pair, query=_quoted(pair.query, query), song=_quoted(pair.song, lyrics))
            for pair in match.lines
        )
        return replace(match, lines=tuple(lines))

    answer = replace(answer, matches=tuple(map(quoting, answer.matches)))
    if _digest_of_texts(answer) != kept["texts"]:
        raise ValueError("the lines have changed")
    return answer


def input_key(source: Source, *job: object) -> str:
    """Returns a name for this version of an input in a job. Ask before the input is read."""
    audio = source.audio and _version(source.audio)
    return _digest((*job, source, audio, *_sidecars(source)))


def delete_first_layout(folder: str) -> None:
    """Deletes the entries that quote lyrics. Their inputs are worked on again."""
    local = (path.relative_to(folder).as_posix() for path in Path(folder).glob("???/*.json"))
    try:
        for name in filter(_FIRST_LAYOUT.fullmatch, keys_below(folder) if is_s3(folder) else local):
            (path_of(folder) / name).unlink(missing_ok=True)
    except OSError as error:
        log.warning("Any entries that 0.1.0 left in the checkpoint still quote lyrics: %s", error)


def _quoted(passage: Passage, lyrics: Lyrics | None) -> Passage:
    if lyrics is None:
        return passage
    numbers = dict.fromkeys((passage.first_line, passage.last_line))
    return replace(passage, text=" / ".join(lyrics.lines[number - 1].text for number in numbers))


def _digest_of_texts(answer: Identification) -> str:
    pairs = (pair for match in answer.matches for pair in match.lines)
    return _digest([(pair.query.text, pair.song.text) for pair in pairs])


def _sidecars(source: Source) -> Iterator[object]:
    """Yields the version of each lyric file that may lend a local recording its words."""
    if source.audio and source.file and source.lyrics is None and not is_s3(source.audio):
        for suffix in (*LYRIC_SUFFIXES, *map(str.upper, LYRIC_SUFFIXES)):
            if version := _version(source.audio.with_suffix(suffix)):
                yield suffix, version


def _version(audio: Any) -> object:
    """Returns a value that changes when the file does, without reading it."""
    try:
        if is_s3(audio):
            return audio.version
        status = audio.stat()
    except (OSError, ValueError):
        return None  # Whoever reads the recording reports the error.
    return status.st_size, status.st_mtime_ns


def _digest(value: object) -> str:
    return hashlib.blake2b(repr(value).encode(), digest_size=16).hexdigest()
