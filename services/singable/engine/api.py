"""`Engine`: everything that Singable does, for the commands and for your own programs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any, Self, cast, get_args

from singable.analysis import Report
from singable.annotation import Explanation
from singable.catalogue import Catalogue, Song
from singable.engine import indexing
from singable.engine.adding import Added, AddOptions, add_sources
from singable.engine.annotating import Annotating
from singable.engine.backup import with_extras
from singable.engine.comparing import Compared, compare_lyrics, report_on
from singable.engine.grouping import group_catalogue
from singable.engine.info import describe_runtime
from singable.engine.listening import listen_ahead
from singable.engine.reviewing import Reviewing
from singable.engine.runtime import Runtime, once
from singable.engine.searching import LiveCatalogue
from singable.engine.words import Use, check_lines, query_lyrics, stored_lyrics
from singable.errors import (
    CatalogueError,
    InvalidInputError,
    ModelUnavailableError,
    SongNotFoundError,
)
from singable.grouping.results import Group
from singable.lyrics import Lyrics, RawLine, assemble, normalise_language
from singable.matching import Score, SearchOptions
from singable.matching.results import Comparison, Identification
from singable.models.segmenter.word_runs import WordRun
from singable.models.triton.models import TritonModels
from singable.models.vectors import Vectors
from singable.progress import Progress
from singable.settings import load_settings
from singable.sources import Failure, Source, read_sources
from singable.stages import cancellable, stage

Input = str | os.PathLike[str] | Source


class Engine:
    """Make one with `Engine.open`. Models and the catalogue are opened when first needed.

    Any number of threads may call it, and a search sees every write that has returned.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._annotating = Annotating(runtime)

    @classmethod
    def open(
        cls,
        catalogue: str | os.PathLike[str] | None = None,
        *,
        progress: Progress | None = None,
        **settings: Any,
    ) -> Self:
        """`settings` override the SINGABLE_* environment variables, by their lower-case names."""
        location = os.fspath(catalogue) if catalogue else None
        return cls(Runtime(load_settings(catalogue=location, **settings), progress))

    def close(self) -> None:
        vars(self).pop("_live", None)
        self._annotating.close()
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(
        self, *inputs: Input, language: str | None = None, encoding: str | None = None
    ) -> Iterator[Source | Failure]:
        """The songs in files, folders and manifests. A `Source` stands for itself."""
        limits = self._runtime.settings.limits
        for are_sources, group in groupby(inputs, lambda item: isinstance(item, Source)):
            if are_sources:
                yield from (_with_language(cast(Source, item), language) for item in group)
            else:
                paths = [os.fspath(cast(str, item)) for item in group]
                yield from read_sources(paths, language=language, encoding=encoding, limits=limits)

    def prefetch(self, sources: Iterable[Source | Failure]) -> Iterator[Source | Failure]:
        """The same sources. While you work on one, the next recordings are made ready."""
        return listen_ahead(self._runtime, sources, self._any_catalogue())

    def add(
        self,
        *inputs: Input,
        language: str | None = None,
        encoding: str | None = None,
        use: Use | None = None,
        replace: bool = False,
        relisten: bool = False,
        on_result: Callable[[Added | Failure], None] = lambda result: None,
    ) -> list[Added | Failure]:
        """Store songs, making the catalogue if need be. A bad item fails alone.

        `relisten` hears a recording again if its stored transcript is another model's.
        """
        total = None if any(map(_is_stream, inputs)) else sum(1 for _ in self.read(*inputs))
        sources = self.read(*inputs, language=language, encoding=encoding)
        results = []
        paths = [Path(item) for item in inputs if not isinstance(item, Source)]
        with (
            with_extras(self._runtime, paths),
            self._runtime.progress.task("Adding songs", total) as report,
        ):
            for result in add_sources(self._runtime, sources, AddOptions(use, replace, relisten)):
                results.append(result)
                on_result(result)
                report(len(results))
        return results

    def identify(
        self,
        query: Input | Song,
        *,
        language: str | None = None,
        use: Use | None = None,
        top: int = 5,
        all_versions: bool = False,
        where: Mapping[str, str] | None = None,
        score: Score = "singable",
        exact: bool = False,
        revision: int | None = None,
    ) -> Identification:
        """Which song is this a version of? A stored `Song` is never its own match.

        `exact` scans every song of a large catalogue. `revision` is the oldest that may answer.
        """
        if top < 1 or score not in get_args(Score):
            raise InvalidInputError("top must be 1 or more, and score `singable` or `paper`")
        catalogue = self._runtime.catalogue()
        options = SearchOptions(
            top=top,
            all_versions=all_versions,
            score=score,
            where=where or {},
            withhold_lyrics=self._runtime.settings.withhold_lyrics,
            exact=exact,
        )
        if isinstance(query, Song):
            lyrics, options = (
                stored_lyrics(self._runtime, query, use),
                replace(options, excluded_id=query.id),
            )
        else:
            query = self._one(query, language)
            lyrics = query_lyrics(self._runtime, query, use, catalogue)
        return self._live.identify(query.id, lyrics, options, revision)

    def compare(
        self, a: Input, b: Input, *, language: str | None = None, use: Use | None = None
    ) -> Comparison:
        """Two songs, line by line. Needs no catalogue."""
        first, second = self._one(a, language), self._one(b, language)
        ours, theirs = self.lyrics(first, use=use), self.lyrics(second, use=use)
        return compare_lyrics(self._runtime, (first, ours), (second, theirs))

    def report(
        self,
        query: Input | Song | Lyrics,
        song: Input | Song,
        *,
        name: str = "query",
        language: str | None = None,
        use: Use | None = None,
    ) -> Report:
        """A comparison with all its evidence. `name` is for a query of bare `Lyrics`.

        `use` does not apply to a stored `song`, which is compared by the words it is searched by.
        """
        second = song if isinstance(song, Song) else self._one(song, language)
        if isinstance(query, Lyrics):
            ours: Compared = Source(name), query
        else:
            first = query if isinstance(query, Song) else self._one(query, language)
            ours = first, self.lyrics(first, use=use)
        theirs = self.lyrics(second, use=None if isinstance(second, Song) else use)
        return report_on(self._runtime, ours, (second, theirs))

    def lyrics(
        self, song: Input | Song, *, language: str | None = None, use: Use | None = None
    ) -> Lyrics:
        """A song's lines: heard if it is a recording, read if it is text. Needs no catalogue."""
        if isinstance(song, Song):
            return stored_lyrics(self._runtime, song, use)
        return query_lyrics(self._runtime, self._one(song, language), use, self._any_catalogue())

    def annotate(
        self,
        song: Input | Song | Lyrics,
        lines: Sequence[int] | None = None,
        *,
        language: str | None = None,
        use: Use | None = None,
    ) -> list[Explanation]:
        """Explain the lines of these numbers, counted from 1, or else all, in plain words."""
        if isinstance(song, Lyrics):
            return self._annotating.explain(song, lines, None)
        song = song if isinstance(song, Song) else self._one(song, language)
        return self._annotating.explain(self.lyrics(song, use=use), lines, song)

    def song(self, song_id: str) -> Song:
        if song := self._runtime.catalogue().get(song_id):
            return song
        raise SongNotFoundError(f"no song has the id {song_id!r}")

    def segment(self, text: str, language: str | None = None) -> Lyrics:
        """A text's lines, found again where it has lost its line breaks."""
        return self.lyrics(Source("text", lyrics=text), language=language)

    def embed(self, lines: Sequence[str], language: str | None = None) -> tuple[Lyrics, Vectors]:
        """Each line just as it is given, and its unit vector from the line encoder."""
        check_lines(lines, self._runtime.settings.limits)
        lyrics = assemble(map(RawLine, lines), language)
        with stage("encode"):
            return lyrics, self._runtime.models.encode(lyrics.lines)

    def songs(
        self, where: Mapping[str, str] | None = None, after: str | None = None
    ) -> Iterator[Song]:
        """In the order of their ids, beginning behind the id `after`."""
        songs = self._runtime.catalogue().songs(after=after)
        return (song for song in cancellable(songs) if song.has(where or {}))

    def remove(self, *song_ids: str) -> int:
        """Take songs down, words and all, and return the revision. An unknown id removes none."""
        return self._live.remove([self.song(song_id).id for song_id in song_ids])

    def group(self) -> Iterator[Group]:
        """Propose which songs are one work. Each is in one group, and no label is changed."""
        return group_catalogue(self._runtime)

    def reindex(self, *, refit: bool = False, undo: bool = False) -> int:
        """Bring the vectors up to date, build the index cache anew, and return the revision.

        `refit` first makes new statistics from this catalogue's own songs. `undo` goes back to the
        fingerprint before the last switch.
        """
        if undo:
            indexing.undo(self._runtime)
        else:
            indexing.reindex(self._runtime, refit=refit)
        self._live.compact()
        return self._runtime.catalogue().state().revision

    @property
    def reviews(self) -> Reviewing:
        """The review page's queue."""
        return Reviewing(self._runtime)

    def info(self) -> dict[str, Any]:
        return describe_runtime(self._runtime)

    def warm_up(self) -> None:
        """Make the catalogue if need be, and load what a first search would have to."""
        self._runtime.catalogue(create=True)
        self.check_ready()
        self._runtime.models.segment([WordRun(["Two ", "words"])])
        self.identify(Source("warm-up", lyrics="A first search loads the models"), top=1)

    def check_ready(self) -> None:
        """Raises unless the catalogue answers, and the models serve its fingerprint."""
        if isinstance(models := self._runtime.models, TritonModels):
            try:
                models.check_ready()
            except ModelUnavailableError:
                self._runtime.forget_models()
                raise
        indexing.active_encoder(self._runtime)

    @once
    def _live(self) -> LiveCatalogue:
        return LiveCatalogue(self._runtime)

    def _one(self, song: Input, language: str | None) -> Source:
        found = list(islice(self.read(song, language=language), 2))
        if len(found) != 1:
            raise InvalidInputError(f"{song} must hold exactly one song")
        if isinstance(found[0], Failure):
            raise found[0].error
        return found[0]

    def _any_catalogue(self) -> Catalogue | None:
        """For its transcripts, where there is one."""
        try:
            return self._runtime.catalogue()
        except CatalogueError:
            return None


def _with_language(source: Source, default: str | None) -> Source:
    language = source.language or default
    audio = Path(source.audio) if source.audio and isinstance(source.audio, str) else source.audio
    return replace(source, language=language and normalise_language(language), audio=audio)


def _is_stream(item: Input) -> bool:
    """Standard input and pipes can be read only once, so they cannot be counted first."""
    return not isinstance(item, Source) and not (Path(item).is_file() or Path(item).is_dir())
