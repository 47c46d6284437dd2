"""Whisper's encoder, language detector, decoder and aligner, one window at a time."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from singable.audio import SAMPLE_RATE, Samples
from singable.batching import Batcher
from singable.errors import InvalidInputError, ModelUnavailableError

WINDOW_SECONDS = 30
WINDOW_SAMPLES = WINDOW_SECONDS * SAMPLE_RATE

# Holds 30 s of fast singing. A loop stops here; real words that do not fit go to the next window.
MAX_TOKENS = 176

# The step of the encoding's frames, and of timestamps.
FRAME_SECONDS = 0.02
# The beams share each read of the weights, so on a CPU five cost a third more than one.
_BEAMS = 5
# A CPU is kept busy by one window. Batches there would only take memory.
WINDOWS_PER_BATCH = {"cpu": 1, "cuda": 8}
# Languages that Whisper lists under another code, or writes as their close neighbour.
_WHISPER_CODES = {"fil": "tl", "jv": "jw", "nb": "no", "sh": "hr", "gsw": "de", "sco": "en"}

Encoding = NDArray[np.float32]  # (frames, width)


@dataclass(frozen=True, slots=True)
class Decoded:
    """What the decoder wrote: text tokens (ints) between times in seconds (floats)."""

    tokens: tuple[int | float, ...]
    mean_log_probability: float
    no_speech_probability: float
    ran_out: bool = False  # Of tokens.


@dataclass(frozen=True, slots=True)
class Steering:
    """What a decoding must avoid: some tokens, repeating itself, and going on too long."""

    banned: tuple[int, ...] = ()
    repetition_penalty: float = 1.0
    max_tokens: int = MAX_TOKENS


@dataclass(frozen=True, slots=True)
class AlignedToken:
    """A token that ends before character `stop` of its text, and when it was sung."""

    stop: int
    start: float
    end: float
    probability: float


class Whisper:
    """A CTranslate2 conversion of Whisper. One `encode` serves any number of the other calls.

    Threads may share it, and their windows are then encoded and decoded in batches.
    """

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
        self._encoder = Batcher(self._encode_all, WINDOWS_PER_BATCH[kind])
        self._decoder = Batcher(self._decode_all, WINDOWS_PER_BATCH[kind])

    def language_code(self, language: str) -> str:
        """Whisper's code for a tag such as `en` or `pt-BR`, or else for its macrolanguage."""
        for code in _nearest_codes(language.replace("_", "-").partition("-")[0].lower()):
            is_listed = len(code) <= 3 and self._vocabulary.token_to_id(f"<|{code}|>") is not None
            if is_listed if self._model.is_multilingual else code == "en":
                return code
        raise InvalidInputError(
            f"Whisper does not know the language {language!r}: give a code such as en or ko"
        )

    def encode(self, samples: Samples) -> Encoding:
        padded = np.pad(samples, (0, WINDOW_SAMPLES - len(samples)))
        return self._encoder(self._spectrogram(padded, padding=0))

    def detect_language(self, encoding: Encoding) -> dict[str, float]:
        """Each language's probability in a window, or in any slice of its frames."""
        if not self._model.is_multilingual:
            return {"en": 1.0}
        ranked = self._model.detect_language(_batch([encoding]))[0]
        return {token.strip("<|>"): probability for token, probability in ranked}

    def decode(self, encoding: Encoding, language: str, steering: Steering) -> Decoded:
        """The window's tokens. No earlier text is given, so a mistake cannot spread."""
        return self._decoder((encoding, language, steering), kind=steering)

    def align(
        self, encoding: Encoding, language: str, text: str, seconds: float
    ) -> list[AlignedToken]:
        """The tokens of `text`, timed within the window's first `seconds`."""
        tokens = self._vocabulary.encode(f" {text}", add_special_tokens=False)
        start = self._tokenizer(language).sot_sequence
        spectrogram_frames = 2 * round(seconds / FRAME_SECONDS)
        [result] = self._model.align(_batch([encoding]), start, [tokens.ids], spectrogram_frames)
        places, frames = np.array(result.alignments).T
        # The path has one row more than there are tokens: that of the end of the text.
        firsts = np.searchsorted(places, range(len(tokens.ids) + 1)).clip(max=len(frames) - 1)
        times = (frames[firsts] * FRAME_SECONDS).tolist()
        return [
            AlignedToken(stop - 1, times[place], times[place + 1], result.text_token_probs[place])
            for place, (_, stop) in enumerate(tokens.offsets)
        ]

    def spell(self, tokens: list[int]) -> str:
        # A cut can fall inside a character that takes several tokens.
        return " ".join(self._vocabulary.decode(tokens).replace("\ufffd", "").split())

    def first_token(self, text: str) -> int:
        return int(self._vocabulary.encode(text, add_special_tokens=False).ids[0])

    def _encode_all(self, spectrograms: list[Samples]) -> list[Encoding]:
        import ctranslate2

        output = self._model.encode(_batch(spectrograms), to_cpu=True)
        floats = output.to(ctranslate2.DataType.float32)
        return [encoding.copy() for encoding in np.asarray(floats)]

    def _decode_all(self, calls: list[tuple[Encoding, str, Steering]]) -> list[Decoded]:
        steering = calls[0][2]
        results = self._model.generate(
            _batch([encoding for encoding, _, _ in calls]),
            [self._tokenizer(language).sot_sequence for _, language, _ in calls],
            beam_size=_BEAMS,
            max_length=2 * steering.max_tokens,  # CTranslate2 keeps half for the prompt.
            # Whisper's own limit of a second makes it write something over an intro.
            max_initial_timestamp_index=round(WINDOW_SECONDS / FRAME_SECONDS),
            suppress_tokens=[*self._suppressed, *steering.banned],
            repetition_penalty=steering.repetition_penalty,
            return_scores=True,
            return_no_speech_prob=True,
        )
        zero = self._tokenizer("en").timestamp_begin
        return [
            Decoded(
                tuple(t if t < zero else (t - zero) * FRAME_SECONDS for t in one.sequences_ids[0]),
                one.scores[0],
                one.no_speech_prob,
                ran_out=len(one.sequences_ids[0]) >= steering.max_tokens,
            )
            for one in results
        ]

    def _tokenizer(self, language: str) -> Any:
        from faster_whisper.tokenizer import Tokenizer

        return Tokenizer(self._vocabulary, self._model.is_multilingual, "transcribe", language)


def _nearest_codes(code: str) -> Iterator[str]:
    """The code, then its shortest form, then that of the macrolanguage: `arz` leads to `ar`."""
    yield _WHISPER_CODES.get(code, code)
    from iso639 import Language, LanguageNotFoundError  # Slow to import.

    with suppress(LanguageNotFoundError):
        language = Language.match(code)
        for one in (language, Language.from_part3(language.macrolanguage or language.part3)):
            yield _WHISPER_CODES.get(short := one.part1 or one.part3, short)


def _batch(arrays: list[NDArray[np.float32]]) -> Any:
    import ctranslate2

    return ctranslate2.StorageView.from_array(np.ascontiguousarray(np.stack(arrays)))
