"""The options that several commands of `singable-export` take."""

from pathlib import Path
from typing import Annotated

import typer

from singable.errors import ModelUnavailableError
from singable.models.profiles import Profile, resolve_profile
from singable.settings import load_settings

MODEL_HELP = "A folder, a hub name or NAME@COMMIT"

Output = Annotated[Path, typer.Option(help="The folder to write.")]
ProfileName = Annotated[
    str, typer.Option("--profile", help="default, minilm-labse, minilm or large.")
]
Backbone = Annotated[str | None, typer.Option(help=f"{MODEL_HELP}, instead of the profile's.")]


def profile_from_options(name: str, backbone: str | None, parts: Path | None = None) -> Profile:
    """The profile that a command's options name, whatever models the environment names."""
    options = {"profile": name, "backbone": backbone, "trained_parts": parts}
    return resolve_profile(load_settings().model_copy(update=options))


def check_device(device: str) -> None:
    """Refuse a `--device` that is a GPU, if torch has none."""
    import torch

    if device.startswith("cuda") and not torch.cuda.is_available():
        raise ModelUnavailableError("--device cuda, but torch finds no GPU")
