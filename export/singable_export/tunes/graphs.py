"""Writes the trained networks as the two ONNX graphs that Singable runs."""

from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from singable.models.onnx_session import open_session
from singable.models.tunes import NOTE_FINDER, TUNE_ENCODER
from singable.tunes.spectrogram import CHANNELS, PITCHES
from singable.tunes.steps import SEGMENT_STEPS
from singable_export.tunes.networks import NoteNetwork, SegmentNetwork, StepNetwork

LARGEST_DIFFERENCE = 1e-3


class _NoteFinder(nn.Module):
    def __init__(self, notes: NoteNetwork) -> None:
        super().__init__()
        self.network = notes

    def forward(self, spectrogram: Tensor) -> tuple[Tensor]:
        return (self.network.chances(spectrogram),)


class _TuneEncoder(nn.Module):
    def __init__(self, steps: StepNetwork, segments: SegmentNetwork) -> None:
        super().__init__()
        self.of_steps, self.of_segments = steps, segments

    def forward(self, steps: Tensor, segments: Tensor) -> tuple[Tensor, Tensor]:
        features = self.of_steps(steps)
        return features, self.of_segments(features[0][segments[0]])[None]


def write_graphs(
    notes: NoteNetwork, steps: StepNetwork, segments: SegmentNetwork, folder: Path
) -> None:
    """Writes both graphs into `folder`, and checks each against torch."""
    inputs = {"spectrogram": torch.rand(1, CHANNELS, 50, PITCHES)}
    _write(_NoteFinder(notes), inputs, 2, ["notes"], folder / f"{NOTE_FINDER}.onnx")
    inputs = {
        "steps": torch.rand(1, 90, 2, 12),
        "segments": torch.randint(90, (1, 3, SEGMENT_STEPS)),
    }
    encoder = _TuneEncoder(steps, segments)
    _write(encoder, inputs, 1, ["features", "vectors"], folder / f"{TUNE_ENCODER}.onnx")


@torch.no_grad()
def _write(
    network: nn.Module, inputs: dict[str, Tensor], free_axis: int, outputs: list[str], path: Path
) -> None:
    torch.onnx.export(
        network.eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=[{free_axis: torch.export.Dim(f"{name}_length")} for name in inputs],
        opset_version=20,
        external_data=False,
        verbose=False,
    )
    model = onnx.load(path)
    for node in model.graph.node:
        del node.metadata_props[:]  # They are tracebacks, with this machine's paths.
    onnx.save(model, path)
    arrays = {name: tensor.numpy() for name, tensor in inputs.items()}
    actual = open_session(path, "cpu", 1).run(outputs, arrays)
    for ours, expected in zip(actual, network(*inputs.values()), strict=True):
        np.testing.assert_allclose(ours, expected.numpy(), atol=LARGEST_DIFFERENCE)
