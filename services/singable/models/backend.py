"""Open the back end that the settings name: ONNX Runtime in this process, or Triton."""

import logging
from pathlib import Path

from singable.models import Generator, Models
from singable.models.cache import ModelCache
from singable.models.embedded import EmbeddedGenerator, EmbeddedModels
from singable.models.profiles import ENCODER_PART, WORDS_PART
from singable.models.tunes import EmbeddedTuneGraphs, TuneModel
from singable.models.word_table import WithWordTable
from singable.settings import Settings

log = logging.getLogger(__name__)


def open_models(settings: Settings, cache: ModelCache) -> Models:
    """The line encoder and segmenter of the cache's profile. The encoder is built if need be."""
    models, words = _open_graphs(settings, cache), cache.profile.part(WORDS_PART)
    return WithWordTable(models, words) if words else models


def _open_graphs(settings: Settings, cache: ModelCache) -> Models:
    if settings.triton:
        from singable.models.triton import TritonModels  # gRPC is slow to import.

        return TritonModels(settings.triton, cache.has_whisper)
    if not cache.profile.part(ENCODER_PART):
        log.warning("%s has no trained parts, and runs untrained", cache.profile.backbone)
    return EmbeddedModels(cache.built_repository(), settings.device, settings.threads, cache)


def open_tune_model(settings: Settings) -> TuneModel:
    """The tune model, which is the same in every profile."""
    if settings.triton:
        from singable.models.triton import TritonTuneGraphs

        return TuneModel(TritonTuneGraphs(settings.triton))
    return TuneModel(EmbeddedTuneGraphs(settings.threads))


def open_generator(
    settings: Settings, cache: ModelCache, model: str, adapter: Path | None
) -> Generator:
    """The instruction model that writes explanations. It is built if need be."""
    if settings.triton:
        from singable.models.triton import TritonGenerator

        return TritonGenerator(settings.triton, cache.generator_name(model, adapter))
    return EmbeddedGenerator(cache.built_generator(model, adapter), settings.threads)
