"""Chooses the scanner for a device. Only a GPU's brings in torch."""

import numpy as np
from numpy.typing import NDArray

from singable.chamfer.packed import PackedSongs, Scores
from singable.chamfer.scanner import CpuScanner, Scanner
from singable.errors import ModelUnavailableError


def resident(
    songs: PackedSongs,
    groups: NDArray[np.int32],
    sizes: Scores,
    device: str = "cpu",
    threads: int | None = None,
) -> Scanner:
    """A scanner that keeps the songs on `device`, which is cpu, cuda or cuda:N.

    `groups` and `sizes` have a value for each song, which `Scanner.best` normalises by.
    """
    if device == "cpu":
        return CpuScanner(songs, groups, sizes, threads)
    kind, colon, number = device.partition(":")
    if kind != "cuda" or (colon and not number.isdecimal()):
        raise ValueError(f"device must be cpu, cuda or cuda:N, not {device!r}")
    try:
        from singable.chamfer import cuda_scanner
    except ImportError as error:
        raise ModelUnavailableError(
            f"searching on {device} needs torch and Triton ({error}): pip install 'singable[gpu]'"
        ) from error
    return cuda_scanner.on_gpu(songs, groups, sizes, int(number or 0))
