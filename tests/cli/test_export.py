import json
from contextlib import closing
from dataclasses import asdict, replace

import pytest
from safetensors.numpy import load, save

from singable import Source
from singable.catalogue import Catalogue, StoredTranscript
from singable.engine import indexing
from singable.lyrics import RawLine
from singable.matching import Scoring, Statistics

HEARD = StoredTranscript("abc", "model#1", "en", None, (RawLine("Salt on the window", 1, 2, 0.5),))


@pytest.fixture
def fitted(engine, runtime, catalogue, examples):
    """A catalogue with statistics and a calibration of its own, a file, and things heard."""
    store, tensors = engine._runtime.catalogue(), load(runtime.encoder().statistics.content)
    statistics = Statistics(save(tensors | {"rarity": tensors["rarity"] * 2}))
    store.put_statistics(statistics.name, statistics.content)
    indexing.use_statistics(engine._runtime, statistics.name)
    fingerprint = store.state().fingerprint
    calibration = replace(Scoring.of(runtime.profile).calibration, fingerprint=fingerprint)
    store.put_calibration(fingerprint, asdict(calibration))
    store.put_transcript(replace(HEARD, audio_sha256="query"))
    heard = Source("heard", transcripts=[HEARD.to_json() | {"used": True}])
    engine.add(examples / "unrelated.txt", heard)
    return catalogue


def contents(location):
    with closing(Catalogue.open(str(location))) as store:
        state = store.state()
        extras = sorted(json.dumps(row, sort_keys=True) for row in store.extras.rows())
        return list(store.songs()), state.fingerprint, state.statistics, extras


@pytest.mark.slow
def test_export_and_add_move_everything_there_and_back(singable, fitted, location, tmp_path):
    file = tmp_path / "all.jsonl"
    for source, target in ((fitted, location), (location, tmp_path / "back")):
        assert singable("export", file, "--catalogue", source).status == 0
        assert singable("add", file, "--catalogue", target).status == 0
        assert contents(target) == contents(fitted)
    assert "8 unchanged" in singable("add", file, "--catalogue", location).err


def test_damaged_extras_are_refused_before_anything_is_added(singable, tmp_path):
    singable("export", tmp_path / "all.jsonl")
    (tmp_path / "all.jsonl.extras").write_text('{"calibration": {"content": {"match": ')
    run = singable("add", tmp_path / "all.jsonl", "--catalogue", tmp_path / "new")
    assert (run.status, "all.jsonl.extras is damaged" in run.err) == (1, True)
    assert not (tmp_path / "new").exists()


def test_a_refit_can_be_undone(singable, fitted, runtime):
    [row] = singable("reindex", "--undo", "--json").rows
    assert row["fingerprint"] == runtime.encoder().fingerprint


def test_migrate_makes_an_empty_catalogue_and_can_be_run_again(singable, location):
    assert [singable("migrate", "--catalogue", location).status for _ in range(2)] == [0, 0]
    assert singable("info", "--json", "--catalogue", location).rows[0]["songs"] == 0
