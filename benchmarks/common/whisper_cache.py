"""Whisper with its answers kept on disk, so that runs that differ little cost little."""

import hashlib
import os
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from singable.transcription import LISTENING_RULES, Transcriber

_REMEMBERED = ("encode", "detect_language", "decode", "align")


class CachedWhisper:
    """`saved` is the CPU time that the remembered answers took when they were worked out."""

    def __init__(self, transcriber: Transcriber, model: Path, work: Path) -> None:
        self.saved = 0.0
        self._folder = work / model.name
        self._folder.mkdir(parents=True, exist_ok=True)
        for name in _REMEMBERED:
            setattr(
                transcriber.whisper, name, self._remembering(getattr(transcriber.whisper, name))
            )

    def _remembering(self, method: Callable[..., Any]) -> Callable[..., Any]:
        # Encoding costs the most and has no options, so only the others go stale with the rules.
        rules = "" if method.__name__ == "encode" else LISTENING_RULES

        def call(array: np.ndarray, *args: Any, **options: Any) -> Any:
            key = hashlib.sha256(array.tobytes() + repr((rules, args, options)).encode())
            path = self._folder / f"{method.__name__}-{key.hexdigest()[:24]}.pickle"
            if path.exists():
                answer, seconds = pickle.loads(path.read_bytes())
                self.saved += seconds
                return answer
            start = time.process_time()
            answer = method(array, *args, **options)
            partial = path.with_suffix(f".partial-{os.getpid()}")
            partial.write_bytes(pickle.dumps((answer, time.process_time() - start)))
            partial.replace(path)
            return answer

        return call
