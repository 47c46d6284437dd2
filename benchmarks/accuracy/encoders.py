"""Line encoders side by side: how well each finds a line's translation, and what it costs.

python -m benchmarks.accuracy.encoders [--split dev] [--lines 300]
"""

import json
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from benchmarks.common.datasets import Datasets
from singable import Engine
from singable.lyrics import Line
from singable.models.embedded import MOST_LOOK_UPS
from singable.models.hub import download
from singable.models.profiles import SHIPPED_PARTS, WORDS_PART
from singable.models.vectors import Vectors, meaning_of, unit
from singable.models.word_table import WordTable
from singable.sources.pairs import LinePair, read_pairs
from singable_export.shipped.data import arguments

MPNET = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
LABSE = "sentence-transformers/LaBSE"
SMALL_LANGUAGES = {"az", "et", "ga", "is", "lt", "mt", "sl", "sq"}
SETS: dict[str, Callable[[LinePair], bool]] = {
    "Eurovision": lambda one: one.source == "eurovision_literal" and one.b.language == "en",
    "Small languages": lambda one: bool(SMALL_LANGUAGES & {one.a.language, one.b.language}),
    "K-pop": lambda one: one.source == "bts_literal",
    "Japanese to Chinese": lambda one: (one.a.language, one.b.language) == ("ja", "zh"),
    "Korean hymns": lambda one: "hymn" in one.source and one.a.language == "ko",
    "Czech musicals": lambda one: one.source == "musicals_cs_en",
}

Encode = Callable[[Sequence[Line]], Vectors]


def untrained(name: str) -> Encode:
    """A hub model in torch, pooled as its makers do: by the mean, or LaBSE by its first token."""
    folder = download(name)
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)

    @torch.no_grad()
    def encode(lines: Sequence[Line]) -> Vectors:
        order, vectors = np.argsort([len(line.text) for line in lines]), []
        for rows in np.array_split(order, len(lines) // 16 + 1):
            batch = tokenizer([lines[at].text for at in rows], padding=True, return_tensors="pt")
            output = model(**batch)
            summed = (output.last_hidden_state * batch["attention_mask"][..., None]).sum(dim=1)
            vectors.append(output.pooler_output if name == LABSE else summed)
        return unit(torch.cat(vectors).numpy()[np.argsort(order)])

    return encode


def served(profile: str, work: Path) -> Encode:
    models = Engine.open(work / "none", profile=profile, threads=1).models
    for _ in range(MOST_LOOK_UPS + 1):  # Until it has loaded its whole vocabulary.
        models.encode([Line("la", "en", 1)])
    return lambda lines: meaning_of(models.encode(lines))


def word_table() -> Encode:
    table = WordTable(SHIPPED_PARTS / "minilm-labse" / WORDS_PART)
    return lambda lines: table.encode([line.text for line in lines])


def mean_reciprocal_rank(pairs: Sequence[LinePair], encode: Encode) -> float:
    """Of each line's translation among all the set's, with each side centred."""
    a, b = (encode(side) for side in ([one.a for one in pairs], [one.b for one in pairs]))
    cosines = unit(a - a.mean(axis=0)) @ unit(b - b.mean(axis=0)).T
    return round(float(np.mean(1 / (cosines >= cosines.diagonal()[:, None]).sum(axis=1))), 3)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--lines", type=int, default=300, help="pairs in each set")
    args = parser.parse_args()
    folder = Datasets(args.data, args.work).folder
    files = (folder / name / f"{args.split}.jsonl" for name in ("pop/pairs", "pairs"))
    pairs = [pair for file in files for pair in read_pairs(file)]
    sets = {}
    for name, belongs in SETS.items():
        if own := list({pair.b.text: pair for pair in pairs if belongs(pair)}.values()):
            sets[name] = random.Random(0).sample(own, min(len(own), args.lines))

    torch.set_num_threads(1)
    encoders: dict[str, Callable[[], Encode]] = {
        "minilm": lambda: served("minilm", args.work),
        "minilm-labse": lambda: served("minilm-labse", args.work),
        "The word table alone": word_table,
        "mpnet, untrained": lambda: untrained(MPNET),
        "LaBSE, untrained": lambda: untrained(LABSE),
    }
    figures: dict[str, dict[str, float]] = {}
    for name, load in encoders.items():
        encode = load()
        encode([pairs[0].a])
        start = time.process_time()
        figures[name] = {key: mean_reciprocal_rank(own, encode) for key, own in sets.items()}
        lines = 2 * sum(map(len, sets.values()))
        figures[name]["lines_a_cpu_second"] = round(lines / (time.process_time() - start))
        print(name, figures[name], flush=True)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
