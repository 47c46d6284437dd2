"""Put identifications before a person, and get a queued query's words back."""

import hashlib
import io
from dataclasses import asdict
from pathlib import Path
from typing import Any

from singable.audio.decoding import SAMPLE_RATE, decode_audio
from singable.catalogue import Song
from singable.engine.listening import audio_digest
from singable.engine.runtime import Runtime
from singable.engine.words import exported_transcript, stored_lyrics
from singable.errors import InvalidInputError
from singable.limits import Limits
from singable.lyrics import Line, Lyrics
from singable.matching.results import Identification, Match, Verdict
from singable.review.queue import Reviews
from singable.review.records import Item, Query, WithdrawnError
from singable.sources import Source
from singable.stages import cancellable, stage

LONGEST_NAME = 2000  # Bytes: PostgreSQL indexes little more.
# What the speech model heard, in a form that every browser plays and seeks in exactly.
MP3_BITS_PER_SECOND = 32_000
_SAMPLES_AT_A_TIME = 10 * SAMPLE_RATE


class Reviewing:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @property
    def store(self) -> Reviews:
        return Reviews(self._runtime.catalogue().database)

    def enqueue(
        self,
        query: Source | Song,
        lyrics: Lyrics,
        result: Identification,
        *,
        everything: bool = False,
        keep_audio: bool = False,
    ) -> str | None:
        """Queue a `review` verdict, or any if `everything`. Returns the item's id, if it has one.

        A query that was queued before gets the new answer, and keeps its decisions.
        """
        if not self.concerns(query, result, everything=everything):
            return None
        limits = self._runtime.settings.limits
        sha256 = _digest(query, lyrics, limits)
        if not _is_wanted(result, everything) and not self.store.has(query.id, sha256):
            return None
        stored, audio = isinstance(query, Song), query.audio if isinstance(query, Source) else None
        record = Query(
            query=query.id,
            sha256=sha256,
            stored=stored,
            title=query.title,
            artist=query.artist,
            fields=dict(query.fields),
            language=lyrics.language,
            heard_by=lyrics.heard_by,
            verdict=result.verdict.value,
            reason=result.reason.value,
            fingerprint=result.fingerprint,
            revision=result.revision,
        )
        lines = None if stored else list(map(asdict, lyrics.lines))
        mp3 = _as_mp3(Path(audio), limits) if audio and keep_audio else None
        with stage("store"):
            return self.store.put(record, list(map(summary, result.matches)), lines, mp3)

    def concerns(self, query: Source | Song, result: Identification, *, everything: bool) -> bool:
        """False where `enqueue` would do nothing, so that a caller need not fetch the lyrics."""
        labels = (query.id, query.title or "", query.artist or "")
        if len(query.id.encode()) > LONGEST_NAME or any("\0" in label for label in labels):
            raise InvalidInputError(
                f"a queued query has an id of at most {LONGEST_NAME:,} bytes, and no NUL in a label"
            )
        return _is_wanted(result, everything) or self.store.has(query.id)

    def words(self, item: Item) -> Lyrics | Song:
        """A stored song comes as itself, so that its lines can be withheld."""
        if not item.stored and (lines := self.store.lines(item.id)) is not None:
            return Lyrics(tuple(Line(**line) for line in lines), item.language, item.heard_by)
        song = self._runtime.catalogue().get(item.query) if item.stored else None
        if song and _stored_digest(song, heard=bool(item.heard_by)) == item.sha256:
            return song
        raise WithdrawnError(
            f"the words of {item.query} went with a song that was removed or replaced"
        )

    def lyrics(self, item: Item) -> Lyrics:
        words = self.words(item)
        if isinstance(words, Lyrics):
            return words
        return stored_lyrics(self._runtime, words, "audio" if item.heard_by else "lyrics")


def summary(match: Match) -> dict[str, Any]:
    """Without its lines, which hold the song's words."""
    return {name: value for name, value in asdict(match).items() if name != "lines"}


def _is_wanted(result: Identification, everything: bool) -> bool:
    return everything or result.verdict is Verdict.REVIEW


def _digest(query: Source | Song, lyrics: Lyrics, limits: Limits) -> str:
    """Of what was given, not of what was made of it, so that it outlasts a change of models."""
    if isinstance(query, Song):
        return _stored_digest(query, heard=bool(lyrics.heard_by))
    if lyrics.heard_by and query.audio:
        return audio_digest(Path(query.audio), limits)
    if lyrics.heard_by and (transcript := exported_transcript(query)):
        return transcript.audio_sha256
    return _text_digest(query.lyrics or "\n".join(line.text for line in lyrics.lines))


def _stored_digest(song: Song, *, heard: bool) -> str:
    if heard and song.transcript:
        return song.transcript.audio_sha256
    return _text_digest(song.lyrics or "")


def _text_digest(text: str) -> str:
    lines = "\n".join(text.strip().splitlines())
    return hashlib.sha256(lines.encode(errors="replace")).hexdigest()


def _as_mp3(audio: Path, limits: Limits) -> bytes:
    import av  # Slow to import.

    with stage("decode"):
        samples = decode_audio(audio, limits)
    mp3 = io.BytesIO()
    with stage("store"), av.open(mp3, "w", format="mp3") as file:
        stream = file.add_stream("mp3", rate=SAMPLE_RATE, layout="mono")
        stream.bit_rate = MP3_BITS_PER_SECOND
        for start in cancellable(range(0, len(samples), _SAMPLES_AT_A_TIME)):
            block = samples[None, start : start + _SAMPLES_AT_A_TIME]
            frame = av.AudioFrame.from_ndarray(block, format="fltp", layout="mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, start
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return mp3.getvalue()
