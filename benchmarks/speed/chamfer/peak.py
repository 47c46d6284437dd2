"""The processor's peak: a kernel's own multiplying instructions, with nothing else to do."""

import ctypes
import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

# The least that adds one register's int8 products to sum `r`, and how many products that is.
_STEPS = {
    "avx512-vnni": (r"vpdpbusd %zmm0, %zmm1, %zmm\r", 64),
    "avx512": (r"vpmaddubsw %zmm0, %zmm1, %zmm15; vpaddw %zmm15, %zmm\r, %zmm\r", 64),
    "avx2": (r"vpmaddubsw %ymm0, %ymm1, %ymm15; vpaddw %ymm15, %ymm\r, %ymm\r", 32),
}
_SUMS = range(2, 14)
_PROGRAM = """
.globl spin
spin:
.irp r, {sums}
{step}
.endr
dec %rdi
jnz spin
vzeroupper
ret
.section .note.GNU-stack, "", @progbits
"""


def at_peak(kernel: str, products: int, threads: int) -> Callable[[], object] | None:
    """A run that makes as many int8 products. None without x86 Linux and an assembler."""
    if kernel not in _STEPS or not shutil.which("cc"):
        return None
    step, products_per_step = _STEPS[kernel]
    with TemporaryDirectory() as folder:
        source, library = Path(folder, "spin.s"), Path(folder, "spin.so")
        source.write_text(_PROGRAM.format(sums=", ".join(map(str, _SUMS)), step=step))
        if subprocess.run(["cc", "-shared", source, "-o", library], capture_output=True).returncode:
            return None
        spin = ctypes.CDLL(str(library)).spin
    rounds = ctypes.c_int64(products // (products_per_step * len(_SUMS) * threads) + 1)
    pool = ThreadPoolExecutor(threads)
    return lambda: list(pool.map(spin, [rounds] * threads))
