"""Export a trained head and the backbone's lower layers as one ONNX graph."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from singable.errors import ModelUnavailableError
from singable.files import file_digest
from singable.lyrics.words import split_words
from singable.models.repository import LINE_SEGMENTER
from singable.models.segmenter.cues import AUDIO_FRAMES, CUES, cues_of, plain_words, pooled_audio
from singable.models.segmenter.heads import recipe_of
from singable.models.segmenter.inference import STRETCH_WORDS
from singable.models.segmenter.word_runs import WordRun
from singable.models.tokens import MAX_RUN_TOKENS, LineTokenizer
from singable_export.repository import Int8Embedding
from singable_export.segmenter.model import SegmenterHead, WordReader, load_head

INPUTS = ["input_ids", "attention_mask", "word_tokens", "cues", "audio"]
LARGEST_DIFFERENCE = 0.02  # In probability, to torch. The int8 word table alone costs 0.005.
PARITY_TEXT = "Paper boats are sailing down the morning rain, Über den Dächern 비가 내리는 夜の雨"
PADDING = 5  # Tokens and words.


class ServedSegmenter(nn.Module):
    """The segmenter as it is exported: from tokens, cues and audio to probabilities."""

    def __init__(self, reader: WordReader, head: SegmenterHead) -> None:
        super().__init__()
        self.reader, self.head = reader, head
        self.eval()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        word_tokens: Tensor,
        cues: Tensor,
        audio: Tensor,
    ) -> Tensor:
        words = self.reader(input_ids, attention_mask, word_tokens)
        return torch.sigmoid(self.head(words, cues, audio))


@torch.no_grad()
def build_segmenter(head: Path, backbone: Path, output: Path) -> float:
    """Write the graph into the repository `output`, and return how far it strays from torch."""
    import onnxruntime

    recipe = recipe_of(head)
    if file_digest(backbone / "model.safetensors") != recipe.backbone_digest:
        raise ModelUnavailableError(f"{head} was trained for {recipe.backbone}, not this backbone")
    reader = WordReader(backbone, recipe.layers)
    segmenter = ServedSegmenter(reader, load_head(head, reader.width, recipe.audio_width))
    inputs = _parity_inputs(LineTokenizer(backbone / "tokenizer.json"), recipe.audio_width)
    expected = segmenter(*inputs)[0].numpy()

    (output / LINE_SEGMENTER).parent.mkdir(parents=True, exist_ok=True)
    _export(segmenter, recipe.audio_width, output / LINE_SEGMENTER)

    # Padded, so that parity also proves the masking.
    padded = [_padded(tensor) for tensor in inputs[:-1]] + inputs[-1:]
    session = onnxruntime.InferenceSession(output / LINE_SEGMENTER)
    [found] = session.run(None, dict(zip(INPUTS, map(Tensor.numpy, padded), strict=True)))
    difference = float(np.abs(found[0, :-PADDING] - expected).max())
    if not difference <= LARGEST_DIFFERENCE:
        raise ModelUnavailableError(
            f"the ONNX export of the line segmenter disagrees with torch (by {difference:.3f})"
        )
    return difference


def _parity_inputs(tokenizer: LineTokenizer, audio_width: int) -> list[Tensor]:
    words, chance = split_words(PARITY_TEXT), np.random.default_rng(0)
    times = chance.uniform(0, 0.6, 2 * len(words)).cumsum().reshape(-1, 2)
    run = WordRun(words, times, chance.normal(size=(AUDIO_FRAMES, audio_width)))
    ids, word_tokens = tokenizer.locate(plain_words(words))
    arrays = ids, np.ones_like(ids), word_tokens, cues_of(run), pooled_audio(run, audio_width)
    return [torch.from_numpy(array)[None] for array in arrays]


def _padded(tensor: Tensor) -> Tensor:
    return torch.cat([tensor, torch.zeros_like(tensor[:, :PADDING])], dim=1)


def _export(segmenter: ServedSegmenter, audio_width: int, path: Path) -> None:
    backbone = segmenter.reader.backbone
    backbone.set_input_embeddings(Int8Embedding(backbone.get_input_embeddings().weight))
    ids = torch.full((3, 7), 5)
    mask = torch.ones_like(ids)
    mask[0, -2:] = 0
    word_tokens = torch.ones((3, 5, 2), dtype=torch.int64)
    runs = torch.export.Dim("runs")
    tokens = {0: runs, 1: torch.export.Dim("tokens", max=MAX_RUN_TOKENS)}
    words = {0: runs, 1: torch.export.Dim("words", max=STRETCH_WORDS)}
    frames = {0: runs, 1: torch.export.Dim("frames", max=AUDIO_FRAMES)}
    torch.onnx.export(
        segmenter,
        (ids, mask, word_tokens, torch.ones(3, 5, len(CUES)), torch.ones(3, 11, audio_width)),
        path,
        input_names=INPUTS,
        output_names=["line_ends"],
        dynamic_shapes=(tokens, tokens, words, words, frames),
        opset_version=20,
        external_data=True,  # ONNX Runtime maps a separate weights file instead of parsing it.
        verbose=False,
    )
