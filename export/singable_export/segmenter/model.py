"""The paper's line segmenter: words attend to Whisper's frames, and a classifier finds line ends.

Before the attention, a few convolutions mix each word with its neighbours and its cues.
"""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional

from singable.errors import ModelUnavailableError
from singable.files import atomic_write
from singable.models.segmenter.cues import CUES, FRAME_SECONDS
from singable.models.segmenter.inference import SegmenterRecipe

WIDTH = 64
DILATIONS = (1, 2, 4, 8, 1)  # Together they reach 16 words, two lines or so, to either side.
TEXT_SCALE = 0.15  # Hundreds of text features would drown the few cues, and learn too fast.
AUDIO_WIDTH = 32
# Each attention head starts out near one moment: so many seconds after its anchor, and so wide.
# The anchor of the first two is the word's end, and of the others the next word's start.
HEAD_OFFSETS = (-0.2, 0.15, 0.0, 0.5)
HEAD_SPREADS = (0.2, 0.15, 0.15, 0.3)

WORD, HEARD, START, END = map(CUES.index, ("word", "heard", "start", "end"))


class WordReader(nn.Module):
    """The frozen backbone's lower layers, which know more of syntax than the upper ones do."""

    def __init__(self, backbone_folder: Path, layers: int) -> None:
        from transformers import AutoModel

        super().__init__()
        self.backbone = AutoModel.from_pretrained(
            backbone_folder, add_pooling_layer=False, attn_implementation="eager"
        ).requires_grad_(False)
        self.backbone.encoder.layer = self.backbone.encoder.layer[:layers]
        self.layers = len(self.backbone.encoder.layer)
        self.width = 2 * self.backbone.config.hidden_size
        self.eval()

    def forward(self, input_ids: Tensor, attention_mask: Tensor, word_tokens: Tensor) -> Tensor:
        """Each word's features: the vectors of its first and last token, concatenated."""
        tokens = self.backbone(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        places = word_tokens.flatten(1)[..., None].expand(-1, -1, tokens.shape[2])
        words: Tensor = tokens.gather(1, places)
        return words.reshape(word_tokens.shape[0], word_tokens.shape[1], self.width)


class Neighbourhood(nn.Module):
    """A gated convolution over words. It also sees the run's mean, to judge which cues to trust."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.dilation = dilation
        self.near = nn.Linear(3 * WIDTH, 2 * WIDTH)
        self.whole = nn.Linear(WIDTH, 2 * WIDTH, bias=False)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        normal = self.norm(words) * mask
        mean = normal.sum(dim=1, keepdim=True) / mask.sum(dim=1, keepdim=True).clamp_min(1)
        # As one product, since `Conv1d` plans afresh for every length, at more than it then costs.
        padded = functional.pad(normal, (0, 0, self.dilation, self.dilation))
        reach = 2 * self.dilation
        near = torch.cat([padded[:, :-reach], normal, padded[:, reach:]], dim=2)
        return words + functional.glu(self.near(near) + self.whole(mean))


class AudioAttention(nn.Module):
    """Cross-attention from words to audio frames, biased toward each word's own time.

    The paper's model has no such bias, and needs far more recordings to learn where to look.
    """

    def __init__(self, audio_width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout1d(0.3)
        self.project = nn.Linear(audio_width, AUDIO_WIDTH)
        self.query = nn.Linear(WIDTH, AUDIO_WIDTH)
        self.key = nn.Linear(AUDIO_WIDTH, AUDIO_WIDTH, bias=False)
        self.offsets = nn.Parameter(torch.tensor(HEAD_OFFSETS)[:, None, None])
        self.log_spreads = nn.Parameter(torch.tensor(HEAD_SPREADS).log()[:, None, None])
        self.output = nn.Linear(AUDIO_WIDTH, WIDTH, bias=False)
        nn.init.zeros_(self.output.weight)  # Untrained, the audio changes nothing.

    def forward(self, words: Tensor, cues: Tensor, audio: Tensor) -> Tensor:
        # What all frames share is the song and the singer, not the line.
        audio = audio - audio.mean(dim=1, keepdim=True)
        frames = torch.tanh(self.project(self.dropout(audio.transpose(1, 2)).transpose(1, 2)))
        queries, keys, values = (
            tensor.unflatten(2, (len(HEAD_OFFSETS), -1)).transpose(1, 2)
            for tensor in (self.query(words), self.key(frames), frames)
        )
        moments = (torch.arange(audio.shape[1], device=audio.device) + 0.5) * FRAME_SECONDS
        ends = cues[..., END]
        onsets = torch.maximum(functional.pad(cues[..., START], (0, 1))[:, 1:], ends)
        anchors = torch.stack([ends, ends, onsets, onsets], dim=1)[..., None]
        distances = (moments - anchors - self.offsets) / self.log_spreads.exp()
        scores = queries @ keys.transpose(2, 3) / keys.shape[3] ** 0.5 - distances.abs()
        heard: Tensor = self.output((scores.softmax(dim=3) @ values).transpose(1, 2).flatten(2))
        return heard


class SegmenterHead(nn.Module):
    """The trained part of the segmenter, between the backbone's words and the line ends."""

    word_cues: Tensor

    def __init__(self, word_width: int, audio_width: int) -> None:
        super().__init__()
        self.text = nn.Linear(word_width, WIDTH)
        self.cues = nn.Sequential(nn.Linear(len(CUES), WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
        self.neighbourhoods = nn.ModuleList(map(Neighbourhood, DILATIONS))
        self.norm = nn.LayerNorm(WIDTH)
        self.attention = AudioAttention(audio_width)
        self.classifier = nn.Linear(WIDTH, 1)
        word_cues = [place not in (HEARD, START, END) for place in range(len(CUES))]
        self.register_buffer("word_cues", torch.tensor(word_cues).float(), persistent=False)
        self.eval()

    def forward(self, words: Tensor, cues: Tensor, audio: Tensor | None = None) -> Tensor:
        """For each word, the log odds that it ends a line."""
        hidden = TEXT_SCALE * self.text(words) + self.cues(cues * self.word_cues)
        for neighbourhood in self.neighbourhoods:
            hidden = neighbourhood(hidden, cues[..., WORD, None])
        hidden = self.norm(hidden)
        if audio is not None:
            hidden = hidden + cues[..., HEARD, None] * self.attention(hidden, cues, audio)
        odds: Tensor = self.classifier(hidden)
        return odds[..., 0]

    def save(self, path: Path, recipe: SegmenterRecipe) -> None:
        tensors = {name: value.half().cpu() for name, value in self.state_dict().items()}
        with atomic_write(path) as file:
            file.write(save(tensors, {"recipe": json.dumps(asdict(recipe))}))


def load_head(path: Path, word_width: int, audio_width: int) -> SegmenterHead:
    head = SegmenterHead(word_width, audio_width)
    try:
        head.load_state_dict(load_file(path))
    except RuntimeError as error:
        raise ModelUnavailableError(f"{path} does not fit this version's segmenter") from error
    return head
