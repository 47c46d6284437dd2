"""A warm `singable identify lyrics.txt` beside a sentence-transformers script, as whole processes.

pip install sentence-transformers && python -m benchmarks.speed.command
"""

import json
import os
import subprocess
import sys
import time
from statistics import median

import numpy as np

from benchmarks.common.datasets import Datasets
from singable.index import pack
from singable.matching.sounds import SOUND_DIMS
from singable.models.hub import with_pin
from singable.models.vectors import meaning_of
from singable_export.shipped.data import arguments

QUERY = "examples/paper-boats.ko.txt"
RUNS = 5
PEER = """
import sys, numpy, torch
from sentence_transformers import SentenceTransformer

model, vectors, offsets, query = sys.argv[1:]
songs, offsets = (torch.from_numpy(numpy.load(file)) for file in (vectors, offsets))
lines = [line for line in open(query, encoding="utf-8").read().splitlines() if line.strip()]
ours = SentenceTransformer(model).encode(lines, convert_to_tensor=True, normalize_embeddings=True)
similar = songs @ ours.T
forward = torch.segment_reduce(similar, "max", offsets=offsets).mean(dim=1)
backward = torch.segment_reduce(similar.amax(dim=1), "mean", offsets=offsets)
print((forward + backward).topk(5))
"""


def seconds_of(command: list[str]) -> float:
    start = time.perf_counter()
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}  # Spares the script its calls to the hub.
    subprocess.run([sys.executable, *command], check=True, capture_output=True, env=offline)
    return time.perf_counter() - start


def main() -> None:
    from huggingface_hub import snapshot_download

    args = arguments(__doc__).parse_args()
    engine = Datasets(args.data, args.work).catalogue("covers")
    name, _, commit = with_pin(engine.profile.backbone).partition("@")
    model = snapshot_download(name, revision=commit, allow_patterns=["*.json", "model.safetensors"])
    # The script is given our line vectors, of its own width and type: only its time is compared.
    index = engine.snapshot().searcher.index
    songs = pack([lyrics for _, lyrics in index.entries(np.flatnonzero(index.alive))])
    stored = [str(args.work / name) for name in ("peer-vectors.npy", "peer-offsets.npy")]
    np.save(stored[0], meaning_of(songs.vectors[:, SOUND_DIMS:].astype(np.float32)))
    np.save(stored[1], songs.offsets)

    ours = ["-m", "singable", "identify", QUERY, "--catalogue", engine.settings.catalogue]
    theirs = ["-c", PEER, model, *stored, QUERY]
    _warming, *runs = [(seconds_of(ours), seconds_of(theirs)) for _ in range(RUNS + 1)]
    singable, peer = (round(median(times), 2) for times in zip(*runs, strict=True))
    print(json.dumps({"singable_s": singable, "peer_s": peer, "share": round(singable / peer, 3)}))


if __name__ == "__main__":
    main()
