"""Set fp16 in a graph itself, since a strongly typed engine computes exactly what the graph says.

Only the backbone is converted. It is nearly all the work, and the heads after it take logarithms
and norms that fp16 would spoil. Inputs and outputs keep their types.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

BACKBONE_INPUTS = {"input_ids", "attention_mask"}
# Masks add the lowest fp32, which fp16 would make -inf. This is as good, and leaves room to add.
LARGEST_CONSTANT = 30_000
# TensorRT cannot gather from the int8 word table. Its values are exact in fp16.
CONVERTED_TYPES = (TensorProto.FLOAT, TensorProto.INT8)


def with_half_backbone(path: Path) -> ModelProto:
    """The graph at `path`, with its backbone converted to fp16."""
    source = onnx.load(path)
    graph = source.graph
    backbone = _backbone_values(graph)
    floats = {v.name for v in graph.value_info if v.type.tensor_type.elem_type == TensorProto.FLOAT}
    weights = {w.name: w for w in graph.initializer if w.data_type in CONVERTED_TYPES}
    halves: dict[str, TensorProto] = {}
    widened: set[str] = set()
    nodes = []
    for node in graph.node:
        inside = node.output[0] in backbone
        if inside:
            _halve_attributes(node)
        for place, name in enumerate(node.input):
            if inside and name in weights:
                node.input[place] = f"{name}_fp16"
                if name not in halves:
                    halves[name] = _halved(weights[name], f"{name}_fp16")
            elif not inside and name in backbone and name in floats and name not in weights:
                node.input[place] = wide = f"{name}_fp32"
                if name not in widened:
                    widened.add(name)
                    nodes.append(helper.make_node("Cast", [name], [wide], to=TensorProto.FLOAT))
        nodes.append(node)

    used = {name for node in nodes for name in node.input}
    kept = [weight for weight in graph.initializer if weight.name in used]
    converted = helper.make_graph(
        nodes, graph.name, graph.input, graph.output, [*kept, *halves.values()]
    )
    return helper.make_model(
        converted, opset_imports=source.opset_import, ir_version=source.ir_version
    )


def _backbone_values(graph: GraphProto) -> set[str]:
    """The backbone's values: all that lead to a layer norm that depends on the tokens alone."""
    beyond = {tensor.name for tensor in graph.input} - BACKBONE_INPUTS
    for node in graph.node:
        # Every input has the batch's size, so export may read it from any of them.
        if node.op_type != "Shape" and beyond.intersection(node.input):
            beyond.update(node.output)
    backbone: set[str] = set()
    for node in reversed(graph.node):
        ends_layer = node.op_type == "LayerNormalization" and node.output[0] not in beyond
        if ends_layer or backbone.intersection(node.output):
            backbone.update(node.output, () if node.op_type == "Shape" else node.input)
    return backbone


def _halve_attributes(node: NodeProto) -> None:
    for attribute in node.attribute:
        if node.op_type == "Cast" and attribute.name == "to" and attribute.i == TensorProto.FLOAT:
            attribute.i = TensorProto.FLOAT16
        elif attribute.t.data_type == TensorProto.FLOAT:
            attribute.t.CopyFrom(_halved(attribute.t, attribute.t.name))


def _halved(tensor: TensorProto, name: str) -> TensorProto:
    values = numpy_helper.to_array(tensor)
    if tensor.data_type == TensorProto.FLOAT:
        values = values.clip(-LARGEST_CONSTANT, LARGEST_CONSTANT)
    return numpy_helper.from_array(np.asarray(values, dtype=np.float16), name)
