import json
import random
from contextlib import contextmanager
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

from singable import Progress, SingableError
from singable.models.profiles import PROFILES
from singable.models.tokens import LineTokenizer
from singable.sources.pairs import read_pairs
from singable_export.line_encoder import load_line_encoder
from singable_export.training import TrainingOptions, contrastive_loss, train_encoder

OPTIONS = TrainingOptions(rank=4, epochs=12, batch_size=16, learning_rate=0.01, seed=0)


class StopAt(Progress):
    def __init__(self, step):
        self.step, self.seen = step, []

    @contextmanager
    def task(self, description, total=None):
        def report(done):
            self.seen.append(done)
            if done == self.step:
                raise KeyboardInterrupt

        yield report


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """A toy language that swaps each letter for another."""
    chance, swap = random.Random(0), str.maketrans("abcdefgh", "stuvwxyz")
    lines = ["".join(chance.choices("abcdefgh", k=4)) for _ in range(64)]
    rows = [
        {"line_a": a.translate(swap), "lang_a": "de", "line_b": a, "lang_b": "en"} for a in lines
    ]
    path = tmp_path_factory.mktemp("pairs") / "pairs.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return read_pairs(path)


@pytest.fixture(scope="module")
def profile(tiny_backbone):
    return replace(PROFILES["large"], backbone=str(tiny_backbone))


@torch.no_grad()
def loss_of(encoder, backbone, pairs):
    texts = [line.text for pair in pairs for line in (pair.a, pair.b)]
    [(order, ids, mask)] = LineTokenizer(backbone / "tokenizer.json", "query: ").batches(
        texts, 9999
    )
    vectors = encoder(torch.from_numpy(ids), torch.from_numpy(mask), torch.full((len(texts),), 2))
    return contrastive_loss(vectors, torch.tensor(order) // 2).item()


@pytest.mark.parametrize("rank", [0, 4], ids=["frozen", "adapted"])
def test_training_lowers_the_loss_and_merging_keeps_it(
    pairs, profile, tiny_backbone, tmp_path, rank
):
    parts = train_encoder(pairs, profile, tmp_path, replace(OPTIONS, rank=rank), "cpu", Progress())
    assert any("backbone" in name for name in load_file(parts)) == bool(rank)
    trained = load_line_encoder(tiny_backbone, parts)
    loss = loss_of(trained, tiny_backbone, pairs)
    assert loss < loss_of(load_line_encoder(tiny_backbone, None), tiny_backbone, pairs) - 0.3
    trained.merge_adapters()
    assert loss_of(trained, tiny_backbone, pairs) == pytest.approx(loss, abs=1e-3)


@pytest.mark.slow
def test_a_resumed_run_ends_where_an_unbroken_one_does(pairs, profile, tmp_path):
    whole = train_encoder(pairs, profile, tmp_path / "whole", OPTIONS, "cpu", Progress())
    with pytest.raises(KeyboardInterrupt):
        train_encoder(pairs, profile, tmp_path, OPTIONS, "cpu", StopAt(25))
    with pytest.raises(SingableError, match="other pairs or options"):
        train_encoder(pairs[1:], profile, tmp_path, OPTIONS, "cpu", Progress())
    watcher = StopAt(None)
    resumed = train_encoder(pairs, profile, tmp_path, OPTIONS, "cpu", watcher)
    assert watcher.seen[0] == 21
    torch.testing.assert_close(load_file(resumed), load_file(whole))


def test_parts_for_another_backbone_are_refused(tiny_backbone):
    with pytest.raises(SingableError, match="does not fit this backbone"):
        load_line_encoder(tiny_backbone, PROFILES["minilm"].part("encoder.safetensors"))


def test_a_bad_pairs_file_names_its_row(tmp_path):
    (tmp_path / "pairs.jsonl").write_text('\n{"line_a": "x", "lang_a": "en"}')
    with pytest.raises(SingableError, match="row 2: no 'line_b'"):
        read_pairs(tmp_path / "pairs.jsonl")
