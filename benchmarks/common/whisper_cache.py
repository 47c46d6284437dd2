"""A cache of Whisper's outputs on disk, so that a run repeats only what has changed."""

import hashlib
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from singable.files import atomic_write
from singable.transcription import LISTENING_RULES, Transcriber

_CACHED_METHODS = ("encode", "detect_language", "decode", "align")


class CachedWhisper:
    """Puts the cache into a transcriber. `saved` is the CPU time that its hits first took."""

    def __init__(self, transcriber: Transcriber, model: Path, work: Path) -> None:
        self.saved = 0.0
        self._folder = work / model.name
        self._folder.mkdir(parents=True, exist_ok=True)
        for name in _CACHED_METHODS:
            setattr(transcriber.whisper, name, self._cached(getattr(transcriber.whisper, name)))

    def _cached(self, method: Callable[..., Any]) -> Callable[..., Any]:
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
            seconds = time.process_time() - start
            with atomic_write(path) as file:
                pickle.dump((answer, seconds), file)
            return answer

        return call
