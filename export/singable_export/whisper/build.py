"""Builds a Whisper checkpoint into the folder that a `Transcriber` opens."""

import json
import math
import shutil
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from singable.errors import ModelUnavailableError
from singable.models.repository import (
    WHISPER_DECODER,
    WHISPER_DESCRIPTION,
    WHISPER_ENCODER,
    write_json,
)
from singable_export.whisper.graphs import WhisperGraphs

# After this share of the encoder's layers, frames are alike if they hold the same sung sound.
_SHARE_BEFORE_MERGING = 1 / 12
# A deeper model is chosen for its accuracy, and with merged frames turbo skips whole verses.
_MERGED_SHARE, _MOST_LAYERS_TO_MERGE = 0.5, 12
_FEWEST_MULTILINGUAL_TOKENS = 51_865
# Without these, Whisper has to write the words instead of describing the music.
_NOT_SUNG = set('"#()*+/:;<=>@[\\]^_`{|}~「」『』♩♪♫♬♭♮♯')


def build_whisper(checkpoint: Path, output: Path, device: str) -> None:
    """Writes int8 ONNX graphs for a CPU, or a float16 CTranslate2 model for a GPU."""
    config = json.loads((checkpoint / "config.json").read_bytes())
    if config.get("model_type") != "whisper":
        raise ModelUnavailableError(f"{checkpoint} is not a Whisper model")
    if device == "cpu":
        _write_graphs(checkpoint, output, config)
    else:
        from ctranslate2.converters import TransformersConverter

        TransformersConverter(str(checkpoint)).convert(str(output), quantization="float16")
    shutil.copyfile(checkpoint / "tokenizer.json", output / "tokenizer.json")
    vocabulary = Tokenizer.from_file(str(output / "tokenizer.json"))
    write_json(output / WHISPER_DESCRIPTION, _description(config, vocabulary))


def _write_graphs(checkpoint: Path, output: Path, config: dict[str, Any]) -> None:
    output.mkdir(parents=True, exist_ok=True)
    graphs = WhisperGraphs(checkpoint)
    layers = config["encoder_layers"]
    share = _MERGED_SHARE if layers <= _MOST_LAYERS_TO_MERGE else 0
    graphs.write_encoder(output / WHISPER_ENCODER, math.ceil(_SHARE_BEFORE_MERGING * layers), share)
    graphs.write_decoder(output / WHISPER_DECODER, _alignment_heads(checkpoint, config))


def _alignment_heads(checkpoint: Path, config: dict[str, Any]) -> list[list[int]]:
    """The heads whose attention follows the words. Unless they are listed, the upper half's."""
    file = checkpoint / "generation_config.json"
    listed = json.loads(file.read_bytes()).get("alignment_heads") if file.is_file() else None
    layers, heads = config["decoder_layers"], range(config["decoder_attention_heads"])
    return listed or [[layer, head] for layer in range(layers // 2, layers) for head in heads]


def _description(config: dict[str, Any], vocabulary: Tokenizer) -> dict[str, Any]:
    ids = vocabulary.get_vocab()
    end, start, task, no_times = (
        ids[f"<|{name}|>"]
        for name in ("endoftext", "startoftranscript", "transcribe", "notimestamps")
    )
    # The languages lie between the start token and `translate`, which is just before the task.
    is_multilingual = config["vocab_size"] >= _FEWEST_MULTILINGUAL_TOKENS
    languages = range(start + 1, task - 1) if is_multilingual else []
    special = {
        "end": end,
        "start": start,
        "no_speech": no_times - 1,
        "first_time": no_times + 1,
        "languages": {
            name.strip("<|>"): token for name, token in ids.items() if token in languages
        },
        "suppressed": [*_not_sung(vocabulary, end), *range(start, no_times + 1)],
    }
    return {"mel_bands": config["num_mel_bins"], "task": task, "special_tokens": special}


def _not_sung(vocabulary: Tokenizer, end: int) -> list[int]:
    """The tokens that open a sound's label, a note or a speaker's turn."""
    texts = vocabulary.decode_batch([[token] for token in range(end)])
    symbols = {token for token, text in enumerate(texts) if _is_symbols(text)}
    # A note may be spelled in several tokens, the first of which is no text on its own.
    notes = (f"{space}{note}" for note in "♩♪♫♬♭♮♯" for space in ("", " "))
    firsts = {vocabulary.encode(note, add_special_tokens=False).ids[0] for note in notes}
    return sorted(symbols | firsts)


def _is_symbols(text: str) -> bool:
    bare = text.strip()
    return text in (" -", " '") or bare in ("--", "---") or (bool(bare) and bare[0] in _NOT_SUNG)
