"""Find a model's files: in a folder of the user's, or on the Hugging Face hub."""

from pathlib import Path

from huggingface_hub import snapshot_download

from singable.errors import ModelUnavailableError

# Repositories hold the same weights in up to five formats; one is enough.
WANTED_FILES = ["*.json", "*.txt", "*.jinja", "*.model", "model.safetensors"]
UNWANTED_FILES = ["*/*"]
NEEDED_FILES = ["config.json", "model.safetensors", "tokenizer.json"]


def fetch(model: str) -> Path:
    folder = Path(model) if Path(model).is_dir() else _download(model)
    if missing := [name for name in NEEDED_FILES if not (folder / name).is_file()]:
        raise ModelUnavailableError(f"the model {model} lacks {' and '.join(missing)}")
    return folder


def _download(model: str) -> Path:
    try:
        return Path(
            snapshot_download(model, allow_patterns=WANTED_FILES, ignore_patterns=UNWANTED_FILES)
        )
    except Exception as error:  # The hub client lets its HTTP library's own errors through.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelUnavailableError(
            f"cannot get the model {model}: it is not a folder, and the download from "
            f"the Hugging Face hub failed ({cause})"
        ) from error
