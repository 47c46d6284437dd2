"""Each finished stage of a long benchmark, kept on disk, so that a run can be resumed."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from singable.terminal import notice


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder

    def get(self, name: str, make: Callable[[], Any]) -> Any:
        """`make` gives tensors and plain values, and is called only if no run has done so yet."""
        path = self._folder / f"{name}.pt"
        if not path.exists():
            started = time.process_time()
            torch.save(make(), path.with_suffix(".new"))
            path.with_suffix(".new").replace(path)
            notice(f"{name}: {time.process_time() - started:.0f} CPU seconds")
        return torch.load(path, mmap=True)
