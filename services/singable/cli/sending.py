"""Which of a song's words go to a gateway. The rules are the engine's, so none go in vain."""

from dataclasses import replace

from singable.catalogue.records import LABELS
from singable.engine.words import Use
from singable.errors import InvalidInputError, SingableError
from singable.limits import Limits
from singable.lyrics.parsing import parse_lines
from singable.sources import Source, sidecar_lyrics
from singable_client import Song


def to_query(source: Source, use: Use | None, limits: Limits) -> Song:
    """With exactly one kind of words."""
    if use != "lyrics" and source.audio:
        return replace(_labelled(source), audio=source.audio)
    if use != "lyrics" and source.transcripts:
        return replace(_labelled(source), transcripts=source.transcripts[-1:])
    if use != "audio":
        text = sidecar_lyrics(source, limits) if source.lyrics is None else source.lyrics
        if text is not None:
            return replace(_labelled(source), lyrics=text)
    raise InvalidInputError(f"{source.id} has no {use or 'lyrics and no audio'}")


def to_store(source: Source, use: Use | None, limits: Limits) -> Song:
    """The recording goes along only if the gateway may have to listen to it."""
    unworded = source.lyrics is None and not source.transcripts and use != "audio"
    fallback = sidecar_lyrics(source, limits) if unworded else None
    audio = None if use == "lyrics" else source.audio
    if audio and not use and (fallback or _has_lines(source, limits)):
        audio = None
    return replace(
        _labelled(source),
        lyrics=source.lyrics,
        fallback_lyrics=fallback,
        audio=audio,
        transcripts=source.transcripts,
        origin=source.file.absolute().as_uri() if source.file else None,
    )


def _labelled(source: Source) -> Song:
    return Song(source.id, fields=source.fields, **{name: getattr(source, name) for name in LABELS})


def _has_lines(source: Source, limits: Limits) -> bool:
    try:
        return bool(parse_lines(source.lyrics or "", source.language, limits))
    except SingableError:  # Too many, which the gateway will say.
        return True
