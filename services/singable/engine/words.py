"""Get a song's words, by reading them or by listening."""

from collections.abc import Sequence
from typing import Literal

from singable.catalogue import Catalogue, Song, StoredTranscript
from singable.engine.listening import listen
from singable.engine.runtime import Runtime
from singable.errors import InvalidInputError, LimitExceededError
from singable.limits import Limits
from singable.lyrics import Lyrics, assemble
from singable.lyrics.decoding import check_size
from singable.sources import Source, sidecar_lyrics

Use = Literal["audio", "lyrics"]

# Limits guard the way in. What was once accepted must open under any later setting.
ALREADY_ACCEPTED = Limits(max_lyrics_bytes=2**40, max_lyrics_lines=2**40)


def query_lyrics(
    runtime: Runtime, source: Source, use: Use | None = None, catalogue: Catalogue | None = None
) -> Lyrics:
    """Given both, listen: an upload's tags are not evidence."""
    if use != "lyrics" and (transcript := transcript_of(runtime, source, catalogue)):
        return heard_lyrics(transcript)
    if use != "audio":
        limits = runtime.settings.limits
        text = sidecar_lyrics(source, limits) if source.lyrics is None else source.lyrics
        if text is not None:
            return runtime.read(text, source.language, limits)
    raise InvalidInputError(f"{source.id} has no {use or 'lyrics and no audio'}")


def stored_lyrics(
    runtime: Runtime, song: Song, use: Use | None = None, limits: Limits = ALREADY_ACCEPTED
) -> Lyrics:
    """The words that the song is searched by, unless `use` asks for the others."""
    use = use or ("audio" if song.use_transcript else "lyrics")
    if use == "audio" and song.transcript:
        return heard_lyrics(song.transcript)
    if use == "lyrics" and song.lyrics is not None:
        return runtime.read(song.lyrics, song.language, limits)
    raise InvalidInputError(f"{song.id} was stored without {use}")


def heard_lyrics(transcript: StoredTranscript) -> Lyrics:
    return assemble(transcript.lines, transcript.language, heard_by=transcript.model)


def transcript_of(
    runtime: Runtime, source: Source, catalogue: Catalogue | None
) -> StoredTranscript | None:
    """What is heard in the source's audio; without audio, the transcript it was exported with."""
    if source.audio:
        return listen(runtime, source.audio, source.language, catalogue)
    return exported_transcript(source)


def exported_transcript(source: Source) -> StoredTranscript | None:
    if not source.transcripts:
        return None
    try:
        return StoredTranscript.from_json(source.transcripts[-1])
    except ValueError as error:
        raise InvalidInputError(
            f"{source.id}: `transcripts` is not as `singable export` writes it"
        ) from error


def check_lines(lines: Sequence[str], limits: Limits) -> None:
    """Lines that are given one by one keep to the limits of a song."""
    if len(lines) > limits.max_lyrics_lines:
        raise LimitExceededError(
            f"{len(lines):,} lines are over the limit of {limits.max_lyrics_lines:,} "
            "(SINGABLE_MAX_LYRICS_LINES)"
        )
    check_size(sum(len(line.encode(errors="replace")) for line in lines), "the text", limits)
