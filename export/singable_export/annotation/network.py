"""The paper's Seq2Seq: stacked bidirectional LSTMs, and an LSTM decoder that attends to them."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from singable.annotation.lstm import Floats, State
from singable.annotation.seq2seq import PADDING
from singable_export.annotation.sizes import Size


class Seq2Seq(nn.Module):
    """The network. Both sides are English, so lyric, annotation and output share one embedding."""

    def __init__(self, tokens: int, size: Size) -> None:
        super().__init__()
        between_layers = size.dropout if size.layers > 1 else 0
        shared = {"num_layers": size.layers, "batch_first": True, "dropout": between_layers}
        self.embedding = nn.Embedding(tokens, size.embedding)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.encoder = nn.LSTM(size.embedding, size.hidden // 2, bidirectional=True, **shared)
        self.decoder = nn.LSTM(size.embedding, size.hidden, **shared)
        self.query = nn.Linear(size.hidden, size.hidden, bias=False)
        self.combine = nn.Linear(2 * size.hidden, size.embedding, bias=False)
        self.bias = nn.Parameter(torch.zeros(tokens))
        self.dropout = nn.Dropout(size.dropout)

    def forward(self, lyrics: Tensor, previous: Tensor) -> Tensor:
        """The logits of the token after each of `previous` that is not padding."""
        memory, state = self._encode(lyrics)
        outputs, _, _ = self._decode(memory, lyrics == PADDING, state, previous)
        return self._logits(outputs[previous != PADDING])

    @torch.no_grad()
    def read(self, ids: Sequence[int]) -> tuple[Tensor, State]:
        memory, state = self._encode(torch.tensor([ids], device=self.bias.device))
        return memory, state.cpu().numpy()

    @torch.no_grad()
    def step(
        self, memory: Tensor, state: State, previous: NDArray[np.int64]
    ) -> tuple[Floats, Floats, State]:
        before, tokens = (torch.from_numpy(array).to(memory.device) for array in (state, previous))
        padding = torch.zeros_like(memory[..., 0], dtype=torch.bool)
        outputs, attention, after = self._decode(memory, padding, before, tokens[:, None])
        scores = self._logits(outputs[:, 0]).log_softmax(dim=-1)
        return scores.cpu().numpy(), attention[:, 0].cpu().numpy(), after.cpu().numpy()

    def _encode(self, lyrics: Tensor) -> tuple[Tensor, Tensor]:
        words, lengths = self.dropout(self.embedding(lyrics)), (lyrics != PADDING).sum(dim=1).cpu()
        packed = pack_padded_sequence(words, lengths, batch_first=True, enforce_sorted=False)
        outputs, last = self.encoder(packed)
        state = torch.stack(last)
        memory, _ = pad_packed_sequence(outputs, batch_first=True)
        return memory, torch.cat([state[:, 0::2], state[:, 1::2]], dim=-1)

    def _decode(
        self, memory: Tensor, padding: Tensor, state: Tensor, previous: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        words = self.dropout(self.embedding(previous))
        hidden, last = self.decoder(words, tuple(state.contiguous()))
        scores = self.query(hidden) @ memory.transpose(1, 2)
        attention = scores.masked_fill(padding[:, None], -torch.inf).softmax(dim=-1)
        outputs = torch.tanh(self.combine(torch.cat([attention @ memory, hidden], dim=-1)))
        return outputs, attention, torch.stack(last)

    def _logits(self, outputs: Tensor) -> Tensor:
        return nn.functional.linear(self.dropout(outputs), self.embedding.weight, self.bias)
