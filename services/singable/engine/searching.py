"""Searches the catalogue as it is now, catching up only after a write."""

import logging
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

from singable.catalogue import Catalogue, EncodedLyrics, Filter, State
from singable.catalogue.records import timestamp
from singable.engine.answers import Identification
from singable.engine.info import installed_version
from singable.engine.queries import Query
from singable.engine.runtime import Runtime
from singable.errors import CatalogueChangedError, LimitExceededError, RevisionNotReachedError
from singable.index import Follower, Index, Shortlists
from singable.lyrics import Lyrics
from singable.matching import Calibration, LyricsEncoder, Scoring, Searcher, SearchOptions
from singable.matching.normalisation import SAMPLE_SIZES
from singable.matching.statistics import sound_dims_of
from singable.models.repository import digest
from singable.stages import stage

log = logging.getLogger(__name__)

RECORDED_OPTIONS = ("top", "all_versions", "where", "score", "exact")


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A catalogue at one revision, with its encoder, a searcher, and its scoring's name."""

    state: State
    encoder: LyricsEncoder
    searcher: Searcher
    calibration: str

    def encode(self, lyrics: Lyrics) -> EncodedLyrics:
        return self.encoder.encode([lyrics])[0]


class LiveCatalogue:
    """The latest snapshot, shared among threads. No search runs on one older than its own start."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._catalogue = runtime.catalogue()
        settings = runtime.settings
        self._follower = Follower(
            self._catalogue, runtime.progress, settings.device, settings.threads
        )
        self._shortlists = Shortlists(self._catalogue, SAMPLE_SIZES, settings.threads)
        self._latest: Snapshot | None = None
        self._outgrown = False
        self._lock = Lock()

    def search(
        self, query: Query, options: SearchOptions, revision: int | None = None
    ) -> Identification:
        """Encodes the query and searches for it, again if a write gets in the way."""
        while True:
            state = self._catalogue.state()
            if revision is not None and state.revision < revision:
                raise RevisionNotReachedError(
                    f"the catalogue is at revision {state.revision}, not yet {revision}"
                )
            encoder = self._runtime.active_encoder(state)
            [encoded] = encoder.encode([query.lyrics])
            try:
                if self._has_outgrown(state):
                    snapshot = self._shortlisted(state, encoder, encoded, options)
                    outcome = snapshot.searcher.search(encoded, replace(options, where={}))
                else:
                    snapshot = self._caught_up(state, encoder)
                    outcome = snapshot.searcher.search(encoded, options)
            except CatalogueChangedError:
                if self._catalogue.state() == state:
                    raise
                continue
            return Identification(
                query=query.id,
                verdict=outcome.verdict,
                reason=outcome.reason,
                language=query.lyrics.language,
                heard_by=query.lyrics.heard_by,
                fingerprint=encoder.fingerprint,
                revision=snapshot.state.revision,
                matches=outcome.matches,
                decision=None,
                item=None,
                title=query.source.title,
                artist=query.source.artist,
                fields=dict(query.source.fields),
                sha256=query.sha256,
                heard_seconds=query.seconds[0],
                audio_seconds=query.seconds[1],
                answered_at=timestamp(),
                version=installed_version(),
                calibration=snapshot.calibration,
                options=self._recorded(query, options),
            )

    def snapshot(self) -> Snapshot:
        """The catalogue as it is now, with an index of every song."""
        state = self._catalogue.state()
        return self._caught_up(state, self._runtime.active_encoder(state))

    def erase_removed(self) -> None:
        """Takes every song that has been removed out of the index files."""
        self._follower.erase()

    def clear(self) -> None:
        """Deletes the index, which the next snapshot builds as one segment."""
        with self._lock:
            self._latest = None
            self._follower.clear()

    def _caught_up(self, state: State, encoder: LyricsEncoder) -> Snapshot:
        with stage("index"), self._lock:
            newest, index = self._follower.latest()
            if newest.fingerprint != state.fingerprint:
                raise CatalogueChangedError(
                    f"{self._catalogue.location} was reindexed meanwhile: run this again"
                )
            latest = self._latest
            if not (latest and latest.encoder is encoder and latest.searcher.index is index):
                self._latest = latest = self._snapshot_of(newest, encoder, index)
            return latest

    def _shortlisted(
        self, state: State, encoder: LyricsEncoder, query: EncodedLyrics, options: SearchOptions
    ) -> Snapshot:
        """A snapshot of only the songs that pgvector finds for this query and filter."""
        if options.exact or options.score == "paper":
            raise LimitExceededError(
                "scanning every song needs an index of them all, and the catalogue is larger than "
                "SINGABLE_INDEX_BUDGET_GB"
            )
        among = Filter(options.where, options.excluded_id)
        with stage("shortlist"):
            sound_dims = sound_dims_of(encoder.statistics)
            index = self._shortlists.index_for(query, sound_dims, state, among, options.top)
        return self._snapshot_of(state, encoder, index)

    def _snapshot_of(self, state: State, encoder: LyricsEncoder, index: Index) -> Snapshot:
        searcher = searcher_for(self._runtime, index, encoder, self._catalogue)
        return Snapshot(state, encoder, searcher, digest(repr(searcher.scoring)))

    def _recorded(self, query: Query, options: SearchOptions) -> dict[str, Any]:
        """What an answer says of how it was asked for."""
        given = {name: getattr(options, name) for name in RECORDED_OPTIONS}
        return given | {
            "where": dict(sorted(options.where.items())),
            "quick": query.quick,
            "signals": list(query.signals),
            "language": query.source.language,
            "version_share": self._runtime.settings.version_share,
        }

    def _has_outgrown(self, state: State) -> bool:
        """Whether it is past the index budget. It stays so, or one near it would flap."""
        latest = self._latest
        if self._outgrown or not self._catalogue.shared or (latest and latest.state == state):
            return self._outgrown
        with self._catalogue.nearest(state) as nearest:
            gigabytes = nearest.estimate_bytes() / 1e9
        if gigabytes > self._runtime.settings.index_budget_gb:
            log.info("The catalogue is past the index budget: pgvector gives the shortlists")
            self._outgrown = True
            self.clear()
        return self._outgrown


def searcher_for(
    runtime: Runtime, index: Index, encoder: LyricsEncoder, catalogue: Catalogue | None
) -> Searcher:
    scoring, threads = scoring_of(runtime, encoder, catalogue), runtime.settings.threads
    return Searcher(index, encoder.statistics, scoring, encoder.fingerprint, threads)


def scoring_of(runtime: Runtime, encoder: LyricsEncoder, catalogue: Catalogue | None) -> Scoring:
    """The profile's scoring, with the catalogue's own calibration if it has one."""
    scoring = Scoring.of(runtime.profile, runtime.settings.version_share)
    fitted = catalogue.calibration(encoder.fingerprint) if catalogue else None
    return replace(scoring, calibration=Calibration(**fitted), share=None) if fitted else scoring
