"""`singable models`: download and build all that a profile needs, ahead of its first use."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.filesize import decimal

from singable.cli.options import CatalogueOption, Json, ProfileOption, not_blank
from singable.cli.output import print_json, print_table
from singable.engine import Engine
from singable.errors import ModelUnavailableError
from singable.models.cache import Build, ModelCache
from singable.models.repository import Recipe
from singable.models.segmenter.heads import head_for
from singable.terminal import notice, progress

if TYPE_CHECKING:
    from singable.annotation.instruction import Setup


def models(
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Also copy them here, to be used as SINGABLE_CACHE on a machine with no network.",
            callback=not_blank,
        ),
    ] = None,
    generator: Annotated[
        bool, typer.Option("--generator", help="Add SINGABLE_ANNOTATOR's instruction model.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would be downloaded.")
    ] = False,
    profile: ProfileOption = None,
    catalogue: CatalogueOption = None,
    as_json: Json = False,
) -> None:
    """Download and build the models of the catalogue's profile, so that no later run needs to."""
    from singable.annotation.loading import instruction_setup  # SciPy would slow every command.

    with Engine.open(catalogue, progress=progress, profile=profile) as engine:
        cache = ModelCache(engine.settings.cache, engine.profile)
        setup = instruction_setup(engine.settings.annotator) if generator else None

    downloads = _download_sizes(list(_builds(cache, setup)))
    for model, size in downloads.items():
        amount = "the hub does not say how much" if size is None else decimal(size)
        notice(f"To download for {model}: {amount}")

    rows = []
    for build in _builds(cache, setup):
        status = "cached" if build.locate().is_dir() else "missing" if dry_run else "built"
        folder = None if status == "missing" else cache.built(build)
        if folder and output and not dry_run and folder.parent == cache.root:
            with progress.task(f"Copying the {build.name}"):
                folder = cache.copy_to(output, folder)
        rows.append(
            {
                "name": build.name,
                "model": cache.registry.source(build.model),
                "status": status,
                "download_bytes": 0 if status == "cached" else downloads.pop(build.model, 0),
                "bytes": folder and _size(folder),
                "folder": folder and str(folder.absolute()),
            }
        )
        if as_json:
            print_json(rows[-1])
    if not as_json:
        _print_summary(rows, output if output and not dry_run else cache.root)


def _builds(cache: ModelCache, generator: "Setup | None") -> Iterator[Build]:
    """All that the profile needs. The encoder comes first, since it decides the segmenter."""
    profile = cache.profile
    yield (encoder := cache.line_encoder_build())
    content = cache.registry.content(profile.backbone)
    weights = content and content.weights
    if not weights and encoder.locate().is_dir():
        weights = Recipe.load(encoder.locate()).backbone
    if weights and (head := head_for(profile, weights)):
        yield cache.segmenter_build(head)
    yield cache.whisper_build()
    if profile.second_whisper:
        yield cache.whisper_build(profile.second_whisper)
    if profile.separation:
        yield cache.separation_build(profile.separation)
    if generator:
        yield cache.generator_build(generator.model, generator.adapter)


def _download_sizes(builds: list[Build]) -> dict[str, int | None]:
    """The bytes to fetch for each hub model that a missing build needs. None means not known."""
    sizes: dict[str, int | None] = {}
    for build in builds:
        if not (build.locate().is_dir() or Path(build.model).is_dir() or build.model in sizes):
            sizes[build.model] = None
            with suppress(ModelUnavailableError):  # The build itself reports the cause.
                sizes[build.model] = build.download_size()
    return sizes


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def _print_summary(rows: list[dict[str, Any]], folder: Path) -> None:
    def cells(row: dict[str, Any]) -> tuple[str, ...]:
        model = re.sub(r"(@\w{7})\w{33}$", r"\1", row["model"])  # A commit's usual short form.
        return row["name"], row["status"], row["bytes"] and decimal(row["bytes"]), model

    print_table(("name", "status", "size", "model"), map(cells, rows))
    notice(f"{decimal(sum(row['bytes'] or 0 for row in rows))} in {folder}")
