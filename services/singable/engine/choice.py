"""Which of a song's words are used: the typed ones, a transcript, or what is still to be heard."""

from typing import Literal

from singable.catalogue import Song
from singable.errors import InvalidInputError
from singable.signals import Signals
from singable.sources import Source

Use = Literal["audio", "lyrics"]
Words = Literal["audio", "transcript", "lyrics"]


def words_of_query(source: Source, use: Use | None) -> Words:
    """The words that a query is searched by. "lyrics" means its own, or else its sidecar's.

    Given both sound and lyrics, the sound is used, since an upload's tags are not evidence.
    """
    if use != "lyrics" and (heard := _heard(source)):
        return heard
    if use == "audio":
        raise missing_words(source.id, use)
    return "lyrics"


def words_to_store(
    source: Source, use: Use | None, *, has_lyrics: bool, stored: Song | None = None
) -> Words | None:
    """The words of `source` that the song will be searched by, or None if it keeps its own.

    Given both sound and lyrics, the lyrics are used. `has_lyrics` is false for a placeholder.
    """
    typed_before = stored is not None and stored.lyrics is not None
    if use:
        by_sound = use == "audio"
    elif source.transcripts:
        by_sound = bool(source.transcripts[-1].get("used")) or not (has_lyrics or typed_before)
    else:
        by_sound = not has_lyrics and (stored is None or stored.use_transcript or not typed_before)
    if by_sound:
        return _heard(source)
    return "lyrics" if has_lyrics else None


def may_be_heard(item: object, use: Use | None) -> bool:
    """Whether the item is a source whose recording may have to be transcribed."""
    return isinstance(item, Source) and bool(item.audio) and use != "lyrics"


def gives_tune(item: object, use: Use | None, signals: Signals) -> bool:
    """Whether the item is a source whose recording is opened for its tune."""
    return "tune" in signals and may_be_heard(item, use)


def missing_words(song_id: str, use: Use | None) -> InvalidInputError:
    return InvalidInputError(f"{song_id} has no {use or 'lyrics and no audio'}")


def _heard(source: Source) -> Words | None:
    return "audio" if source.audio else "transcript" if source.transcripts else None
