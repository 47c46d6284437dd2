"""Write a file or an S3 object so that it appears whole or not at all."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from singable.sources.s3 import S3Path, is_s3


@contextmanager
def saved(name: str) -> Iterator[IO[bytes]]:
    """If the block raises, what was there before is left as it was."""
    if is_s3(name):
        with tempfile.TemporaryFile() as file:
            yield file
            file.seek(0)
            S3Path(name).upload(file)
        return
    if Path(name).exists() and not Path(name).is_file():  # A pipe or a device must stay one.
        with Path(name).open("wb") as file:
            yield file
        return
    path = Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
