"""Train a segmenter head from a user's songs, from transcription to the saved file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from singable.engine.runtime import Runtime
from singable.files import file_digest
from singable.models.profiles import SEGMENTER_PART
from singable.models.segmenter.inference import SegmenterRecipe
from singable.models.tokens import LineTokenizer
from singable_export.segmenter.labels import LabelledRun, TrainingSong
from singable_export.segmenter.model import SegmenterHead, WordReader
from singable_export.segmenter.training import read_examples, train_audio, train_words
from singable_export.segmenter.transcription import TrainingTranscriber

LAYERS = 4  # Of the default backbone's 12, where a linear probe finds line ends best.
LEARNING_RATE = 3e-3
LATE_LEARNING_RATE = 7e-4
LATE_SHARE = 0.15


def train_head(
    songs: Sequence[TrainingSong], runtime: Runtime, output: Path, steps: int, seed: int
) -> Path:
    """Train a head for the runtime's backbone and Whisper, and return its file in `output`."""
    profile, progress, models = runtime.profile, runtime.progress, runtime.cache.registry
    backbone = models.fetch(profile.backbone)
    output.mkdir(parents=True, exist_ok=True)
    heard = _heard(songs, runtime, output / "heard")

    torch.manual_seed(seed)
    chance = np.random.default_rng(seed)
    reader = WordReader(backbone, LAYERS)
    tokenizer = LineTokenizer(backbone / "tokenizer.json")
    lyrics = [song.lyrics for song in songs]
    examples = read_examples(lyrics, heard, reader, tokenizer, chance, progress)

    audio = heard[0].run.audio if heard else None
    recipe = SegmenterRecipe(
        backbone=models.source(profile.backbone),
        backbone_digest=file_digest(backbone / "model.safetensors"),
        layers=reader.layers,
        whisper=None if audio is None else models.identity(profile.whisper),
        audio_width=1 if audio is None else audio.shape[1],
    )
    head = SegmenterHead(reader.width, recipe.audio_width)
    # What was really heard joins late. There is little of it, and it would be learned by heart.
    made_up = [example for example in examples if example.kind != "heard"]
    late = int(steps * LATE_SHARE)
    train_words(head, made_up, steps - late, LEARNING_RATE, chance, progress)
    train_words(head, examples, late, LATE_LEARNING_RATE, chance, progress)
    if heard:
        train_audio(head, examples, chance, progress)
    head.save(output / SEGMENTER_PART, recipe)
    return output / SEGMENTER_PART


def _heard(songs: Sequence[TrainingSong], runtime: Runtime, folder: Path) -> list[LabelledRun]:
    recordings = [(song, song.audio) for song in songs if song.audio]
    if not recordings:
        return []
    transcriber = TrainingTranscriber(
        runtime.cache.built_whisper(), runtime.settings.threads, folder
    )
    labelled_runs: list[LabelledRun] = []
    with runtime.progress.task("Listening", len(recordings)) as report:
        for done, (song, audio) in enumerate(recordings, start=1):
            labelled_runs += transcriber.runs(song, audio)
            report(done)
    return labelled_runs
