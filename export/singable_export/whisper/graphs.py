"""Whisper as int8 ONNX graphs for a CPU, written straight from a checkpoint's weights."""

import json
from pathlib import Path

import numpy as np
import torch
from onnx import TensorProto
from safetensors import safe_open

from singable_export.int8_graph import Floats, Graph

_FLOAT = TensorProto.FLOAT


class WhisperGraphs:
    """Writes the graphs of one checkpoint. Frames and tokens are rows, with no batch axis."""

    def __init__(self, checkpoint: Path) -> None:
        self.config = json.loads((checkpoint / "config.json").read_bytes())
        self._heads: int = self.config["encoder_attention_heads"]
        self._head_width: int = self.config["d_model"] // self._heads
        files = [safe_open(path, "pt") for path in checkpoint.glob("model*.safetensors")]
        self._files = {name.removeprefix("model."): (f, name) for f in files for name in f.keys()}  # noqa: SIM118
        self.graph = Graph()

    def write_encoder(self, path: Path, layers_before_merging: int, merged_share: float) -> None:
        """From a `spectrogram` to `states`, and each decoder layer's keys and values.

        Only the pairs of frames in `kept` are read. After the first layers, the given share of
        them, those that are most alike, are `merged` into one frame each.
        """
        g = self.graph = Graph()
        width, kept = self.config["d_model"], g.input("kept", ["pairs"], np.int64)
        pairs = g.op("Gather", g.op("Reshape", self.embedded_frames(), [-1, 2, width]), kept)
        frames, outputs = g.op("Reshape", pairs, [-1, width]), {}
        for layer in range(self.config["encoder_layers"]):
            if layer == layers_before_merging:
                frames, outputs["merged"] = self._merge_alike(frames, merged_share)
            frames = self.encoder_layer(frames, layer)
        outputs["states"] = states = self.norm(frames, "encoder.layer_norm")
        for layer in range(self.config["decoder_layers"]):
            name = f"decoder.layers.{layer}.encoder_attn"
            outputs[f"keys_{layer}"] = self._by_head(self._linear(states, f"{name}.k_proj"))
            values = self._linear(states, f"{name}.v_proj")
            outputs[f"values_{layer}"] = self._by_head(values, (1, 2, 0))
        g.save(path, outputs)

    def write_decoder(self, path: Path, alignment_heads: list[list[int]]) -> None:
        """From any set of `tokens` to their `logits`, `new` keys and values, and `attention`.

        `mask` says which past and new tokens each one sees, and `frame_mask` which frames. So one
        graph reads a prompt, steps several beams, or judges several stretches' languages.
        """
        g = self.graph = Graph()
        embeddings = self._weight("decoder.embed_tokens.weight")
        tokens = g.op("Gather", embeddings.astype(np.float16), g.input("tokens", ["n"], np.int64))
        positions = g.input("positions", ["n"], np.int64)
        rows = g.op(
            "Add",
            g.op("Cast", tokens, to=_FLOAT),
            g.op("Gather", self._weight("decoder.embed_positions.weight"), positions),
        )
        mask, frame_mask = g.input("mask", ["n", "all"]), g.input("frame_mask", ["m", "frames"])
        new, attention = [], []
        for layer in range(self.config["decoder_layers"]):
            rows, keys_and_values = self._self_attention(rows, layer, mask)
            rows, weights = self._cross_attention(rows, layer, frame_mask)
            rows = self._feed_forward(rows, f"decoder.layers.{layer}")
            new += keys_and_values
            if heads := [head for at, head in alignment_heads if at == layer]:
                attention.append(g.op("Gather", weights, heads))
        outputs = {
            "logits": g.linear(self.norm(rows, "decoder.layer_norm"), embeddings.T),
            "new": g.op("Concat", *new, axis=0),
            "attention": g.op("Concat", *attention, axis=0),
        }
        g.save(path, outputs)

    def embedded_frames(self, count: int = 1500) -> str:
        """The encoder's first `count` frames, from an input `spectrogram` of twice as many."""
        g = self.graph
        spectrogram = g.input("spectrogram", [self.config["num_mel_bins"], 2 * count])
        frames = g.op("Unsqueeze", spectrogram, [0])
        for stride in (1, 2):
            weights = (self._weight(f"encoder.conv{stride}.{part}") for part in ("weight", "bias"))
            frames = g.op("Gelu", g.op("Conv", frames, *weights, pads=[1, 1], strides=[stride]))
        frames = g.op("Transpose", g.op("Squeeze", frames, [0]))
        return g.op("Add", frames, self._weight("encoder.embed_positions.weight")[:count])

    def encoder_layer(self, frames: str, layer: int) -> str:
        g, name = self.graph, f"encoder.layers.{layer}"
        normed = self.norm(frames, f"{name}.self_attn_layer_norm")
        projected = (self._linear(normed, f"{name}.self_attn.{part}_proj") for part in "qkv")
        inputs = [g.op("Unsqueeze", one, [0]) for one in projected]
        attended = g.op("Squeeze", g.op("MultiHeadAttention", *inputs, num_heads=self._heads), [0])
        frames = g.op("Add", frames, self._linear(attended, f"{name}.self_attn.out_proj"))
        return self._feed_forward(frames, name)

    def pooled(self, frames: str, size: int) -> str:
        """The mean of each `size` frames in a row."""
        groups = self.graph.op("Reshape", frames, [-1, size, self.config["d_model"]])
        return self.graph.op("ReduceMean", groups, [1], keepdims=0)

    def norm(self, rows: str, name: str) -> str:
        weights = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        return self.graph.op("LayerNormalization", rows, *weights)

    def _merge_alike(self, frames: str, share: float) -> tuple[str, str]:
        """The frames that are left, and 1 for each pair that became its mean."""
        g, width = self.graph, self.config["d_model"]
        pairs = g.op("Reshape", frames, [-1, 2, width])
        directions = g.op("LpNormalization", pairs, axis=2)
        products = g.op("Mul", *(g.op("Gather", directions, [side], axis=1) for side in (0, 1)))
        cosines = g.op("ReduceSum", products, [2], keepdims=0)  # (pairs, 1)
        # Ranking by counting is cheap at this size, and needs no sort.
        is_above = g.op("Cast", g.op("Greater", cosines, g.op("Transpose", cosines)), to=_FLOAT)
        merged = g.op("Greater", g.op("ReduceMean", is_above, [1]), np.float32(1 - share))
        means = g.op("ReduceMean", pairs, [1])
        pairs = g.op("Where", g.op("Unsqueeze", merged, [2]), means, pairs)
        stays = g.op("Reshape", g.op("Or", g.op("Not", merged), [True, False]), [-1])
        left = g.op("Compress", g.op("Reshape", pairs, [-1, width]), stays, axis=0)
        return left, g.op("Cast", merged, to=_FLOAT)

    def _self_attention(self, rows: str, layer: int, mask: str) -> tuple[str, list[str]]:
        g, name = self.graph, f"decoder.layers.{layer}.self_attn"
        normed = self.norm(rows, f"{name}_layer_norm")
        new = [self._by_head(self._linear(normed, f"{name}.{part}_proj")) for part in "kv"]
        shape = (self._heads, "past", self._head_width)
        keys, values = (
            g.op("Concat", g.input(f"past_{kind}_{layer}", shape), own, axis=1)
            for kind, own in zip(("keys", "values"), new, strict=True)
        )
        weights = self._attention_weights(normed, name, keys, mask)
        attended = g.op("Transpose", g.op("MatMul", weights, values), perm=(1, 0, 2))
        return self._add_attended(rows, attended, name), new

    def _cross_attention(self, rows: str, layer: int, mask: str) -> tuple[str, str]:
        g, name = self.graph, f"decoder.layers.{layer}.encoder_attn"
        keys = g.input(f"keys_{layer}", [self._heads, "frames", self._head_width])
        values = g.input(f"values_{layer}", [self._heads, self._head_width, "frames"])
        weights = self._attention_weights(self.norm(rows, f"{name}_layer_norm"), name, keys, mask)
        attended = g.op("MatMul", values, g.op("Transpose", weights, perm=(0, 2, 1)))
        attended = g.op("Transpose", attended, perm=(2, 0, 1))
        return self._add_attended(rows, attended, name), weights

    def _attention_weights(self, normed: str, name: str, keys: str, mask: str) -> str:
        g = self.graph
        queries = self._linear(normed, f"{name}.q_proj", self._head_width**-0.5)
        # A product copies its right side into another layout first, so the large one goes left.
        scores = g.op("MatMul", keys, self._by_head(queries, (1, 2, 0)))
        return g.op("Softmax", g.op("Add", g.op("Transpose", scores, perm=(0, 2, 1)), mask))

    def _add_attended(self, rows: str, attended: str, name: str) -> str:
        joined = self.graph.op("Reshape", attended, [0, -1])
        return self.graph.op("Add", rows, self._linear(joined, f"{name}.out_proj"))

    def _feed_forward(self, rows: str, name: str) -> str:
        g = self.graph
        normed = self.norm(rows, f"{name}.final_layer_norm")
        wide = g.linear(normed, self._weight(f"{name}.fc1.weight").T)
        wide = g.op("BiasGelu", wide, self._weight(f"{name}.fc1.bias"))
        return g.op("Add", rows, self._linear(wide, f"{name}.fc2"))

    def _by_head(self, rows: str, order: tuple[int, ...] = (1, 0, 2)) -> str:
        split = self.graph.op("Reshape", rows, [0, self._heads, -1])
        return self.graph.op("Transpose", split, perm=order)

    def _linear(self, rows: str, name: str, factor: float = 1.0) -> str:
        bias = self._weight(f"{name}.bias") * factor if f"{name}.bias" in self._files else None
        return self.graph.linear(rows, self._weight(f"{name}.weight").T * factor, bias)

    def _weight(self, name: str) -> Floats:
        file, key = self._files[name]
        weight: Floats = file.get_tensor(key).to(torch.float32).numpy()
        return weight
