"""The CUDA kernel without a GPU: interpreted, and compiled for A100 and H100."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

triton = pytest.importorskip("triton")

from triton.backends.compiler import GPUTarget  # noqa: E402
from triton.compiler import ASTSource, make_backend  # noqa: E402
from triton.runtime.jit import create_function_from_signature  # noqa: E402

from singable.chamfer import cuda, op  # noqa: E402

# Every NVIDIA GPU from sm_80 on gives a block at least this much.
SHARED_MEMORY_BYTES = 99 * 1024


def specialisation(target, queries, songs):
    """The type and hint that Triton derives for each argument. A new set is a new compilation."""
    kernel, dtype = cuda.chamfer_kernel, songs[0].dtype
    bind = create_function_from_signature(kernel.signature, kernel.params, make_backend(target))
    scores = torch.empty(1)
    counts = len(queries[3]) - 1, len(queries[0]), len(songs[3]) - 1, len(songs[0]), 0
    constants = {"dim": songs[0].shape[1], **cuda.BLOCKS[dtype]}
    _, derived, _ = bind(*queries, *songs, scores, scores, *counts, **constants)
    return dict(zip(kernel.arg_names, derived, strict=True))


def test_the_interpreted_kernel_passes_the_parity_tests():
    parity = Path(__file__).with_name("test_parity.py")
    # The two largest cases take the interpreter minutes.
    command = [sys.executable, "-m", "pytest", "-q", parity, "-k", "interpreter and not largest"]
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("capability", [80, 90], ids="sm_{}".format)
@pytest.mark.parametrize("dtype", ["int8", "float16"])
def test_the_kernel_compiles_to_tensor_core_code(make_songs, capability, dtype):
    target = GPUTarget("cuda", capability, 32)
    songs = op.to_tensors(make_songs([3], dtype=dtype))
    derived = specialisation(target, songs, songs)
    source = ASTSource(
        cuda.chamfer_kernel,
        signature={name: kind for name, (kind, _) in derived.items()},
        constexprs={name: hint for name, (kind, hint) in derived.items() if kind == "constexpr"},
        attrs={
            (index,): make_backend(target).parse_attr(hint)
            for index, (_, hint) in enumerate(derived.values())
            if isinstance(hint, str)
        },
    )
    compiled = triton.compile(source, target=target, options=cuda.OPTIONS[songs[0].dtype])
    assert compiled.asm["cubin"]
    assert ("wgmma.mma_async" if capability == 90 else "mma.sync") in compiled.asm["ptx"]
    assert "cp.async" in compiled.asm["ptx"]
    assert compiled.metadata.shared <= SHARED_MEMORY_BYTES


def test_new_lengths_and_counts_need_no_new_compilation(make_songs):
    target = GPUTarget("cuda", 90, 32)
    sides = [op.to_tensors(make_songs(lengths)) for lengths in ([1], [16] * 16, [7, 200])]
    sides.append([*sides[1][:3], sides[1][3][1:]])
    first, *others = (specialisation(target, side, side) for side in sides)
    assert all(other == first for other in others)
