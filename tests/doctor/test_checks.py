"""`singable doctor` passes a sound installation, and fails each stage that is broken."""

import sqlite3
import tomllib
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from singable.audio import recording
from singable.chamfer import scanner
from singable.doctor import CHECKS, examine, sample, search
from singable.doctor.audio import edit_distance
from singable.matching import aligners


def finding(engine, stage):
    return next(examine(engine, [stage]))


def test_a_sound_installation_passes_with_no_catalogue(open_engine, whisper_folder, tmp_path):
    with open_engine(tmp_path / "none") as engine:
        findings = list(examine(engine))
    assert {(one.stage, one.status) for one in findings} == {(name, "ok") for name in CHECKS}
    assert all(one.runtime and one.precision and one.milliseconds > 0 for one in findings)
    assert {one.stage: one for one in findings}["encode"].parity.reference == "torch in float32"
    assert not (tmp_path / "none").exists()


def spoil(monkeypatch, owner, name, change):
    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given, **named: change(real(*given, **named)))


def test_a_decoder_that_is_a_sample_late_fails(engine, monkeypatch):
    spoil(monkeypatch, recording, "decode", lambda one: replace(one, samples=one.samples[1:]))
    assert finding(engine, "decode").status == "failed"


def test_words_that_were_not_sung_count_against_the_listening():
    sung = ["the", "night", "train", "leaves"]
    heard = [sung, sung[1:], ["oh", *sung], ["the", "light", "rain", "leaves"], []]
    assert [edit_distance(one, sung) for one in heard] == [0, 1, 1, 2, 4]


def test_a_segmenter_that_is_two_words_late_fails(engine, monkeypatch):
    spoil(monkeypatch, engine.models, "segment", lambda runs: [np.roll(runs[0], 2)])
    assert finding(engine, "segment").status == "failed"


@pytest.mark.parametrize(
    "change", [lambda vectors: vectors[::-1], lambda vectors: vectors * np.nan]
)
def test_an_encoder_that_gives_other_vectors_fails(engine, monkeypatch, change):
    spoil(monkeypatch, engine.models.graphs, "encode", change)
    assert finding(engine, "encode").status == "failed"


def test_other_weights_are_held_to_their_own_graph(engine, monkeypatch):
    graphs = engine.models.graphs
    monkeypatch.setattr(graphs, "recipe", replace(graphs.recipe, trained="my own"))
    found = finding(engine, "encode")
    assert (found.status, found.parity.reference) == ("ok", "the float32 graph on the CPU")


def test_a_scan_that_is_slightly_off_fails(engine, monkeypatch):
    spoil(monkeypatch, scanner, "chamfer", lambda scores: (scores[0] * 1.001, scores[1]))
    assert finding(engine, "scan").status == "failed"


def test_a_rerank_that_is_slightly_off_fails(engine, monkeypatch):
    def change(found):
        return found._replace(paths=replace(found.paths, totals=found.paths.totals + 0.01))

    spoil(monkeypatch, aligners, "_natively", change)
    assert finding(engine, "rerank").status == "failed"


def test_stored_vectors_are_held_to_the_models_and_nothing_is_written(engine, catalogue):
    before = (file := catalogue / "catalogue.sqlite").read_bytes()
    assert finding(engine, "catalogue").status == "ok"
    assert file.read_bytes() == before
    with closing(sqlite3.connect(file)) as sql, sql:
        sql.execute("UPDATE vectors SET vectors = randomblob(length(vectors))")
    assert finding(engine, "catalogue").status == "failed"


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_missing_gpu_is_named_and_the_other_stages_are_still_checked(open_engine, catalogue):
    with open_engine(catalogue, device="cuda") as engine:
        scan, rerank = examine(engine, ["rerank", "scan"])
    assert (scan.status, rerank.status) == ("failed", "ok")
    assert "cannot search on cuda:0" in scan.note


@pytest.mark.parametrize(("share", "status"), [(0.85, "ok"), (0.5, "warning")])
def test_a_gpu_is_held_to_its_bandwidth(engine, monkeypatch, share, status):
    """The card's figures are made up. tests/chamfer runs the code that measures them."""
    from singable.doctor import bandwidth

    figures = {"kernel_ms": 2, "speedup_over_torch": 4, "share_of_bandwidth": share}
    monkeypatch.setattr(search, "search_device", lambda _: "cuda")
    monkeypatch.setattr(search, "resident", lambda *given: scanner.CpuScanner(*given[:3], 1))
    monkeypatch.setattr(bandwidth, "gpu_name", lambda _: "L4")
    monkeypatch.setattr(bandwidth, "songs_that_fit", lambda *_: 9)
    monkeypatch.setattr(bandwidth, "time_scan", lambda *_: figures)
    found = finding(engine, "scan")
    assert (found.status, found.device) == (status, "L4")
    assert f"{share:.0%} of the memory's bandwidth" in found.note


def test_the_wheel_holds_the_sample(pytestconfig):
    patterns = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["tool"][
        "setuptools"
    ]
    for file in sample.RECORDING, sample.VECTORS:
        assert any(map(file.match, patterns["package-data"]["*"]))
