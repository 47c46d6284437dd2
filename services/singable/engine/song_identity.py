"""Which stored song a source is, or else which id it gets, so that no song overwrites another."""

import re
from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from singable.audio import Recording
from singable.catalogue import Song
from singable.errors import IdTakenError
from singable.limits import Limits
from singable.sources import Source, sidecar_lyrics
from singable.sources.codes import id_spellings, isrc_in
from singable.sources.columns import fold
from singable.sources.file_ids import file_ids, without_track_number
from singable.sources.kinds import LYRIC_SUFFIXES

# After a `Song.file`: a manifest has since given other lyrics.
RETYPED = "#retyped"
_NOT_A_LETTER = re.compile(r"[\W\d_]+")


class _Likeness(Enum):
    SAME = auto()
    UNSURE = auto()  # It may be a correction, so only `--replace` lets it take the song's place.
    SIMILAR = auto()  # The same, but without `--replace` it is another album's track.
    OTHER = auto()


def place_song(
    source: Source,
    stored: Callable[[str], Song | None],
    is_blocked: Callable[[str], bool],
    *,
    replace: bool,
    limits: Limits,
) -> Song | str:
    """The stored song that `source` updates, or else the id under which it is new.

    A file has the first of its `file_ids` that is not another song's. Raises if that is unsure.
    """
    if source.file is None:
        ids = (source.id,) if source.verbatim else id_spellings(source.id)
        song = next(filter(None, map(stored, ids)), None)
        if song and not replace and _is_other_recording(song, source):
            raise _taken(source.id, song, "correct the row's id or its ISRC")
        return song or source.id

    file = _File(source, source.file, limits)
    songs = {song.id: song for song in map(stored, file.ids) if song}
    likeness = {song_id: file.likeness(song) for song_id, song in songs.items()}
    if same := [song for song in songs.values() if likeness[song.id] is _Likeness.SAME]:
        return max(same, key=file.is_in_place_of)
    for song_id in file.ids[file.ids.index(source.id) :]:
        if song_id not in songs:
            if not (file.is_track and is_blocked(song_id)):
                return song_id
        elif replace and likeness[song_id] is not _Likeness.OTHER:
            return songs[song_id]
        elif likeness[song_id] is _Likeness.UNSURE:
            advice = "rename the file"
            if source.audio is None and not file.is_track:
                advice += ". Only if it corrects that very song, add it alone with --replace"
            raise _taken(f"{source.file}: the id {song_id!r}", songs[song_id], advice)
    raise IdTakenError(f"{source.file}: each id that its path gives is taken: rename the file")


def stored_twin(row: Source, stored: Callable[[str], Song | None]) -> Song | None:
    """The song that a row's recording became when it was added without the row, if it was."""
    if row.file or not row.audio:
        return None
    ids = _ids_of(row.audio.absolute().as_uri())
    songs = map(stored, (one for one in ids[:3] if one != row.id))
    return next((song for song in songs if song and _ids_of(file_of(song)) == ids), None)


def file_of(song: Song) -> str:
    """The URI of the file that gave a song its id, or nothing."""
    return (song.file or "").removesuffix(RETYPED)


def _taken(subject: str, song: Song, advice: str) -> IdTakenError:
    names = " by ".join(filter(None, (song.title, song.artist))) or unquote(file_of(song))
    return IdTakenError(f"{subject} is another song's{f' ({names})' if names else ''}: {advice}")


def _is_other_recording(song: Song, row: Source) -> bool:
    """Whether a row with an ISRC differs from the song in its title, its artist and its words."""
    pairs = (song.title, row.title), (song.artist, row.artist)
    return (
        all(_differ(*pair) for pair in pairs)
        and bool(isrc_in(song.fields) and isrc_in(row.fields))
        and bool(row.audio if row.lyrics is None else not _are_near(song.lyrics, row.lyrics))
    )


class _File:
    """A source whose id is its file's name, and what tells it from a stored song with that name."""

    def __init__(self, source: Source, path: Path, limits: Limits) -> None:
        self._source, self._limits, self._uri = source, limits, path.absolute().as_uri()
        ids = file_ids(path.absolute())
        self.ids = ids if source.id in ids else [source.id]
        name = self.ids[0]
        self.is_track = len(self.ids) > 1 and (
            source.id != name or without_track_number(name) != name or "album" in source.fields
        )

    def is_in_place_of(self, song: Song) -> bool:
        """Whether the song came from this file, or from one of its name beside it."""
        return _ids_of(file_of(song)) == _ids_of(self._uri)

    def likeness(self, song: Song) -> _Likeness:
        source, theirs = self._source, _ids_of(file_of(song))
        in_place = self.is_in_place_of(song)
        if source.id != self.ids[0] and source.id not in theirs:
            return _Likeness.OTHER  # The delivery has another file of this name, which may be it.
        isrcs = isrc_in(song.fields), isrc_in(source.fields)
        other_artist = _differ(song.artist, source.artist)
        if (
            all(isrcs)
            and not _differ(*isrcs)
            and (in_place or not other_artist or self._is_near(song))
        ):
            return _Likeness.SAME
        if in_place:
            if (other_artist or _differ(*isrcs)) and not self._is_near(song):
                return _Likeness.OTHER
            is_beside = _is_lyrics(file_of(song)) != _is_lyrics(self._uri)
            is_same = file_of(song) == self._uri or is_beside or self._is_near(song)
            return _Likeness.SAME if is_same else _Likeness.UNSURE
        if _differ(*isrcs):
            return _Likeness.OTHER
        same_album = len(self.ids) > 1 and self.ids[1] in theirs
        if same_album and self._has_words_of(song):
            return _Likeness.SAME
        if other_artist or _differ(song.fields.get("album"), source.fields.get("album")):
            return _Likeness.OTHER
        if self._has_words_of(song):
            return _Likeness.SAME
        if not (self.is_track and theirs):
            return _Likeness.UNSURE
        if self._is_near(song):
            return _Likeness.SAME if same_album else _Likeness.SIMILAR
        return _Likeness.OTHER

    def _has_words_of(self, song: Song) -> bool:
        if song.lyrics is not None and self._lyrics is not None:
            return song.lyrics == self._lyrics
        return bool(song.transcript and song.transcript.audio_sha256 == self._sha256)

    def _is_near(self, song: Song) -> bool:
        return self._has_words_of(song) or _are_near(song.lyrics, self._lyrics)

    @cached_property
    def _lyrics(self) -> str | None:
        own = self._source.lyrics
        return sidecar_lyrics(self._source, self._limits) if own is None else own

    @cached_property
    def _sha256(self) -> str | None:
        audio = self._source.audio
        return Recording(audio, self._limits).sha256 if audio else None


def _ids_of(uri: str) -> list[str]:
    _, is_path, path = uri.partition("://")
    return file_ids(Path("/", unquote(path))) if is_path else []


def _is_lyrics(uri: str) -> bool:
    return uri.lower().endswith(LYRIC_SUFFIXES)


def _differ(first: object, second: object) -> bool:
    """Whether both are given, and are not one name in two spellings."""
    return bool(first and second) and fold(str(first)) != fold(str(second))


def _are_near(first: str | None, second: str | None) -> bool:
    """Whether two texts share most of their runs of five letters, as a correction does."""
    letters = (_NOT_A_LETTER.sub("", text or "").casefold() for text in (first, second))
    ours, theirs = ({text[at : at + 5] for at in range(len(text) - 4)} for text in letters)
    return 2 * len(ours & theirs) > len(ours | theirs)
