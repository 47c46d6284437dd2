"""Convert a Whisper checkpoint to CTranslate2, which faster-whisper runs."""

from pathlib import Path

from ctranslate2.converters import TransformersConverter


def convert_whisper(checkpoint: Path, output: Path) -> None:
    converter = TransformersConverter(
        str(checkpoint), copy_files=["tokenizer.json", "preprocessor_config.json"]
    )
    converter.convert(str(output), quantization="int8")
