"""From a user's songs to a trained head."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from singable.engine.runtime import Runtime
from singable.files import file_digest
from singable.models.profiles import SEGMENTER_PART
from singable.models.segmenter.inference import SegmenterRecipe
from singable.models.tokens import LineTokenizer
from singable_export.hub import fetch
from singable_export.segmenter.hearing import Hearing
from singable_export.segmenter.model import SegmenterHead, WordReader
from singable_export.segmenter.passages import Passage, Song
from singable_export.segmenter.training import read_examples, train_audio, train_words

LAYERS = 4  # Of the default backbone's 12, where a linear probe finds line ends best.
LEARNING_RATE = 3e-3
LATE_LEARNING_RATE = 7e-4
LATE_SHARE = 0.15


def train_head(
    songs: Sequence[Song], runtime: Runtime, output: Path, steps: int, seed: int
) -> Path:
    profile, progress = runtime.profile, runtime.progress
    backbone = fetch(profile.backbone)
    output.mkdir(parents=True, exist_ok=True)
    heard = _heard(songs, runtime, output / "heard")

    torch.manual_seed(seed)
    chance = np.random.default_rng(seed)
    reader = WordReader(backbone, LAYERS)
    tokenizer = LineTokenizer(backbone / "tokenizer.json")
    lyrics = [song.passage for song in songs]
    examples = read_examples(lyrics, heard, reader, tokenizer, chance, progress)

    audio = heard[0].run.audio if heard else None
    recipe = SegmenterRecipe(
        backbone=profile.backbone,
        backbone_digest=file_digest(backbone / "model.safetensors"),
        layers=reader.layers,
        whisper=None if audio is None else profile.whisper,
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


def _heard(songs: Sequence[Song], runtime: Runtime, folder: Path) -> list[Passage]:
    recordings = [(song, song.audio) for song in songs if song.audio]
    if not recordings:
        return []
    hearing = Hearing(runtime.cache.built_whisper(), runtime.settings.threads, folder)
    passages: list[Passage] = []
    with runtime.progress.task("Listening", len(recordings)) as report:
        for done, (song, audio) in enumerate(recordings, start=1):
            passages += hearing.passages(song, audio)
            report(done)
    return passages
