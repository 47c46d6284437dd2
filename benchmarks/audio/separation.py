"""Songs an hour through vocal separation, against Demucs's own `apply_model`.

The network has htdemucs's shape and untrained weights, which take as long. Decoding and resampling
are left out.

python -m benchmarks.audio.separation [--device cuda] [--seconds 240]
"""

import argparse
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from demucs.apply import apply_model
from demucs.htdemucs import HTDemucs
from safetensors.torch import save_file

from benchmarks.common.timing import Runs, median_ms, positive
from singable.transcription import separation

SOURCES = ["drums", "bass", "other", "vocals"]
SIZES = {"dconv_mode": 3, "bottom_channels": 512, "segment": 7.8}
RATE = 44_100


def separator_of(network: torch.nn.Module, device: str) -> separation.Separator:
    recipe = {"args": json.dumps([SOURCES]), "kwargs": json.dumps(SIZES)}
    with TemporaryDirectory() as folder:
        metadata = {"klass": "demucs.htdemucs.HTDemucs", **recipe}
        save_file(network.state_dict(), Path(folder, "untrained.safetensors"), metadata)
        Path(folder, "bag.yaml").write_text("models: [untrained]\n")
        return separation.Separator(Path(folder), device=device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--seconds", type=positive, default=240)
    args = parser.parse_args()
    torch.manual_seed(0)
    network = HTDemucs(SOURCES, **SIZES).eval()
    separator = separator_of(network, args.device)
    network.to(args.device)
    mix = np.random.default_rng(0).standard_normal((2, args.seconds * RATE), np.float32)

    def ours() -> np.ndarray:
        chunks = separation._chunks([mix], separator._chunk_size, separator._stride)
        pieces = separation._cross_faded(separator._voices(chunks), separator._stride)
        return np.concatenate(list(pieces))[: mix.shape[1]]

    def theirs() -> np.ndarray:
        stems = apply_model(network, torch.from_numpy(mix)[None], shifts=0, device=args.device)
        return np.asarray(stems[0, SOURCES.index("vocals")].mean(dim=0).numpy())

    # The last chunks are left out: Demucs pads them on both sides.
    likeness = float(np.corrcoef(np.array([ours(), theirs()])[:, : mix.shape[1] // 2])[0, 1])
    if not likeness > 0.98:
        raise SystemExit(f"Parity failed: the two voices correlate by {likeness:.3f}")
    runs: Runs = {"singable": ours, "apply_model": theirs}
    times = median_ms(runs, 3, time.perf_counter)
    rates = {f"{name}_songs_per_hour": round(3.6e6 / ms) for name, ms in times.items()}
    print(json.dumps(vars(args) | {"correlation": round(likeness, 4)} | rates))


if __name__ == "__main__":
    main()
