"""The tune model: from a recording's samples to its `Tune`, in this process or on Triton."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from singable.audio import SAMPLE_RATE, Recording, Samples
from singable.chamfer import quantise
from singable.files import file_digest
from singable.models.model_runtime import ModelRuntime
from singable.models.onnx_session import open_session
from singable.models.profiles import SHIPPED_PARTS
from singable.models.repository import digest
from singable.stages import checkpoint, stage
from singable.tunes.spectrogram import HOP, Floats, pitch_spectrogram
from singable.tunes.steps import SEGMENT_STEPS, steps_of
from singable.tunes.tune import NO_MELODY, STEP, Tune

NOTE_FINDER, TUNE_ENCODER = TUNE_GRAPHS = "note_finder", "tune_encoder"
TUNE_RULES = 1  # Raise it whenever the same graphs would give another `Tune`.

MOST_MINUTES = 10  # An alignment's work grows with the product of two tunes' lengths.
SEGMENT_HOP = 10  # In steps.
_FRAMES_AT_ONCE, _CONTEXT_FRAMES = 300, 3
_SURE_MELODY = 0.4
# Speech and drums may wander over many steps, but few of those have a note in them.
_LEAST_PITCHED_SHARE, _PITCHED = 0.5, 0.5

Tensors = Mapping[str, NDArray[Any]]


class TuneGraphs(Protocol):
    """Whatever runs the tune model's two graphs. Safe to share among threads."""

    @property
    def runtime(self) -> ModelRuntime: ...

    def run(self, graph: str, inputs: Tensors) -> Tensors: ...

    def close(self) -> None: ...


class EmbeddedTuneGraphs:
    """`TuneGraphs` in this process. They are too small to gain from a GPU."""

    runtime = ModelRuntime("ONNX Runtime", "float32", "cpu")

    def __init__(self, threads: int | None) -> None:
        self._sessions = {
            name: open_session(graph_of(name), "cpu", threads) for name in TUNE_GRAPHS
        }

    def run(self, graph: str, inputs: Tensors) -> Tensors:
        session = self._sessions[graph]
        names = [output.name for output in session.get_outputs()]
        return dict(zip(names, session.run(names, inputs), strict=True))

    def close(self) -> None:
        """Nothing to release: the graphs are freed with this object."""


class TuneModel:
    """Finds tunes with these graphs."""

    def __init__(self, graphs: TuneGraphs) -> None:
        self.graphs = graphs

    def tune_of(self, recording: Recording) -> Tune:
        """The tune of the recording's first ten minutes."""
        samples = recording.samples[: MOST_MINUTES * 60 * SAMPLE_RATE]
        with stage("tune"):
            return Tune(recording.sha256, tune_model_name(), *self._packed(self.notes(samples)))

    def notes(self, samples: Samples) -> Floats:
        """(frames, 2, 12): each pitch class's chance of being the melody, and of sounding."""
        spectrogram, blocks = pitch_spectrogram(samples), []
        for start in range(0, spectrogram.shape[1], _FRAMES_AT_ONCE):
            checkpoint()
            first = max(start - _CONTEXT_FRAMES, 0)
            block = spectrogram[None, :, first : start + _FRAMES_AT_ONCE + _CONTEXT_FRAMES]
            [notes] = self.graphs.run(NOTE_FINDER, {"spectrogram": block})["notes"]
            blocks.append(notes[start - first :][:_FRAMES_AT_ONCE])
        return np.concatenate(blocks)

    def _packed(self, notes: Floats) -> tuple[bytes, bytes]:
        """The steps and the segments of a `Tune`."""
        means, edges = steps_of(notes)
        starts = np.arange(0, len(means) - SEGMENT_STEPS + 1, SEGMENT_HOP)
        segments = starts[:, None] + np.arange(SEGMENT_STEPS)
        is_pitched = means[:, 1].max(axis=1) > _PITCHED
        segments = segments[is_pitched[segments].mean(axis=1) >= _LEAST_PITCHED_SHARE]
        if not len(segments):
            return b"", b""
        found = self.graphs.run(TUNE_ENCODER, {"steps": means[None], "segments": segments[None]})
        steps, seconds = np.zeros(len(means), STEP), edges * HOP / SAMPLE_RATE
        steps["start"], steps["end"] = seconds[:-1], seconds[1:]
        melody = means[:, 0]
        steps["melody"] = np.where(
            melody.max(axis=1) > _SURE_MELODY, melody.argmax(axis=1), NO_MELODY
        )
        features, _ = quantise(found["features"].reshape(len(steps), -1))
        steps["features"] = features.reshape(len(steps), -1, 12)
        return steps.tobytes(), quantise(found["vectors"][0])[0].tobytes()


def graph_of(name: str) -> Path:
    return SHIPPED_PARTS / f"{name}.onnx"


@cache
def tune_model_name() -> str:
    """The name that tunes are stored under. Those of another model cannot be compared with them."""
    return digest([file_digest(graph_of(name)) for name in TUNE_GRAPHS], TUNE_RULES)
