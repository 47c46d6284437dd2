"""Time the line encoder against sentence-transformers, with the same weights, lines and threads.

pip install sentence-transformers; python -m benchmarks.speed.encoding [--songs 12] [--threads 1]
"""

import json
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

from benchmarks.common.datasets import Datasets
from benchmarks.common.timing import CLOCKS, Runs, check_parity, median_ms, positive
from singable import Engine
from singable.lyrics import Line, parse_lyrics
from singable.models.hub import with_pin
from singable.models.profiles import ENCODER_PART, Profile
from singable.models.tokens import MAX_TOKENS
from singable.models.vectors import Vectors, meaning_of, unit
from singable_export.hub import fetch
from singable_export.line_encoder import load_line_encoder, syllable_feature
from singable_export.shipped.data import arguments

LARGEST_DISTANCE = 1e-3  # One minus the cosine. The int8 word table alone costs up to 0.0003.
LARGEST_BATCH_EFFECT = 1e-5


class Rival:
    """sentence-transformers as it comes, but for our adapted backbone's weights."""

    def __init__(self, profile: Profile) -> None:
        folder, self._prefix = fetch(profile.backbone), profile.prefix
        self._trained = load_line_encoder(folder, profile.part(ENCODER_PART))
        self._trained.merge_adapters()
        library = import_module("sentence_transformers")
        name, _, commit = with_pin(profile.backbone).partition("@")
        self._model = library.SentenceTransformer(name, revision=commit or None, device="cpu")
        self._model.max_seq_length = MAX_TOKENS
        self._model[0].auto_model.load_state_dict(self._trained.backbone.state_dict(), strict=False)

    def encode(self, lines: list[Line], **options: str) -> Any:
        texts = [self._prefix + line.text for line in lines]
        return self._model.encode(texts, show_progress_bar=False, **options)

    @torch.no_grad()
    def meanings(self, lines: list[Line]) -> Vectors:
        """Its token vectors, pooled as ours are. It is timed with its own cheaper mean."""
        pooled, all_tokens = [], self.encode(lines, output_value="token_embeddings")
        for line, tokens in zip(lines, all_tokens, strict=True):
            feature = syllable_feature(torch.tensor([line.syllables]))
            weights = self._trained.attention(tokens[None], torch.ones(1, len(tokens)), feature)
            pooled.append(self._trained.projection(weights @ tokens))
        return unit(torch.cat(pooled).numpy())


def distinct_lines(text: str) -> list[Line]:
    """A song's lines without repeats, which Singable would skip and the rival would not."""
    return list({line.text: line for line in parse_lyrics(text).lines}.values())


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--songs", type=positive, default=12)
    parser.add_argument("--threads", type=positive, default=torch.get_num_threads())
    parser.add_argument("--repeats", type=positive, default=3)
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu: on a busy machine")
    args = parser.parse_args()
    if not find_spec("sentence_transformers"):
        parser.error("the rival is missing: pip install sentence-transformers")
    rows = Datasets(args.data, args.work).rows("covers/catalogue.jsonl")
    chosen = np.random.default_rng(0).permutation(len(rows))[: args.songs]
    songs = [distinct_lines(rows[at]["lyrics"]) for at in chosen]
    lines = [line for song in songs for line in song]

    torch.set_num_threads(args.threads)
    engine = Engine.open(args.work / "none", threads=args.threads, device="cpu", profile="minilm")
    ours, rival = engine.models, Rival(engine.profile)
    # Singable alone reads a line in capitals as if it were in lower case.
    sample = [line for line in lines[:: len(lines) // 24 + 1] if not line.text.isupper()]
    vectors = ours.encode(sample)
    cosines = (meaning_of(vectors) * rival.meanings(sample)).sum(axis=1)
    distance = check_parity("the cosine to sentence-transformers", cosines, 1, LARGEST_DISTANCE)
    alone = np.concatenate([ours.encode([line]) for line in sample])
    effect = check_parity("lines alone and in a batch", alone, vectors, LARGEST_BATCH_EFFECT)

    runs: Runs = {
        "singable_by_song": lambda: [ours.encode(song) for song in songs],
        "rival_by_song": lambda: [rival.encode(song) for song in songs],
        "singable_at_once": lambda: ours.encode(lines),
        "rival_at_once": lambda: rival.encode(lines),
    }
    times = median_ms(runs, args.repeats, CLOCKS[args.clock])
    figures = {
        "threads": args.threads,
        "lines": len(lines),
        "least_cosine": round(1 - distance, 6),
        "batch_effect": effect,
        **{f"{name}_lines_per_s": round(1000 * len(lines) / ms, 1) for name, ms in times.items()},
        **{
            f"speedup_{way}": round(times[f"rival_{way}"] / times[f"singable_{way}"], 2)
            for way in ("by_song", "at_once")
        },
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
