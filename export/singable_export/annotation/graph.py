"""Write an instruction model as one ONNX graph, with int8 weights and a cache of keys and values.

It is put together from ONNX Runtime's fused operators, which a traced export would not use.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper
from torch import Tensor, nn

from singable.errors import ModelUnavailableError
from singable.models.generation import GRAPH, MOST_POSITIONS, TOKENIZER, GraphGenerator
from singable.models.repository import GENERATOR
from singable_export.annotation.chat_model import ChatModel

BLOCK = 32  # Weights that share a scale.
ZERO = 128
INT8_ARITHMETIC = 4
FUSED = "com.microsoft"
WEIGHTS = f"{GRAPH}.data"
LEAST_PARITY = 0.99  # Correlation of the logits.
PARITY_TURNS = ["Explain: Paper boats are sailing down the morning rain", "It means that"]


def build_generator(folder: Path, adapter: Path | None, output: Path) -> float:
    """Fill a model repository, and return how well the graph's logits agree with torch's."""
    model = ChatModel(folder)
    if adapter:
        model.load_adapter(adapter)
    target = output / GENERATOR
    target.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(folder / TOKENIZER, target / TOKENIZER)
    model.tokenizer.chat.save(target)
    prompt = model.tokenizer.prompt(PARITY_TURNS)
    with torch.no_grad(), (target / WEIGHTS).open("wb") as weights:
        expected = model.model(torch.tensor([prompt])).logits[0, -2:].numpy()
        onnx.save(_Builder(model.model, weights).build(), target / GRAPH)
    del model

    graph = GraphGenerator(target)
    first, past = graph.step(prompt[:-1])
    second, _ = graph.step(prompt[-1:], past)
    parity = min(np.corrcoef(first, expected[0])[0, 1], np.corrcoef(second, expected[1])[0, 1])
    if not parity >= LEAST_PARITY:
        raise ModelUnavailableError(
            f"the ONNX graph of {folder} disagrees with torch (correlation {parity:.4f})"
        )
    return float(parity)


def quantised(weight: Tensor) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """A weight as int8 levels, by row, block and place, and the scale of each block."""
    blocks = nn.functional.pad(weight, (0, -weight.shape[1] % BLOCK)).unflatten(1, (-1, BLOCK))
    scales = blocks.abs().amax(dim=-1, keepdim=True).clamp_min(1e-12) / 127
    return (blocks / scales).round_().add_(ZERO).to(torch.uint8).numpy(), scales.numpy()


class _Builder:
    """Builds the ONNX graph of a Llama or Qwen2 model, writing its weights to an open file."""

    def __init__(self, model: Any, weights: Any) -> None:
        self._model, self._config, self._weights = model, model.config, weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs = [
            helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "tokens"]),
            helper.make_tensor_value_info("last_position", TensorProto.INT32, [1]),
            helper.make_tensor_value_info("length", TensorProto.INT32, []),
        ]
        self._outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, "words"])]

    def build(self) -> onnx.ModelProto:
        body = self._model.model
        turns = body.rotary_emb(torch.zeros(1), torch.arange(MOST_POSITIONS)[None])
        rotation = [self._constant(one[0].chunk(2, dim=-1)[0].numpy()) for one in turns]
        hidden = self._embedding(body.embed_tokens)
        for layer in body.layers:
            normed = self._norm(layer.input_layernorm, hidden)
            hidden = self._node("Add", hidden, self._attention(layer.self_attn, normed, rotation))
            normed = self._norm(layer.post_attention_layernorm, hidden)
            gate = self._linear(layer.mlp.gate_proj, normed)
            gate = self._node("Mul", gate, self._node("Sigmoid", gate))
            gated = self._node("Mul", gate, self._linear(layer.mlp.up_proj, normed))
            hidden = self._node("Add", hidden, self._linear(layer.mlp.down_proj, gated))
        last = self._node("Gather", hidden, self._constant(np.array(-1, np.int64)), axis=1)
        logits = self._linear(self._model.lm_head, self._norm(body.norm, last))
        self._nodes.append(helper.make_node("Identity", [logits], ["logits"]))
        graph = helper.make_graph(
            self._nodes, "generator", self._inputs, self._outputs, self._constants
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def _embedding(self, table: nn.Embedding) -> str:
        levels, scales = (
            self._node("Gather", self._constant(array), "input_ids")
            for array in quantised(table.weight)
        )
        levels = self._node("Cast", levels, to=TensorProto.FLOAT)
        centred = self._node("Sub", levels, self._constant(np.array(ZERO, np.float32)))
        shape = self._constant(np.array([1, -1, table.embedding_dim], np.int64))
        return self._node("Reshape", self._node("Mul", centred, scales), shape)

    def _attention(self, layer: Any, hidden: str, rotation: list[str]) -> str:
        shared_heads = self._config.num_key_value_heads
        past, present = (
            [f"{time}_{kind}_{layer.layer_idx}" for kind in ("keys", "values")]
            for time in ("past", "present")
        )
        for declared, names, axis in (
            (self._inputs, past, "past"),
            (self._outputs, present, "all"),
        ):
            shape = [1, shared_heads, axis, layer.head_dim]
            declared += [
                helper.make_tensor_value_info(one, TensorProto.FLOAT, shape) for one in names
            ]
        projected = [
            self._linear(one, hidden) for one in (layer.q_proj, layer.k_proj, layer.v_proj)
        ]
        attended = self._node(
            "GroupQueryAttention",
            *(*projected, *past, "last_position", "length", *rotation),
            domain=FUSED,
            num_heads=self._config.num_attention_heads,
            kv_num_heads=shared_heads,
            do_rotary=1,
        )
        self._nodes[-1].output.extend(present)
        return self._linear(layer.o_proj, attended)

    def _norm(self, layer: Any, hidden: str) -> str:
        weight, epsilon = self._constant(layer.weight.numpy()), layer.variance_epsilon
        return self._node("SimplifiedLayerNormalization", hidden, weight, axis=-1, epsilon=epsilon)

    def _linear(self, layer: nn.Linear, hidden: str) -> str:
        levels, scales = quantised(layer.weight)
        product = self._node(
            "MatMulNBits",
            *(hidden, self._constant(levels), self._constant(scales.ravel())),
            domain=FUSED,
            K=layer.in_features,
            N=layer.out_features,
            bits=8,
            block_size=BLOCK,
            accuracy_level=INT8_ARITHMETIC,
        )
        if layer.bias is None:
            return product
        return self._node("Add", product, self._constant(layer.bias.numpy()))

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        """Add a constant. Weights go straight to their file, so they are in memory only once."""
        tensor = onnx.numpy_helper.from_array(array, f"constant_{len(self._constants)}")
        if array.ndim and array.dtype != np.int64:
            self._weights.write(bytes(-self._weights.tell() % 4096))
            place = self._weights.tell(), self._weights.write(tensor.raw_data)
            onnx.external_data_helper.set_external_data(tensor, WEIGHTS, *place)
            tensor.ClearField("raw_data")
            tensor = TensorProto.FromString(tensor.SerializeToString())  # Frees the bytes.
        self._constants.append(tensor)
        return str(tensor.name)
