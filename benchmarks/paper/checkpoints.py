"""Each finished stage of a long benchmark, kept on disk, so that a run can be resumed."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from singable.files import atomic_write
from singable.terminal import notice


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, name: str, make: Callable[[], Any]) -> Any:
        """The result of `make`, tensors and plain values, from disk if any run has stored it."""
        path = self._folder / f"{name}.pt"
        if not path.exists():
            started = time.process_time()
            made = make()
            with atomic_write(path) as file:
                torch.save(made, file)
            notice(f"{name}: {time.process_time() - started:.0f} CPU seconds")
        return torch.load(path, mmap=True)
