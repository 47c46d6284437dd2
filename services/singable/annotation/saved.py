"""A trained annotator is a folder. Its manifest, written last, says which kind it is."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from singable.errors import InvalidInputError
from singable.models.repository import write_json

MANIFEST = "annotator.json"
EXAMPLES = "examples.jsonl"
PHRASES = "phrases.json.gz"
NETWORK = "seq2seq.safetensors"
ADAPTER = "adapter.safetensors"
FORMAT = 1


def check_unused(folder: Path) -> None:
    """Refuse a folder that already holds an annotator."""
    if folder.exists() and (not folder.is_dir() or (folder / MANIFEST).exists()):
        raise InvalidInputError(f"{folder} is taken: remove it, or choose another --output")


@contextmanager
def saving(folder: Path, kind: str, **settings: Any) -> Iterator[None]:
    """Save an annotator: the block writes its files, and the manifest follows if it succeeds."""
    folder.mkdir(parents=True, exist_ok=True)
    yield
    write_json(folder / MANIFEST, {"format": FORMAT, "kind": kind, **settings})


def read_manifest(folder: Path) -> dict[str, Any]:
    manifest = dict(json.loads((folder / MANIFEST).read_text(encoding="utf-8-sig")))
    if manifest["format"] != FORMAT:
        raise ValueError("another version of Singable trained it")
    return manifest
