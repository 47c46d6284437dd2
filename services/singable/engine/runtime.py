"""The models and the catalogue that the settings name, each opened when first needed."""

import logging
from functools import cached_property

from singable.catalogue import Catalogue
from singable.matching import LyricsEncoder, Statistics
from singable.models import Models
from singable.models.cache import ModelCache
from singable.models.embedded import EmbeddedModels
from singable.models.profiles import ENCODER_PART, STATISTICS_PART, choose_profile
from singable.progress import Progress
from singable.settings import Settings
from singable.transcription import Transcriber

log = logging.getLogger(__name__)


class Runtime:
    def __init__(self, settings: Settings, progress: Progress | None = None) -> None:
        self.settings = settings
        self.progress = progress or Progress()
        self.profile = choose_profile(
            settings.profile, settings.backbone, settings.whisper, settings.trained_parts
        )
        self._catalogue: Catalogue | None = None
        self._encoders: dict[str | None, LyricsEncoder] = {}

    @cached_property
    def cache(self) -> ModelCache:
        return ModelCache(self.settings.cache, self.profile)

    @cached_property
    def models(self) -> Models:
        if not self.profile.part(ENCODER_PART):
            log.warning("%s has no trained parts, and runs untrained", self.profile.backbone)
        repository = self.cache.built_repository()
        return EmbeddedModels(repository, self.settings.device, self.settings.threads)

    @cached_property
    def transcriber(self) -> Transcriber:
        folder = self.cache.built_whisper()
        return Transcriber(folder, device=self.settings.device, threads=self.settings.threads)

    def catalogue(self, *, create: bool = False) -> Catalogue:
        if self._catalogue is None:
            self._catalogue = Catalogue.open(self.settings.catalogue, create=create)
        return self._catalogue

    def encoder(self, statistics_name: str | None = None) -> LyricsEncoder:
        """With the catalogue's statistics of that name, or else the profile's."""
        if statistics_name not in self._encoders:
            statistics = None
            if statistics_name:
                statistics = Statistics(self.catalogue().statistics(statistics_name))
            elif shipped := self.profile.part(STATISTICS_PART):
                statistics = Statistics(shipped.read_bytes())
            self._encoders[statistics_name] = LyricsEncoder(self.models, statistics)
        return self._encoders[statistics_name]

    def close(self) -> None:
        if self._catalogue:
            self._catalogue.close()
            self._catalogue = None
