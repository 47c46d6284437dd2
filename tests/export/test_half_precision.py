"""The graphs that TensorRT is given."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto

from singable import SingableError
from singable.models.repository import LINE_ENCODER, LINE_SEGMENTER
from singable.models.segmenter.heads import head_for
from singable_export.serving.half_precision import with_half_backbone
from singable_export.serving.parity import check_parity

pytestmark = pytest.mark.slow

# Each is marked as supported in docs/operators.md of onnx-tensorrt, for TensorRT 10.15.
TENSORRT_OPERATORS = """
    Abs Add And Cast Clip Concat CumSum Div Equal Exp Expand Gather GatherElements GatherND
    Gelu Gemm GreaterOrEqual LayerNormalization Log MatMul Max Mul Not Pad Pow Range ReduceL2
    ReduceMean ReduceSum Reshape Shape Sigmoid Slice Softmax Split Squeeze Sub Tanh Transpose
    Unsqueeze Where
"""
TENSORRT_OPSETS = range(9, 25)
TENSORRT_TYPES = {TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.INT64, TensorProto.BOOL}


@pytest.fixture(scope="module", params=[LINE_ENCODER, LINE_SEGMENTER], ids=lambda p: p.parts[0])
def source(request, runtime):
    if request.param == LINE_ENCODER:
        return runtime.cache.built_repository() / LINE_ENCODER
    head = head_for(runtime.profile, runtime.models.recipe.backbone)
    return runtime.cache.built_segmenter(head) / LINE_SEGMENTER


@pytest.fixture(scope="module")
def half(source):
    return with_half_backbone(source)


def test_it_uses_only_what_tensorrt_documents(half):
    [opset] = half.opset_import
    assert (opset.domain, opset.version in TENSORRT_OPSETS) == ("", True)
    assert {node.op_type for node in half.graph.node} <= set(TENSORRT_OPERATORS.split())
    assert {weight.data_type for weight in half.graph.initializer} <= TENSORRT_TYPES
    constants = {weight.name for weight in half.graph.initializer}
    for node in half.graph.node:
        if node.op_type.startswith("Reduce") or node.op_type in ("Squeeze", "Unsqueeze", "CumSum"):
            assert set(node.input[1:]) <= constants


def test_the_backbone_is_fp16_and_the_interface_is_unchanged(half, source):
    original = onnx.load(source, load_external_data=False).graph
    assert (half.graph.input, half.graph.output) == (original.input, original.output)
    sizes = [(w.data_type, np.prod(w.dims)) for w in half.graph.initializer if len(w.dims) > 1]
    assert max(size for kind, size in sizes if kind != TensorProto.FLOAT16) < 200_000


def test_it_passes_the_parity_check_that_a_wrong_build_fails(half, source, runtime):
    session = onnxruntime.InferenceSession(half.SerializeToString())  # It checks every type.
    encoder = runtime.cache.built_repository()
    assert check_parity(source, encoder, lambda inputs: session.run(None, inputs)[0]) > 0

    def ignoring_the_mask(inputs):
        unmasked = np.ones_like(inputs["attention_mask"])
        return session.run(None, inputs | {"attention_mask": unmasked})[0]

    with pytest.raises(SingableError, match="strays"):
        check_parity(source, encoder, ignoring_the_mask)
