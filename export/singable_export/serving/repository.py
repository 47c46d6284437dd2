"""Assemble a repository for Triton from the graphs that the embedded back end runs."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from google.protobuf import text_format

from singable.annotation.instruction import Setup
from singable.errors import InvalidInputError
from singable.models import generation, tokens
from singable.models.cache import ModelCache
from singable.models.repository import (
    GENERATOR,
    LINE_ENCODER,
    LINE_SEGMENTER,
    RECIPE,
    TOKENIZER,
    Recipe,
)
from singable.models.segmenter.heads import head_for, recipe_of
from singable.models.triton.layout import GENERATOR_MODEL, TOKENIZER_MODEL, Served
from singable.models.tunes import TUNE_GRAPHS, graph_of
from singable.progress import Progress
from singable_export.serving.configs import TEMPLATES, configs_for, template
from singable_export.serving.targets import BATCHING, Target

MODELS = [entry.name for entry in TEMPLATES.iterdir() if (entry / "config.pbtxt").is_file()]


def build_triton_repository(
    cache: ModelCache,
    target: Target,
    output: Path,
    progress: Progress,
    generator: Setup | None = None,
) -> Served:
    """Write Singable's models into the Triton repository `output`, and return what it serves.

    An earlier build there stays until this one is whole, and other people's models are kept.
    """
    taken = [name for name in MODELS if (output / name).exists()]
    if taken and not (output / RECIPE).is_file():
        raise InvalidInputError(f"{output / taken[0]} is not Singable's: choose another --output")
    if target is Target.TENSORRT:
        from singable_export.serving import engines

        engines.require_tensorrt()

    encoder = cache.built_repository()
    recipe = Recipe.load(encoder)
    graphs = {LINE_ENCODER: encoder}
    if head := head_for(cache.profile, recipe.backbone):
        graphs[LINE_SEGMENTER] = cache.built_segmenter(head)
    served = Served(recipe, recipe_of(head) if head else None, BATCHING[target].lines_per_request)

    output.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=output) as folder:
        partial = Path(folder)
        _write_models(served, target, encoder / TOKENIZER, partial)
        for graph, source in graphs.items():
            if target is Target.TENSORRT:
                with progress.task(f"Building the TensorRT engine of {graph.parts[0]}"):
                    engines.build_engine(source / graph, encoder, partial / graph.parent)
            else:
                shutil.copytree(source / graph.parent, partial / graph.parent, dirs_exist_ok=True)
        for name in TUNE_GRAPHS:
            shutil.copyfile(graph_of(name), partial / name / "1/model.onnx")
        if generator:
            write_generator(cache, generator, partial)
        recipe.save(output)
        for name in MODELS:
            if (output / name).exists():
                shutil.rmtree(output / name)
            if (partial / name).exists():
                (partial / name).rename(output / name)
    return served


def write_generator(cache: ModelCache, setup: Setup, repository: Path) -> None:
    """Add the generator to a repository. It runs on the CPU, whatever the target."""
    folder = repository / GENERATOR
    shutil.copytree(cache.built_generator(setup.model, setup.adapter) / GENERATOR, folder)
    (folder / "model.py").write_bytes((TEMPLATES / GENERATOR_MODEL / "1/model.py").read_bytes())
    shutil.copyfile(generation.__file__, folder / "generation.py")
    config = template(GENERATOR_MODEL)
    name = cache.generator_name(setup.model, setup.adapter)
    config.parameters["recipe_name"].string_value = name
    _write_config(config, repository)


def _write_config(config: Any, repository: Path) -> None:
    text = text_format.MessageToString(config, use_short_repeated_primitives=True)
    (repository / config.name / "config.pbtxt").write_text(text, encoding="utf-8")


def _write_models(served: Served, target: Target, vocabulary: Path, repository: Path) -> None:
    """Write each model's configuration and the tokenizer: everything but the graphs."""
    for name, config in configs_for(served, target).items():
        (repository / name / "1").mkdir(parents=True)
        _write_config(config, repository)
    for ensemble in served.ensembles:
        # Triton wants a folder for the version, and an object store keeps no empty ones.
        (repository / ensemble / "1" / ".keep").touch()
    tokenizer = repository / TOKENIZER_MODEL / "1"
    (tokenizer / "model.py").write_bytes((TEMPLATES / TOKENIZER_MODEL / "1/model.py").read_bytes())
    shutil.copyfile(tokens.__file__, tokenizer / "tokens.py")
    shutil.copyfile(vocabulary, tokenizer / vocabulary.name)
