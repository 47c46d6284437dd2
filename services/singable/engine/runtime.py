"""The models and the catalogue that the settings name, each opened when first needed."""

import logging
from collections.abc import Callable
from threading import Lock
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from singable.catalogue import Catalogue
from singable.errors import ModelUnavailableError
from singable.limits import Limits
from singable.lyrics import Lyrics, parse_lyrics
from singable.matching import LyricsEncoder, Statistics
from singable.models import Models
from singable.models.cache import ModelCache
from singable.models.embedded import EmbeddedModels
from singable.models.profiles import ENCODER_PART, STATISTICS_PART, choose_profile
from singable.models.segmenter.paragraphs import paragraph_splitter
from singable.models.triton.models import TritonModels
from singable.progress import Progress
from singable.settings import Settings
from singable.stages import stage
from singable.transcription import Transcriber
from singable.transcription.separation import Separator

log = logging.getLogger(__name__)

T = TypeVar("T")


class once(Generic[T]):
    """A cached property that only one thread builds, while the other properties stay usable."""

    def __init__(self, build: Callable[[Any], T]) -> None:
        self._build, self._lock = build, Lock()

    def __get__(self, owner: object, _type: object = None) -> T:
        name, values = self._build.__name__, vars(owner)
        with self._lock:
            if name not in values:
                values[name] = self._build(owner)
        return cast(T, values[name])

    if TYPE_CHECKING:  # A value may be put in its place, which at run time needs no method.

        def __set__(self, owner: object, value: T) -> None: ...


class Runtime:
    """Safe to share among threads."""

    def __init__(self, settings: Settings, progress: Progress | None = None) -> None:
        self.settings = settings
        self.progress = progress or Progress()
        self.profile = choose_profile(
            settings.profile,
            settings.backbone,
            settings.whisper,
            settings.trained_parts,
            settings.separation,
        )
        self.cache = ModelCache(settings.cache, self.profile)
        self._catalogue: Catalogue | None = None
        self._opening = Lock()
        self._encoders: dict[str | None, LyricsEncoder] = {}

    @once
    def models(self) -> Models:
        if self.settings.triton:
            return TritonModels(self.settings.triton, self.profile.whisper)
        if not self.profile.part(ENCODER_PART):
            log.warning("%s has no trained parts, and runs untrained", self.profile.backbone)
        repository = self.cache.built_repository()
        return EmbeddedModels(repository, self.settings.device, self.settings.threads, self.cache)

    @once
    def transcriber(self) -> Transcriber:
        folder = self.cache.built_whisper()
        return Transcriber(folder, device=self.settings.device, threads=self.settings.threads)

    @once
    def separator(self) -> Separator | None:
        if not (model := self.profile.separation):
            return None
        return Separator(model, device=self.settings.device, threads=self.settings.threads)

    def read(self, text: str, language: str | None, limits: Limits) -> Lyrics:
        """The models are opened only for a text that has lost its line breaks."""
        with stage("read"):
            return parse_lyrics(text, language, limits, paragraph_splitter(lambda: self.models))

    def catalogue(self, *, create: bool = False) -> Catalogue:
        with self._opening:
            if self._catalogue is None:
                location, cache = self.settings.catalogue, self.settings.cache
                self._catalogue = Catalogue.open(location, create=create, cache=cache)
            return self._catalogue

    def encoder(self, statistics_name: str | None = None) -> LyricsEncoder:
        """With the catalogue's statistics of that name, or else the profile's."""
        encoders = self._encoders
        if statistics_name not in encoders:
            statistics = None
            if statistics_name:
                statistics = Statistics(self.catalogue().statistics(statistics_name))
            elif shipped := self.profile.part(STATISTICS_PART):
                statistics = Statistics(shipped.read_bytes())
                if self.settings.triton and statistics.recipe != self.models.recipe.name:
                    self.forget_models()
                    raise ModelUnavailableError(
                        f"Triton at {self.settings.triton} does not serve this profile: "
                        "set SINGABLE_PROFILE, _BACKBONE and _TRAINED_PARTS as for its build"
                    )
            encoders[statistics_name] = LyricsEncoder(self.models, statistics)
        return encoders[statistics_name]

    def forget_models(self) -> None:
        """So that the next use asks Triton again which recipe it serves."""
        vars(self).pop("models", None)
        self._encoders = {}

    def close(self) -> None:
        if isinstance(models := vars(self).get("models"), TritonModels):
            self.forget_models()
            models.close()
        if self._catalogue:
            self._catalogue.close()
            self._catalogue = None
