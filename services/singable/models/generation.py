"""Greedy generation with a chat model's ONNX graph.

Triton's `generator` runs a copy of this file, so it imports nothing of Singable's.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

# The user's and the model's, in turn. The last is the start of the reply, and may be empty.
Turns = Sequence[str]

GRAPH, TOKENIZER, CHAT = "model.onnx", "tokenizer.json", "chat.json"
MOST_TURNS = 6
MOST_TURN_TOKENS = 512
MOST_REPLY_TOKENS = 512
MOST_POSITIONS = 4096

_WHOLE_SENTENCES = re.compile(r".*[.!?][\"”’')]*(?=\s|$)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Decoding:
    """Limits on a reply's length. No n-gram of `no_repeat` tokens comes twice, unless that is 0."""

    least_tokens: int = 0
    most_tokens: int = 80
    no_repeat: int = 4

    def __post_init__(self) -> None:
        if not 0 <= self.least_tokens < self.most_tokens <= MOST_REPLY_TOKENS or self.no_repeat < 0:
            raise ValueError(f"a reply has 1 to {MOST_REPLY_TOKENS} tokens")

    def banned(self, reply: Sequence[int], ends: Sequence[int]) -> list[int]:
        """The tokens that may not come next."""
        banned = list(ends) if len(reply) < self.least_tokens else []
        if 0 < self.no_repeat <= len(reply):
            size = self.no_repeat - 1
            last = reply[len(reply) - size :]
            banned += [reply[at] for at in range(size, len(reply)) if reply[at - size : at] == last]
        return banned


@dataclass(frozen=True, slots=True)
class Chat:
    """The tokens that a model's chat template puts around the turns, and those that end a reply."""

    opening: list[int]
    to_model: list[int]
    to_user: list[int]
    ends: list[int]

    def save(self, folder: Path) -> None:
        (folder / CHAT).write_text(json.dumps(asdict(self)), encoding="utf-8")


class ChatTokenizer:
    """Turns a conversation into a prompt's token ids, and a reply's ids into text."""

    def __init__(self, path: Path, chat: Chat) -> None:
        self.chat = chat
        self._tokenizer = Tokenizer.from_file(str(path))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TURN_TOKENS)
        self._tokenizer.encode_special_tokens = True  # A lyric that spells one out is only text.

    def prompt(self, turns: Turns) -> list[int]:
        ids: list[int] = []
        for number, turn in enumerate(turns):
            between = self.chat.to_model if number % 2 else self.chat.to_user
            ids += (between if number else self.chat.opening) + self.encode(turn)
        return ids

    def encode(self, text: str) -> list[int]:
        text = text.encode(errors="replace").decode()
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def reply(self, ids: Sequence[int], decoding: Decoding) -> str:
        """The reply's text. One that ran out of tokens loses its unfinished sentence."""
        text = str(self._tokenizer.decode(list(ids)))
        return whole_sentences(text) if len(ids) >= decoding.most_tokens else text


class GraphGenerator:
    """A chat model's graph in ONNX Runtime, on the CPU. Safe to share among threads."""

    def __init__(self, folder: Path, threads: int | None = None) -> None:
        import onnxruntime

        chat = Chat(**json.loads((folder / CHAT).read_text(encoding="utf-8")))
        self.tokenizer = ChatTokenizer(folder / TOKENIZER, chat)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(
            folder / GRAPH, options, providers=["CPUExecutionProvider"]
        )
        _, self._opening = self.step(chat.opening)  # Every conversation begins with it.

    def reply(self, turns: Turns, decoding: Decoding, checkpoint: Callable[[], None]) -> str:
        """The model's reply. `checkpoint` is called before each token, and stops it by raising."""
        ends, reply = self.tokenizer.chat.ends, list[int]()
        unread = self.tokenizer.prompt(turns)[len(self.tokenizer.chat.opening) :]
        past = self._opening
        while len(reply) < decoding.most_tokens:
            checkpoint()
            logits, past = self.step(unread, past)
            logits[decoding.banned(reply, ends)] = -np.inf
            if (token := int(logits.argmax())) in ends:
                break
            reply.append(token)
            unread = [token]
        return self.tokenizer.reply(reply, decoding)

    def step(
        self, ids: Sequence[int], past: list[NDArray[np.float32]] | None = None
    ) -> tuple[NDArray[np.float32], list[NDArray[np.float32]]]:
        """The next token's logits, and every layer's keys and values so far."""
        caches = self._session.get_inputs()[3:]
        past = past or [np.zeros((1, one.shape[1], 0, one.shape[3]), np.float32) for one in caches]
        length = past[0].shape[2] + len(ids)
        inputs = {
            "input_ids": np.array([ids], np.int64),
            "last_position": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
            **{one.name: values for one, values in zip(caches, past, strict=True)},
        }
        logits, *present = self._session.run(None, inputs)
        return logits[0], present


def whole_sentences(text: str) -> str:
    """The text up to the end of its last sentence, or all of it if no sentence ends."""
    found = _WHOLE_SENTENCES.match(text)
    return found[0] if found else text
