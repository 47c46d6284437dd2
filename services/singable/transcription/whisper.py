"""Whisper's encoder, language detector and decoder, one window at a time."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NewType

import numpy as np

from singable.errors import InvalidInputError, ModelUnavailableError
from singable.transcription.audio import SAMPLE_RATE, Samples

WINDOW_SECONDS = 30
WINDOW_SAMPLES = WINDOW_SECONDS * SAMPLE_RATE

# Holds 30 s of fast singing. A loop stops here; real words that do not fit go to the next window.
MAX_TOKENS = 176

_SECONDS_PER_TIMESTAMP = 0.02
# Standard codes for languages that Whisper lists under another.
_WHISPER_CODES = {"fil": "tl", "jv": "jw", "nb": "no"}

Encoding = NewType("Encoding", object)


@dataclass(frozen=True, slots=True)
class Decoding:
    """What the decoder wrote: text tokens (ints) between times in seconds (floats)."""

    tokens: tuple[int | float, ...]
    mean_log_probability: float
    no_speech_probability: float


class Whisper:
    """A CTranslate2 conversion of Whisper. One `encode` serves any number of the other calls."""

    def __init__(self, folder: Path, device: str, threads: int | None) -> None:
        import ctranslate2
        import tokenizers
        from faster_whisper.feature_extractor import FeatureExtractor

        for name in ("model.bin", "tokenizer.json", "preprocessor_config.json"):
            if not (folder / name).is_file():
                raise ModelUnavailableError(f"{folder} is not a Whisper model: it has no {name}")
        kind, _, index = device.partition(":")
        try:
            self._model = ctranslate2.models.Whisper(
                os.fspath(folder),
                device=kind,
                device_index=int(index or 0),
                compute_type="auto",
                intra_threads=threads or 0,
            )
            self._vocabulary = tokenizers.Tokenizer.from_file(os.fspath(folder / "tokenizer.json"))
            preprocessor = json.loads((folder / "preprocessor_config.json").read_bytes())
            self._spectrogram = FeatureExtractor(feature_size=preprocessor["feature_size"])
        except Exception as error:  # tokenizers raises nothing narrower.
            reason = " ".join(str(error).split())
            raise ModelUnavailableError(
                f"the Whisper model in {folder} cannot be loaded on {device}: {reason}"
            ) from error
        # Without "♪" and brackets, Whisper has to write the words instead of describing the music.
        english = self._tokenizer("en")
        self._suppressed = [
            *english.non_speech_tokens,
            *(english.sot, english.sot_prev, english.sot_lm, english.no_speech),
            *(english.transcribe, english.translate),
        ]

    def language_code(self, language: str) -> str:
        """Whisper's code for a tag such as `en`, `pt-BR` or `zh_Hant`."""
        code = language.replace("_", "-").partition("-")[0].lower()
        code = _WHISPER_CODES.get(code, code)
        if self._model.is_multilingual:
            known = len(code) <= 3 and self._vocabulary.token_to_id(f"<|{code}|>") is not None
        else:
            known = code == "en"
        if not known:
            raise InvalidInputError(
                f"Whisper does not know the language {language!r}: give a code such as en or ko"
            )
        return code

    def encode(self, samples: Samples) -> Encoding:
        import ctranslate2

        padded = np.pad(samples, (0, WINDOW_SAMPLES - len(samples)))
        features = np.ascontiguousarray(self._spectrogram(padded, padding=0)[np.newaxis])
        return Encoding(self._model.encode(ctranslate2.StorageView.from_array(features)))

    def detect_language(self, encoding: Encoding) -> dict[str, float]:
        if not self._model.is_multilingual:
            return {"en": 1.0}
        ranked = self._model.detect_language(encoding)[0]
        return {token.strip("<|>"): probability for token, probability in ranked}

    def decode(self, encoding: Encoding, language: str) -> Decoding:
        """Greedy and with no earlier text, so a mistake cannot spread to the next window."""
        tokenizer = self._tokenizer(language)
        result = self._model.generate(
            encoding,
            [tokenizer.sot_sequence],
            beam_size=1,
            max_length=2 * MAX_TOKENS,  # CTranslate2 keeps half for the prompt.
            suppress_tokens=self._suppressed,
            return_scores=True,
            return_no_speech_prob=True,
        )[0]
        zero = tokenizer.timestamp_begin
        tokens = tuple(
            token if token < zero else (token - zero) * _SECONDS_PER_TIMESTAMP
            for token in result.sequences_ids[0]
        )
        return Decoding(tokens, result.scores[0], result.no_speech_prob)

    def spell(self, tokens: list[int]) -> str:
        # A cut can fall inside a character that takes several tokens.
        return str(self._vocabulary.decode(tokens)).replace("\ufffd", "").strip()

    def _tokenizer(self, language: str) -> Any:
        from faster_whisper.tokenizer import Tokenizer

        return Tokenizer(self._vocabulary, self._model.is_multilingual, "transcribe", language)
