"""The catalogue and the models that an engine uses, each opened when it is first needed."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from threading import Lock
from typing import Any, cast

from singable.catalogue import Catalogue, State
from singable.chamfer import search_device
from singable.errors import CatalogueError, ModelUnavailableError
from singable.lyrics import READING_RULES
from singable.matching import LyricsEncoder, Statistics
from singable.models import Models
from singable.models.backend import open_models, open_tune_model
from singable.models.cache import ModelCache, OptionalModelError
from singable.models.lazy import once
from singable.models.profiles import FORMAT_4_RECORD, STATISTICS_PART, Profile, resolve_profile
from singable.models.tunes import TuneModel
from singable.progress import Progress
from singable.settings import Settings
from singable.signals import GivenSignals, Signals, parse_signals
from singable.transcription import Transcriber
from singable.transcription.separation import Separator

log = logging.getLogger(__name__)

Record = Mapping[str, Any]  # What a catalogue keeps of how one fingerprint's vectors were made.


class LoadedProfile:
    """One profile's models. A runtime replaces them all at once when its catalogue moves on."""

    def __init__(self, settings: Settings, profile: Profile) -> None:
        self._settings, self.profile = settings, profile
        self.cache = ModelCache(settings.cache, profile)
        self.encoders: dict[str | None, LyricsEncoder] = {}

    @once
    def models(self) -> Models:
        return open_models(self._settings, self.cache)

    @once
    def transcriber(self) -> Transcriber:
        return self._transcriber(None)

    @once
    def second_transcriber(self) -> Transcriber | None:
        model = self.profile.second_whisper
        return self._transcriber(model) if model else None

    def _transcriber(self, model: str | None) -> Transcriber:
        device, threads = self._settings.device, self._settings.threads
        return Transcriber(self.cache.built_whisper(model), device=device, threads=threads)

    @once
    def separator(self) -> Separator | None:
        if not (folder := self.cache.built_separation()):
            return None
        return Separator(folder, device=self._settings.device, threads=self._settings.threads)

    def forget_models(self) -> Models | None:
        """Drops the text models, so that the next use asks Triton again which ones it serves."""
        self.encoders = {}
        return cast(Models | None, vars(self).pop("models", None))

    def statistics(self) -> Statistics | None:
        """The profile's own statistics. Those of another encoder are refused."""
        if not (file := self.profile.part(STATISTICS_PART)):
            return None
        statistics = Statistics(file.read_bytes(), source=str(file))
        if statistics.recipe == self.models.recipe.name:
            return statistics
        if triton := self._settings.triton:
            self.forget_models()
            raise ModelUnavailableError(
                f"Triton at {triton} does not serve this profile: "
                "set SINGABLE_PROFILE, _BACKBONE and _TRAINED_PARTS as for its build"
            )
        raise ModelUnavailableError(
            f"{file} holds the statistics of another line encoder: "
            "fit them again with `singable-export statistics`"
        )


class Runtime:
    """What an engine has opened. Threads may share it."""

    def __init__(self, settings: Settings, progress: Progress | None = None) -> None:
        self.settings = settings
        self.progress = progress or Progress()
        self._catalogue: Catalogue | None = None
        self._opening = Lock()

    def catalogue(self, *, create: bool = False) -> Catalogue:
        with self._opening:
            if self._catalogue is None:
                location, cache = self.settings.catalogue, self.settings.cache
                self._catalogue = Catalogue.open(location, create=create, cache=cache)
            return self._catalogue

    def optional_catalogue(self) -> Catalogue | None:
        """The catalogue, or None if it does not open. For work that can do without one."""
        try:
            return self.catalogue()
        except CatalogueError:
            return None

    @once
    def loaded(self) -> LoadedProfile:
        """The models of the profile that the settings choose, or else of the catalogue's own."""
        catalogue = self.optional_catalogue()
        state = catalogue.state() if catalogue else State(0, None, None)
        return LoadedProfile(self.settings, self._profile_for(state.fingerprint, state.profile))

    @property
    def profile(self) -> Profile:
        return self.loaded.profile

    @property
    def cache(self) -> ModelCache:
        return self.loaded.cache

    @property
    def models(self) -> Models:
        return self.loaded.models

    @models.setter
    def models(self, models: Models) -> None:
        self.loaded.models = models

    @property
    def transcriber(self) -> Transcriber:
        return self.loaded.transcriber

    @property
    def second_transcriber(self) -> Transcriber | None:
        return self.loaded.second_transcriber

    @property
    def separator(self) -> Separator | None:
        return self.loaded.separator

    @once
    def tune_model(self) -> TuneModel:
        return open_tune_model(self.settings)

    def signals(self, given: GivenSignals) -> Signals:
        """The signals that a caller gave, or else those of the settings."""
        return parse_signals(given, self.settings.signals)

    def check_gpu(self) -> None:
        """If a GPU was asked for, raises unless the search and the speech models can use it."""
        if self.settings.device != "cpu":
            search_device(self.settings.device)
            with suppress(OptionalModelError):  # Not built, which fails only the recordings.
                _ = self.transcriber, self.separator, self.second_transcriber

    def record(self) -> Record:
        """What a catalogue should keep with the vectors that this runtime makes."""
        return {"profile": self.profile.record(), "reading_rules": READING_RULES}

    def follow(self, fingerprint: str | None, record: Record | None) -> None:
        """Changes to the profile of that record, unless the settings choose one."""
        if (profile := self._profile_for(fingerprint, record)) != self.profile:
            self.loaded = LoadedProfile(self.settings, profile)

    def encoder(self, statistics_name: str | None = None) -> LyricsEncoder:
        """The encoder with the catalogue's statistics of that name, or else with the profile's."""
        loaded = self.loaded
        encoders = loaded.encoders
        if statistics_name not in encoders:
            if statistics_name:
                catalogue = self.catalogue()
                content = catalogue.statistics(statistics_name)
                statistics: Statistics | None = Statistics(content, source=catalogue.location)
            else:
                statistics = loaded.statistics()
            thresholds = loaded.profile.thresholds
            encoders[statistics_name] = LyricsEncoder(loaded.models, statistics, thresholds)
        return encoders[statistics_name]

    def active_encoder(self, state: State | None = None) -> LyricsEncoder:
        """The encoder whose vectors the catalogue holds. Other models are refused."""
        state = state or self.catalogue().state()
        if self.encoder(state.statistics).fingerprint != state.fingerprint:
            self.follow(state.fingerprint, state.profile)
        encoder = self.encoder(state.statistics)
        if state.fingerprint in (None, encoder.fingerprint):
            return encoder
        if self.settings.triton:
            self.loaded.forget_models()
        raise ModelUnavailableError(
            f"{'Triton serves' if self.settings.triton else 'these models have'} the fingerprint "
            f"{encoder.fingerprint}, and the catalogue has {state.fingerprint}: use its own models "
            "(see SINGABLE_PROFILE, SINGABLE_BACKBONE and SINGABLE_TRAINED_PARTS), "
            "or run `singable reindex` to move it to these"
        )

    def close(self) -> None:
        if (loaded := vars(self).get("loaded")) and (models := loaded.forget_models()):
            models.close()
        if tune_model := vars(self).pop("tune_model", None):
            tune_model.graphs.close()
        if self._catalogue:
            self._catalogue.close()
            self._catalogue = None

    def _profile_for(self, fingerprint: str | None, record: Record | None) -> Profile:
        if fingerprint is None:
            return resolve_profile(self.settings, None)
        return resolve_profile(self.settings, record["profile"] if record else FORMAT_4_RECORD)
