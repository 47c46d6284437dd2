"""Find a pretrained model's files: in a folder of the user's, or on the Hugging Face hub."""

from pathlib import Path

from singable.models.registry import Registry
from singable.settings import load_settings


def registry() -> Registry:
    """The models that `SINGABLE_CACHE` knows, so that a name means what it does in a search."""
    return Registry(load_settings().cache)


def fetch(model: str) -> Path:
    """The folder of a model's files. `model` is a folder, a hub name or `name@commit`."""
    return registry().fetch(model)
