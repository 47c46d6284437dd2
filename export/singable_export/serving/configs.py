"""Triton's configuration: the committed templates, completed for one profile and one target."""

from importlib.resources import files
from typing import Any

from google.protobuf import text_format

from singable.errors import ModelUnavailableError
from singable.models.segmenter.cues import CUES
from singable.models.segmenter.inference import STRETCH_WORDS
from singable.models.triton.layout import TOKENIZER_MODEL, Served
from singable.models.tunes import TUNE_ENCODER, TUNE_GRAPHS, tune_model_name
from singable_export.serving.targets import BATCHING, TUNED_FOR, Target

TEMPLATES = files("singable_export.model_repository")


def configs_for(served: Served, target: Target) -> dict[str, Any]:
    """Triton's `ModelConfig` for each ensemble, each model that one uses, and the tune model."""
    configs = {name: template(name) for name in served.ensembles}
    for ensemble in served.ensembles:
        for step in configs[ensemble].ensemble_scheduling.step:
            configs[step.model_name] = template(step.model_name)

    widths = {"vectors": served.recipe.dimensions, "cues": len(CUES)}
    if served.segmenter:
        widths["audio"] = served.segmenter.audio_width
    for config in configs.values():
        _set_widths(config, widths)
        if config.backend == "onnxruntime":
            _place(config, target)

    for name in TUNE_GRAPHS:  # Too small to be worth a TensorRT engine.
        _place(
            configs.setdefault(name, template(name)),
            Target.CPU if target is Target.CPU else Target.CUDA,
        )
    configs[TUNE_ENCODER].parameters["tune_model"].string_value = tune_model_name()

    limits = {"token_step": BATCHING[target].token_step, "most_words": STRETCH_WORDS}
    for name, value in (served.parameters() | limits).items():
        configs[TOKENIZER_MODEL].parameters[name].string_value = str(value)
    return configs


def template(model: str) -> Any:
    """The committed `config.pbtxt` of a model, parsed."""
    try:
        from tritonclient.grpc.model_config_pb2 import ModelConfig
    except ImportError as error:
        raise ModelUnavailableError(
            "building for Triton needs tritonclient: install Singable with its `triton` extra"
        ) from error
    text = (TEMPLATES / model / "config.pbtxt").read_text(encoding="utf-8")
    return text_format.Parse(text, ModelConfig())


def _set_widths(config: Any, widths: dict[str, int]) -> None:
    """Fill in the tensors' widths. Native backends refuse -1 where the graph has a fixed size."""
    tensors = [(tensor.name, tensor) for tensor in (*config.input, *config.output)]
    tensors += [entry for warmup in config.model_warmup for entry in warmup.inputs.items()]
    for name, tensor in tensors:
        if name in widths:
            tensor.dims[-1] = widths[name]


def _place(config: Any, target: Target) -> None:
    """Give the model one instance on the CPU, which uses every core, or one on each GPU."""
    group = config.instance_group.add(count=1)
    group.kind = group.KIND_CPU if target is Target.CPU else group.KIND_GPU
    if target is Target.TENSORRT:
        config.backend = "tensorrt"
        group.profile.extend(str(number) for number in range(len(TUNED_FOR[config.name])))
