"""All the models of one deployment, in a folder that is never changed once it is there.

triton/    the model repository
cache/     what a gateway needs in its SINGABLE_CACHE to run with no network
last-used  touched by each run that asks for this bundle
"""

import shutil
from pathlib import Path

from filelock import FileLock

from singable.annotation.loading import instruction_setup
from singable.engine.runtime import Runtime
from singable.errors import InvalidInputError
from singable.models.repository import Recipe
from singable_export.serving.repository import build_triton_repository
from singable_export.serving.targets import Target

LAST_USED = "last-used"
PARTIAL = ".partial"  # A bundle on its way in or out, so that half of one never has its name.


def publish_bundle(
    runtime: Runtime, target: Target, output: Path, *, keep: int | None, allow_new_recipe: bool
) -> bool:
    """Whether it had to be built. Of the bundles in its parent, the `keep` used last remain."""
    shelf = output.parent
    shelf.mkdir(parents=True, exist_ok=True)
    with FileLock(shelf / ".lock"):
        shutil.rmtree(shelf / PARTIAL, ignore_errors=True)
        if missing := not (output / LAST_USED).is_file():
            if output.exists():
                raise InvalidInputError(f"{output} is not a bundle: choose another --output")
            if not allow_new_recipe and (earlier := _last_used_first(shelf)):
                _check_same_recipe(Recipe.load(runtime.cache.built_repository()), earlier[0])
            _build(runtime, target, output)
        (output / LAST_USED).touch()
        others = [bundle for bundle in _last_used_first(shelf) if bundle != output]
        for bundle in others[keep - 1 :] if keep else ():
            shutil.rmtree(bundle.rename(shelf / PARTIAL))
    return missing


def _last_used_first(shelf: Path) -> list[Path]:
    marks = sorted(shelf.glob(f"*/{LAST_USED}"), key=lambda mark: -mark.stat().st_mtime_ns)
    return [mark.parent for mark in marks]


def _check_same_recipe(recipe: Recipe, in_service: Path) -> None:
    if recipe != (served := Recipe.load(in_service / "triton")):
        raise InvalidInputError(
            f"these models have the recipe {recipe.name}, and {in_service} has {served.name}, so "
            "a catalogue that it serves must be reindexed first: deploy them apart, or say "
            "--allow-new-recipe"
        )


def _build(runtime: Runtime, target: Target, output: Path) -> None:
    annotator = runtime.settings.annotator
    generator = instruction_setup(annotator) if annotator else None
    partial = output.with_name(PARTIAL)
    try:
        build_triton_repository(
            runtime.cache, target, partial / "triton", runtime.progress, generator
        )
        whisper = runtime.cache.built_whisper()
        shutil.copytree(whisper, partial / "cache" / whisper.name)
        (partial / LAST_USED).touch()
        partial.rename(output)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
