"""The segmenter's commands of `singable-export`."""

from pathlib import Path
from typing import Annotated

import typer

from singable.engine.runtime import Runtime
from singable.models.segmenter.heads import recipe_of
from singable.settings import load_settings
from singable.terminal import notice, progress
from singable_export.hub import fetch
from singable_export.parameters import MODEL_HELP, Backbone, Output, ProfileName
from singable_export.quiet import quieten_libraries

app = typer.Typer()

STEPS = 2000


@app.command()
def segmenter(
    head: Annotated[Path, typer.Argument(help="A trained segmenter.safetensors.")],
    output: Output,
    backbone: Annotated[
        str | None, typer.Option(help=f"{MODEL_HELP}, instead of the head's.")
    ] = None,
) -> None:
    """Export the line segmenter to ONNX in a model repository, and check it against torch."""
    folder = fetch(backbone or recipe_of(head).backbone)
    notice("Building the line segmenter; this takes about half a minute, once")
    with progress.task("Exporting to ONNX"):
        from singable_export.segmenter.export import build_segmenter

        quieten_libraries()
        difference = build_segmenter(head, folder, output)
    notice(f"The line segmenter agrees with torch (within {difference:.4f})")


@app.command()
def train_segmenter(
    songs: Annotated[
        list[str], typer.Argument(help="Manifests or folders of lyrics, with any times and audio.")
    ],
    output: Output,
    profile: ProfileName = "default",
    backbone: Backbone = None,
    whisper: Annotated[
        str | None, typer.Option(help=f"{MODEL_HELP}, instead of the profile's.")
    ] = None,
    steps: Annotated[int, typer.Option(min=10)] = STEPS,
    seed: int = 0,
) -> None:
    """Train the line segmenter. What Whisper hears is kept in --output, for the next run."""
    from singable_export.segmenter.labels import read_songs

    runtime = Runtime(load_settings(profile=profile, backbone=backbone, whisper=whisper), progress)
    known = read_songs(songs)
    from singable_export.segmenter.pipeline import train_head

    quieten_libraries()
    notice(f"Wrote {train_head(known, runtime, output, steps, seed)}")
