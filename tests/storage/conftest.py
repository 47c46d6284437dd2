import pytest

from benchmarks.common.cache import CachedModels
from singable.engine import runtime as runtime_module
from singable.models.backend import open_models
from singable.models.cache import ModelCache
from singable.settings import Settings


@pytest.fixture(scope="session")
def loaded_models():
    return {}


@pytest.fixture
def quick_open(monkeypatch, loaded_models, tmp_path):
    """Makes `Engine.open` quick: it still chooses its own models, but each is loaded only once.

    The cache folder is a new one, since it holds the index of a PostgreSQL catalogue.
    """
    built = Settings().cache

    def open_once(settings, cache):
        key = cache.profile.backbone, cache.profile.prefix, cache.profile.parts
        if key not in loaded_models:
            models = open_models(settings, ModelCache(built, cache.profile))
            loaded_models[key] = CachedModels(models)
        return loaded_models[key]

    monkeypatch.setattr(runtime_module, "open_models", open_once)
    monkeypatch.setenv("SINGABLE_CACHE", str(tmp_path / "cache"))
