"""Build strongly typed TensorRT engines, with the API of TensorRT 10 and 11."""

import logging
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import onnx
from numpy.typing import NDArray

from singable.errors import ModelUnavailableError
from singable.models.triton.layout import Tensors
from singable_export.serving.half_precision import with_half_backbone
from singable_export.serving.parity import check_parity
from singable_export.serving.targets import LARGEST, TUNED_FOR, Sizes

log = logging.getLogger(__name__)

Shape = tuple[int, ...]
Profile = dict[str, tuple[Shape, Shape, Shape]]  # Each input's least, best and largest shape.


def require_tensorrt() -> None:
    """Raise `ModelUnavailableError` unless TensorRT and a GPU are there."""
    try:
        import tensorrt  # noqa: F401
    except ImportError as error:
        raise ModelUnavailableError(
            "--target tensorrt needs the `tensorrt` package, in the version that Triton has"
        ) from error
    import torch

    if not torch.cuda.is_available():
        raise ModelUnavailableError(
            "--target tensorrt needs a GPU of the kind that will serve, and a torch that sees it"
        )


def build_engine(graph: Path, encoder: Path, folder: Path) -> None:
    """Write `model.plan` into `folder`, if each of its profiles agrees with the fp32 graph."""
    import tensorrt

    model = graph.parts[-3]
    logger = tensorrt.Logger(tensorrt.Logger.WARNING)
    half = with_half_backbone(graph)
    profiles = optimization_profiles(model, half.graph)
    with TemporaryDirectory(dir=folder) as scratch:
        source = Path(scratch, "model.onnx")
        onnx.save(half, source, save_as_external_data=True, location="model.onnx.data")
        plan = _compile(source, profiles, logger, model)

    runtime = tensorrt.Runtime(logger)
    engine = _succeeded(runtime.deserialize_cuda_engine(plan), f"load the engine of {model}")
    for number in range(len(profiles)):
        distance = check_parity(graph, encoder, partial(_run, engine, number))
        log.info("Profile %d of %s is within %.4f of the ONNX graph", number, model, distance)
    (folder / "model.plan").write_bytes(plan)


def optimization_profiles(model: str, graph: onnx.GraphProto) -> list[Profile]:
    def shape(tensor: onnx.ValueInfoProto, sizes: Sizes) -> Shape:
        return tuple(d.dim_value or sizes[d.dim_param] for d in tensor.type.tensor_type.shape.dim)

    largest = LARGEST[model]
    least = dict.fromkeys(largest, 1)
    return [
        {t.name: (shape(t, least), shape(t, best), shape(t, largest)) for t in graph.input}
        for best in TUNED_FOR[model]
    ]


def _compile(source: Path, profiles: list[Profile], logger: Any, model: str) -> bytes:
    import tensorrt

    builder = tensorrt.Builder(logger)
    # TensorRT 11 is always strongly typed, and ignores the flag.
    strongly_typed = 1 << int(tensorrt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    network = builder.create_network(strongly_typed)
    parser = tensorrt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(source)):
        causes = "; ".join(str(parser.get_error(number)) for number in range(parser.num_errors))
        raise ModelUnavailableError(f"TensorRT cannot read the graph of {model}: {causes}")
    config = builder.create_builder_config()
    for shapes in profiles:
        profile = builder.create_optimization_profile()
        for name, (least, best, largest) in shapes.items():
            profile.set_shape(name, least, best, largest)
        config.add_optimization_profile(profile)
    plan = builder.build_serialized_network(network, config)
    return bytes(_succeeded(plan, f"build the engine of {model}"))


def _run(engine: Any, profile: int, inputs: Tensors) -> NDArray[Any]:
    """Run an engine with one of its profiles. torch is used only to hold the GPU's memory."""
    import torch

    stream = torch.cuda.Stream()
    context = _succeeded(engine.create_execution_context(), "make room to run the engine")
    _succeeded(
        context.set_optimization_profile_async(profile, stream.cuda_stream), "choose a profile"
    )
    with torch.cuda.stream(stream):
        buffers = {
            name: torch.tensor(values).contiguous().cuda() for name, values in inputs.items()
        }
        for name, buffer in buffers.items():
            _succeeded(context.set_input_shape(name, tuple(buffer.shape)), f"take {name}")
        [output] = set(map(engine.get_tensor_name, range(engine.num_io_tensors))) - set(inputs)
        shape = tuple(context.get_tensor_shape(output))
        buffers[output] = torch.empty(shape, dtype=torch.float32, device="cuda")
        for name, buffer in buffers.items():
            context.set_tensor_address(name, buffer.data_ptr())
        _succeeded(context.execute_async_v3(stream.cuda_stream), "run the engine")
    stream.synchronize()
    return buffers[output].cpu().numpy()


def _succeeded(result: Any, action: str) -> Any:
    """Return `result` or raise. TensorRT fails by logging the cause and returning None or False."""
    if result is None or result is False:
        raise ModelUnavailableError(f"TensorRT could not {action}; its own message is above")
    return result
