"""`singable-export`: build models, and train the parts that Singable adds to them.

Each command imports torch only once its inputs are known to be good.
"""

import shutil
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from singable.annotation.loading import instruction_setup
from singable.engine import Engine
from singable.errors import InvalidInputError, SingableError
from singable.files import atomic_write
from singable.models.cache import ModelCache
from singable.models.hub import DEMUCS_FILES, demucs_repository, download
from singable.models.profiles import PROFILES, SCORING_PART, STATISTICS_PART, WORDS_PART
from singable.models.triton.layout import GENERATOR_MODEL
from singable.sources.pairs import read_pairs
from singable.terminal import notice, prepare_terminal, progress
from singable_export.annotation import cli as annotator_commands
from singable_export.hub import fetch
from singable_export.parameters import (
    MODEL_HELP,
    Backbone,
    Output,
    ProfileName,
    profile_from_options,
)
from singable_export.quiet import quieten_libraries
from singable_export.segmenter import cli as segmenter_commands
from singable_export.serving import cli as serving_commands
from singable_export.serving.targets import Target

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(segmenter_commands.app)
app.add_typer(serving_commands.app)
app.add_typer(annotator_commands.app)

Parts = Annotated[Path | None, typer.Option(help="A folder of trained parts.")]
ERRORS_TO_STDOUT = "--errors-to-stdout"


@app.callback()
def options(
    errors_to_stdout: Annotated[bool, typer.Option(ERRORS_TO_STDOUT, hidden=True)] = False,
) -> None:
    """Build Singable's models, and train its own parts of them."""


@app.command()
def repository(
    output: Output,
    profile_name: ProfileName = "default",
    backbone: Backbone = None,
    trained_parts: Parts = None,
    prefix: Annotated[str | None, typer.Option(hidden=True)] = None,
) -> None:
    """Export the line encoder to ONNX in a model repository, and check it against torch."""
    profile = profile_from_options(profile_name, backbone, trained_parts)
    if prefix is not None:  # A catalogue's record may hold one that the name does not imply.
        profile = replace(profile, prefix=prefix)
    folder = fetch(profile.backbone)
    notice(f"Building the line encoder from {profile.backbone}; this takes about a minute, once")
    with progress.task("Exporting to ONNX"):
        from singable_export.repository import build_repository

        quieten_libraries()
        parity = build_repository(profile, folder, output)
    notice(f"The line encoder agrees with torch (cosine {parity:.5f})")


@app.command()
def triton(
    output: Output,
    target: Annotated[
        Target, typer.Option(help="ONNX Runtime on a CPU or on GPUs, or TensorRT engines.")
    ] = Target.CPU,
    profile_name: Annotated[
        str | None,
        typer.Option(
            "--profile",
            help="default, minilm-labse, minilm or large.",
            show_default="the catalogue's",
        ),
    ] = None,
    backbone: Backbone = None,
    trained_parts: Parts = None,
    generator: Annotated[
        bool, typer.Option("--generator", help="Add SINGABLE_ANNOTATOR's instruction model.")
    ] = False,
) -> None:
    """Build a repository for Triton from the models in the cache, building those if need be."""
    from singable_export.serving.repository import build_triton_repository

    # It reads the settings and the catalogue's profile, so that it agrees with the gateway.
    with _engine(profile_name, backbone, trained_parts) as engine:
        settings, profile = engine.settings, engine.profile
    setup = instruction_setup(settings.annotator) if generator else None
    if generator and not setup:
        if name := settings.annotator:
            raise InvalidInputError(f"{name} has no generator: it runs in the gateway")
        notice("No generator is needed: the default annotator runs in the gateway")
    cache = ModelCache(settings.cache, profile)
    served = build_triton_repository(cache, target, output, progress, setup)
    names = [*served.ensembles, GENERATOR_MODEL] if setup else served.ensembles
    notice(f"Wrote {' and '.join(names)} to {output} (recipe {served.recipe.name})")


@app.command()
def whisper(
    output: Output,
    model: Annotated[str, typer.Option(help=f"{MODEL_HELP}.")] = PROFILES["default"].whisper,
    device: Annotated[Literal["cpu", "cuda"], typer.Option(help="What it will run on.")] = "cpu",
) -> None:
    """Build Whisper: ONNX graphs for a CPU, or a CTranslate2 model for a GPU."""
    folder = fetch(model)
    notice(f"Building the speech model from {model}, once")
    with progress.task("Converting Whisper"):
        from singable_export.whisper.build import build_whisper

        quieten_libraries()
        build_whisper(folder, output, device)


@app.command(hidden=True)
def separation(output: Output, model: Annotated[str, typer.Option()]) -> None:
    """Download a separation model into a folder."""
    shutil.copytree(download(demucs_repository(model), DEMUCS_FILES), output)


@app.command("download", hidden=True)
def download_model(model: str) -> None:
    """Download a model, so that the cache knows its commit and content."""
    fetch(model)


@app.command()
def train(
    pairs: Annotated[Path, typer.Argument(help="JSONL: line_a, lang_a, line_b, lang_b.")],
    output: Output,
    profile_name: ProfileName = "default",
    backbone: Backbone = None,
    rank: Annotated[int, typer.Option(min=0, help="Of LoRA; 0 freezes the backbone.")] = 32,
    epochs: Annotated[int, typer.Option(min=1)] = 2,
    batch_size: Annotated[
        int, typer.Option(min=2, help="Lines, each with its translations.")
    ] = 128,
    learning_rate: Annotated[float, typer.Option(min=0)] = 1e-3,
    seed: int = 0,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
) -> None:
    """Train the line encoder on aligned lines. Run it again to resume."""
    profile = profile_from_options(profile_name, backbone)
    lines = read_pairs(pairs)
    from singable_export.training import TrainingOptions, train_encoder

    quieten_libraries()
    settings = TrainingOptions(rank, epochs, batch_size, learning_rate, seed)
    notice(f"Wrote {train_encoder(lines, profile, output, settings, device, progress)}")


@app.command()
def train_words(
    pairs: Annotated[list[Path], typer.Argument(help="JSONL: line_a, lang_a, line_b, lang_b.")],
    output: Output,
    profile_name: ProfileName = "default",
    backbone: Backbone = None,
) -> None:
    """Distil a word table from LaBSE, for the encoder in --output or for the untrained one."""
    lines = [pair for path in pairs for pair in read_pairs(path)]
    from singable_export.word_table import train_word_table

    output.mkdir(parents=True, exist_ok=True)
    with _engine(profile_name, backbone, output) as engine:
        train_word_table(lines, engine.models, output / WORDS_PART, progress)
    notice(f"Wrote {output / WORDS_PART}")


@app.command()
def statistics(
    songs: Annotated[list[str], typer.Argument(help="Manifests or folders of lyrics.")],
    output: Output,
    profile_name: ProfileName = "default",
    backbone: Backbone = None,
) -> None:
    """Fit whitening and references for the encoder in --output, or for the untrained one."""
    from singable_export.fitting import statistics_of

    output.mkdir(parents=True, exist_ok=True)
    with _engine(profile_name, backbone, output) as engine:
        fitted = statistics_of(engine, songs)
    with atomic_write(output / STATISTICS_PART) as file:
        file.write(fitted.content)
    notice(f"Wrote {output / STATISTICS_PART}")


@app.command()
def scoring(
    sets: Annotated[list[str], typer.Argument(metavar="CATALOGUE QUERIES...", help="In pairs.")],
    output: Output,
    profile_name: ProfileName = "default",
    backbone: Backbone = None,
) -> None:
    """Fit the score and its calibration to labelled queries, for the parts in --output.

    Each catalogue is first reindexed with those parts.
    """
    from singable_export.fitting import fit_scoring

    if len(sets) % 2:
        raise typer.BadParameter("give a catalogue's folder, then its queries, for each set")
    with ExitStack() as stack:
        labelled = []
        for catalogue, queries in zip(sets[::2], sets[1::2], strict=True):
            engine = stack.enter_context(_engine(profile_name, backbone, output, catalogue))
            engine.reindex()
            labelled.append((engine, [queries]))
        fit_scoring(labelled).save(output / SCORING_PART)
    notice(f"Wrote {output / SCORING_PART}")


def _engine(
    profile: str | None, backbone: str | None, parts: Path | None, catalogue: str | None = None
) -> Engine:
    return Engine.open(
        catalogue, progress=progress, profile=profile, backbone=backbone, trained_parts=parts
    )


def main() -> None:
    prepare_terminal()
    try:
        app(prog_name="singable-export")
    except (SingableError, OSError) as error:
        if ERRORS_TO_STDOUT in sys.argv:  # `singable` reports it as its own.
            print(" ".join(str(error).split()))
        else:
            notice(f"error: {error}")
        sys.exit(1)
