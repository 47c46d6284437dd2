"""`Engine`: everything that Singable does, for the commands and for your own programs."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from typing import Any, Literal, Self, get_args, overload

from singable.analysis import Report, withheld
from singable.annotation import Explanation
from singable.annotation.model import Answer, Excerpt
from singable.catalogue import Block, Catalogue, Song
from singable.engine import adding, backup, queries, reindexing, removing, reviewing, screening
from singable.engine.adding import Added, AddOptions
from singable.engine.annotating import Annotating
from singable.engine.answers import Identification
from singable.engine.choice import Use
from singable.engine.comparing import SongPair
from singable.engine.filters import FieldNames
from singable.engine.grouping import group_catalogue
from singable.engine.info import describe_runtime
from singable.engine.listening import listening_model
from singable.engine.queries import Query
from singable.engine.removing import Removal
from singable.engine.reviewing import add_delivery
from singable.engine.runtime import Runtime
from singable.engine.searching import LiveCatalogue, Snapshot
from singable.engine.tunes import FEWEST_WEIGHED, TuneSearch
from singable.errors import (
    InvalidInputError,
    ModelUnavailableError,
    SingableError,
    SongNotFoundError,
)
from singable.grouping import Group, LinkModel, Runner
from singable.limits import check_lines
from singable.lyrics import Lyrics, RawLine, assemble
from singable.matching import Calibration, LyricsEncoder, Score, SearchOptions, without_text
from singable.matching.results import Comparison
from singable.models import Models
from singable.models.lazy import once
from singable.models.profiles import Profile
from singable.models.segmenter.word_runs import WordRun
from singable.models.tunes import TuneModel
from singable.models.vectors import Vectors
from singable.progress import Progress
from singable.review.queue import ReviewQueue
from singable.review.records import Decision, Item
from singable.settings import Settings, load_settings
from singable.signals import SIGNALS, GivenSignals
from singable.sources import Extra, Failure, Source, normalise_id, read_delivery, read_sources
from singable.sources.codes import id_spellings
from singable.stages import cancellable, stage
from singable.transcription import Transcriber

Input = str | os.PathLike[str] | Source


class Engine:
    """A catalogue and its models. Make one with `Engine.open`; each opens when first needed.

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
        """An engine. `settings` override the SINGABLE_* variables, by their lower-case names."""
        location = None if catalogue is None else os.fspath(catalogue)
        if location == "":
            raise InvalidInputError("the catalogue's name is empty")
        return cls(Runtime(load_settings(catalogue=location, **settings), progress))

    def close(self) -> None:
        for name in ("_live", "_tunes", "_field_names"):
            vars(self).pop(name, None)
        self._annotating.close()
        self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Asking: identify is search(prepare(...)).

    def identify(
        self,
        query: Input | Song | Query,
        *,
        language: str | None = None,
        use: Use | None = None,
        quick: bool = False,
        signals: GivenSignals = None,
        top: int = 5,
        all_versions: bool = False,
        where: Mapping[str, str] | None = None,
        score: Score = "singable",
        exact: bool = False,
        revision: int | None = None,
        enqueue: bool = False,
        enqueue_all: bool = False,
        keep_audio: bool = False,
    ) -> Identification:
        """Tells which song this is a version of. See `prepare` and `screen` for the options."""
        self.check_where(where)  # This and a missing catalogue are reported before any listening.
        return self.search(
            self.prepare(query, language=language, use=use, quick=quick, signals=signals),
            top=top,
            all_versions=all_versions,
            where=where,
            score=score,
            exact=exact,
            revision=revision,
            enqueue=enqueue,
            enqueue_all=enqueue_all,
            keep_audio=keep_audio,
        )

    def prepare(
        self,
        song: Input | Song | Query,
        *,
        language: str | None = None,
        use: Use | None = None,
        quick: bool = False,
        signals: GivenSignals = None,
    ) -> Query:
        """One song with its lines: heard if it is a recording, read if it is text.

        `use` chooses for a song that has both. With `quick`, only a recording's most promising
        stretches are heard, and `search` hears as much more as it needs. `signals` are those to
        search by, such as `"tune"`, in place of the setting's. Needs no catalogue.
        """
        own = song.signals if signals is None and isinstance(song, Query) else signals
        chosen = self._runtime.signals(own)
        source = song if isinstance(song, Song | Query) else self._read_one(song, language)
        return queries.prepare(self._runtime, source, use, quick=quick, signals=chosen)

    def search(self, query: Query, **options: Any) -> Identification:
        """The catalogue's best songs for a query, and a verdict. The options are `screen`'s."""
        return self.screen(query, **options)[1]

    def screen(
        self,
        query: Query,
        *,
        top: int = 5,
        all_versions: bool = False,
        where: Mapping[str, str] | None = None,
        score: Score = "singable",
        exact: bool = False,
        revision: int | None = None,
        enqueue: bool = False,
        enqueue_all: bool = False,
        keep_audio: bool = False,
    ) -> tuple[Query, Identification]:
        """The query with all that was heard of it in the end, and the answer for those lines.

        A stored song never finds itself. `exact` scans every song, not a shortlist. `revision`
        is the oldest that may answer. The last three options pass the answer to `enqueue`.
        """
        if top < 1 or score not in get_args(Score):
            raise InvalidInputError("top must be 1 or more, and score `singable` or `paper`")
        if keep_audio and not (enqueue or enqueue_all):
            raise InvalidInputError("`keep_audio` goes with `enqueue` or `enqueue_all`")
        self.check_where(where)
        options = SearchOptions(
            top=top,
            all_versions=all_versions,
            score=score,
            where=where or {},
            excluded_id=query.id if query.is_stored else None,
            exact=exact,
        )
        query = self._tunes.with_tune(query)
        wider = replace(options, top=max(top, FEWEST_WEIGHED)) if query.tune else options
        search = partial(self._live.search, options=wider, revision=revision)
        query, result = screening.screen(query, search)
        result = self._tunes.weighed(query, result, options)
        result = replace(result, decision=self.decision(query))
        if enqueue or enqueue_all:
            item = reviewing.enqueue(
                self._runtime, query, result, everything=enqueue_all, keep_audio=keep_audio
            )
            # An answer that goes against a decision sets it aside.
            result = replace(result, item=item, decision=result.decision and self.decision(query))
        if self.settings.withhold_lyrics:
            result = result.without_lines(query=query.is_stored)
        return query, result

    def check_where(self, where: Mapping[str, str] | None) -> None:
        """Raises `UnknownFieldError` if a filter names a field that no stored song has."""
        self._field_names.check(where or {})

    def read(
        self,
        *inputs: Input,
        language: str | None = None,
        encoding: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> Iterator[Source | Failure]:
        """The songs in files, folders and manifests, validated. A `Source` stands for itself.

        `columns` gives a manifest's own names for our columns, as in `{"id": "Cat No"}`.
        """
        limits = self.settings.limits
        return read_sources(
            inputs, language=language, encoding=encoding, limits=limits, columns=columns
        )

    def prefetch(
        self,
        sources: Iterable[Source | Song | Failure],
        *,
        use: Use | None = None,
        quick: bool = False,
        signals: GivenSignals = None,
    ) -> Iterator[Query | Failure]:
        """`prepare` for each source, in order. The next recording is heard meanwhile."""
        chosen = self._runtime.signals(signals)
        return queries.prefetch(self._runtime, sources, use, quick=quick, signals=chosen)

    def lyrics(
        self, song: Input | Song | Query, *, language: str | None = None, use: Use | None = None
    ) -> Lyrics:
        """A song's lines, as `prepare` finds them."""
        return self._with_words(song, language, use).lyrics

    def compare(
        self,
        a: Input | Song | Query,
        b: Input | Song | Query,
        *,
        language: str | None = None,
        use: Use | None = None,
    ) -> Comparison:
        """The verdict on two songs, and their paired lines. Needs no catalogue."""
        first, second = (self._with_words(one, language, use) for one in (a, b))
        result = SongPair(self._runtime, first, second).comparison()
        if not (self.settings.withhold_lyrics and result.match):
            return result
        match = without_text(result.match, query=first.is_stored, song=second.is_stored)
        return replace(result, match=match)

    def report(
        self,
        query: Input | Song | Lyrics | Query,
        song: Input | Song | Query,
        *,
        name: str = "query",
        language: str | None = None,
        use: Use | None = None,
    ) -> Report:
        """A comparison with all its evidence. `name` is for a query of bare `Lyrics`.

        `use` does not apply to a stored `song`, which is compared by the words it is searched by.
        """
        query = Query(Source(name), query) if isinstance(query, Lyrics) else query
        first = self._with_words(query, language, use)
        second = self._with_words(song, language, None if isinstance(song, Song) else use)
        report = SongPair(self._runtime, first, second).report()
        if not self.settings.withhold_lyrics:
            return report
        return withheld(report, query=first.is_stored, song=second.is_stored)

    def annotate(
        self,
        song: Input | Song | Lyrics | Query,
        lines: Sequence[int] | None = None,
        *,
        language: str | None = None,
        use: Use | None = None,
    ) -> list[Explanation]:
        """Explains in plain words the lines of these numbers, counted from 1, or else all."""
        song = Query(Source("text"), song) if isinstance(song, Lyrics) else song
        return self._annotating.explain(self._with_words(song, language, use), lines)

    def explain(self, excerpts: Sequence[Excerpt]) -> Iterator[Answer]:
        """The annotator's own answer for each excerpt, for measuring it."""
        return self._annotating.answers(excerpts)

    def explainable(self, song: Query) -> list[int]:
        """The numbers of the lines that `annotate` would not decline."""
        return self._annotating.explainable(song)

    def segment(self, text: str, language: str | None = None) -> Lyrics:
        """A text's lines, found again where it has lost its line breaks."""
        return self.lyrics(Source("text", lyrics=text), language=language)

    def embed(self, lines: Sequence[str], language: str | None = None) -> tuple[Lyrics, Vectors]:
        """Each line just as it is given, and its unit vector from the line encoder."""
        check_lines(lines, self.settings.limits)
        lyrics = assemble(map(RawLine, lines), language)
        with stage("encode"):
            return lyrics, self.models.encode(lyrics.lines)

    # Keeping songs: add is store(read_delivery(...)).

    def add(
        self,
        *inputs: Input,
        language: str | None = None,
        encoding: str | None = None,
        use: Use | None = None,
        replace: bool = False,
        relisten: bool = False,
        signals: GivenSignals = None,
        columns: Mapping[str, str] | None = None,
        dry_run: bool = False,
        on_result: Callable[[Added | Failure], None] = lambda result: None,
    ) -> list[Added | Failure]:
        """Stores songs, making the catalogue if need be. A bad item fails alone.

        The uploads that wait for review are then screened again. A `dry_run` changes nothing, and
        gives a `Planned` for each song.
        """
        given = [self._by_stored_id(one) if isinstance(one, Source) else one for one in inputs]
        items = self.read_delivery(*given, language=language, encoding=encoding, columns=columns)
        results = []
        store = partial(
            self.store,
            use=use,
            replace=replace,
            relisten=relisten,
            signals=signals,
            dry_run=dry_run,
        )
        for result in add_delivery(items, store, self.rescreen, self.progress, dry_run=dry_run):
            results.append(result)
            on_result(result)
        return results

    def read_delivery(
        self,
        *inputs: Input,
        language: str | None = None,
        encoding: str | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> Iterator[Source | Extra | Failure]:
        """As `read`, with the extras of exports. Different songs with one id are refused."""
        limits = self.settings.limits
        return read_delivery(
            inputs, language=language, encoding=encoding, limits=limits, columns=columns
        )

    def store(
        self,
        items: Iterable[Source | Extra | Failure],
        *,
        use: Use | None = None,
        replace: bool = False,
        relisten: bool = False,
        signals: GivenSignals = None,
        dry_run: bool = False,
    ) -> Iterator[Added | Failure]:
        """Stores what `read_delivery` gave, and yields each song's result once it is committed.

        `relisten` hears a recording again if its stored transcript is another model's.
        `signals` are those to take from each recording, in place of the setting's.
        """
        options = AddOptions(use, replace, relisten, dry_run, self._runtime.signals(signals))
        return adding.store(self._runtime, items, options)

    def song(self, song_id: str) -> Song:
        """The stored song with that id, or with the form of it that `add` would have stored."""
        for spelling in _spellings(song_id):
            if song := self.catalogue.get(spelling):
                return song
        raise SongNotFoundError(f"no song has the id {song_id!r}")

    def songs(
        self, where: Mapping[str, str] | None = None, after: str | None = None
    ) -> Iterator[Song]:
        """The stored songs in the order of their ids, beginning behind the id `after`."""
        self.check_where(where)
        songs = self.catalogue.songs(after=after)
        return (song for song in cancellable(songs) if song.has(where or {}))

    def export(self, where: Mapping[str, str] | None = None) -> Iterator[Song | Extra]:
        """All that the catalogue holds but its vectors. With `where`, only those songs."""
        return self.songs(where) if where else backup.export(self._runtime)

    @overload
    def remove(self, *song_ids: str, block: bool = ..., dry_run: Literal[False] = ...) -> int: ...

    @overload
    def remove(self, *song_ids: str, block: bool = ..., dry_run: Literal[True]) -> Removal: ...

    def remove(self, *song_ids: str, block: bool = False, dry_run: bool = False) -> int | Removal:
        """Takes songs down, words and all, and returns the revision. An unknown id removes none.

        `block` keeps them from being added again. `dry_run` only returns what would be erased.
        """
        songs = map(self.song, song_ids)
        if dry_run:
            return removing.preview_removal(self._runtime, self._live, songs)
        return removing.remove(self._runtime, self._live, songs, block=block)

    def blocks(self, after: str | None = None) -> Iterator[Block]:
        """The blocked songs in the order of their ids, beginning behind the id `after`."""
        return self.catalogue.blocks.listed(after)

    def unblock(self, *song_ids: str) -> None:
        """Lets blocked songs be added again. An id that is not blocked lifts no block."""
        blocks = self.catalogue.blocks
        blocks.lift([next(filter(blocks.has_id, _spellings(one)), one) for one in song_ids])

    def group(self, runner: Callable[[LinkModel], Runner] | None = None) -> Iterator[Group]:
        """Proposes which songs are one work. Each is in one group, and no label is changed."""
        return group_catalogue(self._runtime, runner)

    # Reviewing.

    @property
    def reviews(self) -> ReviewQueue:
        """The review queue."""
        return reviewing.queue_of(self._runtime)

    def enqueue(
        self,
        query: Query,
        result: Identification,
        *,
        everything: bool = False,
        keep_audio: bool = False,
    ) -> str | None:
        """Queues a `review` verdict, or any if `everything`. Returns the item's id, or None.

        An upload that matched nothing is kept, out of the reviewers' sight, for `rescreen`.
        """
        result = replace(result, decision=self.decision(query))
        return reviewing.enqueue(
            self._runtime, query, result, everything=everything, keep_audio=keep_audio
        )

    def decision(self, query: Query) -> Decision | None:
        """What a reviewer decided about this same upload, under its own id or another."""
        return reviewing.decision_on(self._runtime, query)

    def rescreen(self, *, waiting: bool = False) -> Iterator[Identification | Failure]:
        """Screens kept uploads against the songs that came after them, without hearing them again.

        It takes those that matched nothing, were rejected or are undecided, or only those
        `waiting` for review. One that a song now resembles goes to the queue: its `item` is set.
        """
        return reviewing.rescreen(self._runtime, self.search, waiting=waiting)

    def queued(self, item: Item) -> Query:
        """The query that a queue's item was made from."""
        return reviewing.queued_query(self._runtime, item)

    # Upkeep.

    def migrate(self) -> dict[str, Any]:
        """Makes the catalogue's tables, or brings them to this release's format. Loads no model."""
        catalogue = self._runtime.catalogue(create=True)
        return {"catalogue": catalogue.location, "format": catalogue.migrate()}

    def reindex(self, *, refit: bool = False, undo: bool = False) -> int:
        """Moves the catalogue to this engine's models and rebuilds its index. Returns the revision.

        `refit` first fits statistics to the catalogue's own songs. `undo` goes back to the
        fingerprint before the last switch.
        """
        if undo:
            reindexing.undo_reindex(self._runtime)
        else:
            reindexing.reindex(self._runtime, refit=refit)
        self._live.clear()
        if not self.catalogue.shared:  # There, each machine builds its own when it searches.
            self.snapshot()
        return self.catalogue.state().revision

    def prepare_reindex(self) -> str:
        """Encodes what `reindex` would, without switching. Returns the new fingerprint."""
        return reindexing.prepare_reindex(self._runtime)

    def prune(self) -> int:
        """Deletes the vectors that are not in use. Returns how many songs' sets that was."""
        return self.catalogue.prune()

    def save_calibration(self, calibration: Calibration) -> int:
        """Stores a calibration for its fingerprint, and returns the revision."""
        return self.catalogue.put_calibration(calibration.fingerprint, asdict(calibration))

    def info(self) -> dict[str, Any]:
        """What is installed and what is stored. Builds and loads no model."""
        return describe_runtime(self._runtime)

    def check_ready(self, *, create: bool = False) -> None:
        """Raises unless the catalogue answers and the models are its own.

        It writes nothing, unless it may `create` a catalogue that is not there.
        """
        self._runtime.catalogue(create=create)
        try:
            self.models.check_ready()
        except ModelUnavailableError:
            self._runtime.loaded.forget_models()
            raise
        if create:
            reindexing.encoder_for_writing(self._runtime)
        else:
            self._runtime.active_encoder()

    def warm_up(self) -> None:
        """Makes the catalogue if need be, and loads what a first search would have to."""
        self.check_ready(create=True)
        self._runtime.check_gpu()
        self.models.segment([WordRun(["Two ", "words"])])
        self.identify(
            Source("warm-up", lyrics="A first search loads the models"), top=1, signals="words"
        )

    # The parts, for measuring and for serving.

    @property
    def settings(self) -> Settings:
        return self._runtime.settings

    @property
    def progress(self) -> Progress:
        return self._runtime.progress

    @property
    def catalogue(self) -> Catalogue:
        return self._runtime.catalogue()

    @property
    def profile(self) -> Profile:
        """The profile that the settings choose, or else the catalogue's own."""
        return self._runtime.profile

    @property
    def models(self) -> Models:
        return self._runtime.models

    @property
    def tune_model(self) -> TuneModel:
        return self._runtime.tune_model

    @property
    def listening_model(self) -> str:
        """The name under which this engine's transcripts are stored."""
        return listening_model(self._runtime)

    def encoder(self) -> LyricsEncoder:
        """The encoder with the profile's own statistics, for work without a catalogue."""
        return self._runtime.encoder()

    def stored_encoder(self) -> LyricsEncoder:
        """The encoder whose vectors the catalogue holds. Other models are refused."""
        return self._runtime.active_encoder()

    def transcribers(self) -> Iterator[tuple[str, Transcriber]]:
        """Each speech model's name and transcriber, which is loaded only when it is reached."""
        yield self.profile.whisper, self._runtime.transcriber
        if (name := self.profile.second_whisper) and (second := self._runtime.second_transcriber):
            yield name, second

    def snapshot(self) -> Snapshot:
        """The catalogue as it is now, with a searcher over all its songs."""
        return self._live.snapshot()

    @once
    def _live(self) -> LiveCatalogue:
        return LiveCatalogue(self._runtime)

    @once
    def _tunes(self) -> TuneSearch:
        return TuneSearch(self._runtime)

    @once
    def _field_names(self) -> FieldNames:
        return FieldNames(self.catalogue)

    def _with_words(
        self, song: Input | Song | Query, language: str | None, use: Use | None
    ) -> Query:
        """`prepare`, for work that needs the words whichever signals are set."""
        return self.prepare(song, language=language, use=use, signals=SIGNALS)

    def _by_stored_id(self, source: Source) -> Source:
        """The source, kept from normalising if it names a stored song whose id is not normal."""
        with suppress(SingableError, TypeError):  # Validation will name the fault.
            if source.id != normalise_id(source.id) and self.catalogue.get(source.id):
                return replace(source, verbatim=True)
        return source

    def _read_one(self, song: Input, language: str | None) -> Source:
        found = list(islice(self.read(song, language=language), 2))
        if len(found) != 1:
            raise InvalidInputError(f"{song} must hold exactly one song")
        if isinstance(found[0], Failure):
            raise found[0].error
        return found[0]


def _spellings(song_id: str) -> Iterable[str]:
    """The id as it is given, and then in the forms in which `add` may have stored it."""
    return dict.fromkeys((song_id, *id_spellings(normalise_id(song_id))))
