from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from singable.annotation.lstm import LstmNetwork
from singable.annotation.saved import read_manifest
from singable.annotation.seq2seq import Seq2SeqAnnotator
from singable_export.annotation.network import Seq2Seq
from singable_export.annotation.sizes import SIZES


def test_numpy_agrees_with_torch_on_stacked_layers(tmp_path):
    torch.manual_seed(0)
    network = Seq2Seq(20, replace(SIZES["paper"], embedding=12, hidden=16)).eval()
    save_file(network.state_dict(), tmp_path / "weights")
    results = []
    for each in (network, LstmNetwork(tmp_path / "weights")):
        memory, state = each.read([5, 9, 7, 3])
        _, _, state = each.step(memory, state, np.array([2]))
        results.append(each.step(memory, state[:, :, [0, 0]], np.array([8, 11])))
    for theirs, ours in zip(*results, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_padding_changes_nothing():
    network = Seq2Seq(20, replace(SIZES["paper"], embedding=12, hidden=16)).eval()
    alone = network(torch.tensor([[5, 3]]), torch.tensor([[2, 8]]))
    batch = network(torch.tensor([[5, 3, 0], [6, 7, 3]]), torch.tensor([[2, 8, 0], [2, 9, 9]]))
    torch.testing.assert_close(batch[:2], alone)


@pytest.mark.slow
def test_it_learns_and_shows_where_it_looks(export, pairs_file, slang, tmp_path):
    command = "train-annotator", "seq2seq", pairs_file, "--output", tmp_path, "--epochs", 40
    assert export(*command) == 0
    perplexities = read_manifest(tmp_path)["dev_perplexities"]
    assert min(perplexities) < 1.2 < perplexities[0]
    annotator = Seq2SeqAnnotator.load(tmp_path)
    answers = annotator.explain([pair.excerpt for pair in slang[1]])
    assert sum(a.text == pair.annotation for a, pair in zip(answers, slang[1], strict=True)) >= 8
    attention = annotator.attend("I sold her whip")
    assert attention.weights.shape == (5, 5)
    np.testing.assert_allclose(attention.weights.sum(axis=1), 1, atol=1e-5)
    plot = "plot-attention", tmp_path, "I sold her $whip$", "--output"
    assert export(*plot, tmp_path / "plot.svg") == 0
    assert "whip" in (tmp_path / "plot.svg").read_text("utf-8")
    assert export(*plot, tmp_path / "plot.doc") == 1
