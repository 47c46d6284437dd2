"""Check another build of a graph against ONNX Runtime's fp32, on a padded batch of real text."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from singable.errors import ModelUnavailableError
from singable.lyrics.words import split_words
from singable.models.repository import TOKENIZER, Recipe
from singable.models.segmenter.cues import AUDIO_FRAMES, cues_of, plain_words, pooled_audio
from singable.models.segmenter.word_runs import WordRun
from singable.models.tokens import MAX_TOKENS, LineTokenizer
from singable.models.triton.layout import Tensors

# Between two rows of output. For unit vectors it is a cosine of 0.9998.
LARGEST_DISTANCE = 0.02
LINES = {
    "Paper boats are sailing down the morning rain": 11,
    "비가 내리는 아침": 7,
    "夜": 2,
    "": 0,
    "Über den Dächern singt der Wind, " * 12: 96,
}


def check_parity(graph: Path, encoder: Path, run: Callable[[Tensors], NDArray[Any]]) -> float:
    """How far the output of `run` is from the fp32 graph's. Raises if that is too far.

    `encoder` is the repository that holds the tokenizer.
    """
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    shapes = {tensor.name: tensor.shape for tensor in session.get_inputs()}
    tokenizer = LineTokenizer(encoder / TOKENIZER, Recipe.load(encoder).prefix)
    inputs = _run(tokenizer, shapes["audio"][-1]) if "audio" in shapes else _lines(tokenizer)
    [expected] = session.run(None, inputs)
    distance = float(np.linalg.norm(run(inputs) - expected, axis=1).max())
    if not distance <= LARGEST_DISTANCE:
        raise ModelUnavailableError(
            f"the fp16 build of {graph.parts[-3]} strays {distance:.3f} from its ONNX graph, "
            f"where {LARGEST_DISTANCE} is allowed: use --target cuda"
        )
    return distance


def _lines(tokenizer: LineTokenizer) -> Tensors:
    [(positions, ids, mask)] = tokenizer.batches(list(LINES), len(LINES) * MAX_TOKENS)
    syllables = np.array(list(LINES.values()), dtype=np.int64)[positions, np.newaxis]
    return {"input_ids": ids, "attention_mask": mask, "syllables": syllables}


def _run(tokenizer: LineTokenizer, audio_width: int) -> Tensors:
    words, chance = split_words(" ".join(LINES))[:32], np.random.default_rng(0)
    times = chance.uniform(0, 0.6, 2 * len(words)).cumsum().reshape(-1, 2)
    run = WordRun(words, times, chance.normal(size=(AUDIO_FRAMES, audio_width)))
    ids, word_tokens = tokenizer.locate(plain_words(words))
    row: Tensors = {
        "input_ids": np.pad(ids, (0, 8)),
        "attention_mask": np.pad(np.ones_like(ids), (0, 8)),
        "word_tokens": word_tokens,
        "cues": cues_of(run),
        "audio": pooled_audio(run, audio_width),
    }
    return {name: values[np.newaxis] for name, values in row.items()}
