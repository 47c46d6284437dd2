"""The engine's side of the review queue: queries go in, and come back to be searched again."""

import hashlib
import logging
from dataclasses import asdict

from singable.audio import Recording
from singable.audio.mp3 import encode_mp3
from singable.catalogue import Song
from singable.engine.answers import Identification
from singable.engine.queries import Query, exported_transcript, prepare
from singable.engine.runtime import Runtime
from singable.engine.searching import LiveCatalogue
from singable.errors import ModelUnavailableError
from singable.lyrics import Line, Lyrics
from singable.matching import SearchOptions
from singable.matching.results import Verdict
from singable.review.queue import ReviewQueue
from singable.review.records import Item, Upload, WithdrawnError
from singable.sources import Source
from singable.stages import stage

log = logging.getLogger(__name__)

WORKS_CHECKED = 20  # For each item that a takedown searches again.


def queue_of(runtime: Runtime) -> ReviewQueue:
    return ReviewQueue(runtime.catalogue().database)


def enqueue(
    runtime: Runtime, query: Query, result: Identification, *, everything: bool, keep_audio: bool
) -> str | None:
    """Queues a `review` verdict, or any if `everything`. Returns the item's id, if it has one.

    A query that was queued before gets the new answer, and keeps its decisions.
    """
    queue, source, sha256 = queue_of(runtime), query.source, _digest(query)
    if not (everything or result.verdict is Verdict.REVIEW or queue.has(query.id, sha256)):
        return None
    upload = Upload(
        query=query.id,
        sha256=sha256,
        stored=query.is_stored,
        title=source.title,
        artist=source.artist,
        fields=dict(source.fields),
        language=query.lyrics.language,
        heard_by=query.lyrics.heard_by,
        verdict=result.verdict.value,
        reason=result.reason.value,
        fingerprint=result.fingerprint,
        revision=result.revision,
    )
    # A candidate's lines hold the song's words, which a takedown would have to find here.
    matches = [
        {name: value for name, value in asdict(match).items() if name != "lines"}
        for match in result.matches
    ]
    lines = None if query.is_stored else list(map(asdict, query.lyrics.lines))
    mp3 = None
    if keep_audio and isinstance(source, Source) and source.audio:
        samples = (query.recording or Recording(source.audio, runtime.settings.limits)).samples
        with stage("store"):
            mp3 = encode_mp3(samples)
    with stage("store"):
        return queue.put(upload, matches, lines, mp3)


def queued_query(runtime: Runtime, item: Item) -> Query:
    """The query that an item was made from. Raises `WithdrawnError` if its words are gone."""
    if not item.stored and (lines := queue_of(runtime).lines(item.id)) is not None:
        source = Source(item.query, title=item.title, artist=item.artist, fields=item.fields)
        lyrics = Lyrics(tuple(Line(**line) for line in lines), item.language, item.heard_by)
        return Query(source, lyrics)
    song = runtime.catalogue().get(item.query) if item.stored else None
    if song and _song_digest(song, heard=bool(item.heard_by)) == item.sha256:
        return prepare(runtime, song, "audio" if item.heard_by else "lyrics")
    raise WithdrawnError(f"the words of {item.query} went with a song that was removed or replaced")


def unscreened_versions(
    runtime: Runtime, live: LiveCatalogue, works: dict[str, str | None]
) -> list[str]:
    """The ids of items that are versions of songs (ids and their works) but were queued first.

    Their candidates cannot show it, and a translation quotes no line, so they are searched again.
    """
    items, found = list(queue_of(runtime).unscreened(list(works))), []
    labels = set(filter(None, works.values()))
    with runtime.progress.task("Checking the review queue", len(items)) as report:
        for done, item in enumerate(items):
            try:
                answer = live.search(queued_query(runtime, item), SearchOptions(top=WORKS_CHECKED))
            except WithdrawnError:
                continue
            except ModelUnavailableError as error:  # A takedown cannot wait for the models.
                left = ", ".join(one.id for one in items[done:])
                log.warning(
                    "These queued items could not be checked for translations (%s). "
                    "`singable review drop` deletes them: %s",
                    error,
                    left,
                )
                break
            versions = (one for one in answer.matches if one.verdict is not Verdict.NO_MATCH)
            if any(one.id in works or one.work in labels for one in versions):
                found.append(item.id)
            report(done + 1)
    return found


def _digest(query: Query) -> str:
    """A hash of what was given, not of what was made of it, so that it outlasts other models."""
    source, heard = query.source, bool(query.lyrics.heard_by)
    if isinstance(source, Song):
        return _song_digest(source, heard=heard)
    if query.recording:
        return query.recording.sha256
    if heard and source.transcripts:
        return exported_transcript(source).audio_sha256
    return _text_digest(source.lyrics or "\n".join(line.text for line in query.lyrics.lines))


def _song_digest(song: Song, *, heard: bool) -> str:
    if heard and song.transcript:
        return song.transcript.audio_sha256
    return _text_digest(song.lyrics or "")


def _text_digest(text: str) -> str:
    lines = "\n".join(text.strip().splitlines())
    return hashlib.sha256(lines.encode(errors="replace")).hexdigest()
