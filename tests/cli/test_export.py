"""Moving a catalogue, and changing its models."""

import shutil
from dataclasses import replace

import pytest
from safetensors.numpy import load_file, save_file

from singable.models.profiles import PROFILES, STATISTICS_PART
from tests.cli.conftest import contents


@pytest.mark.slow
def test_export_and_add_move_everything_there_and_back(singable, fitted, location, tmp_path):
    file = tmp_path / "all.jsonl"
    for source, target in ((fitted, location), (location, tmp_path / "back")):
        assert singable("export", file, "--catalogue", source).status == 0
        assert singable("add", file, "--catalogue", target).status == 0
        assert contents(target) == contents(fitted)
    assert "8 unchanged" in singable("add", file, "--catalogue", location).err


def test_an_export_to_stdout_is_whole(singable, fitted, tmp_path):
    run = singable("add", "-", "--catalogue", tmp_path / "moved", stdin=singable("export").out)
    assert (run.status, contents(tmp_path / "moved")) == (0, contents(fitted))


def test_damaged_extras_are_refused_before_anything_is_added(singable, tmp_path):
    singable("export", tmp_path / "all.jsonl")
    (tmp_path / "all.jsonl.extras").write_text('{"calibration": {"content": {"match": ')
    run = singable("add", tmp_path / "all.jsonl", "--catalogue", tmp_path / "new")
    assert (run.status, "all.jsonl.extras is damaged" in run.err) == (1, True)
    assert singable("list", "--json", "--catalogue", tmp_path / "new").rows == []


def test_a_refit_can_be_undone(singable, fitted, runtime):
    [row] = singable("reindex", "--undo", "--json").rows
    assert row["fingerprint"] == runtime.encoder().fingerprint


def test_reindex_moves_a_catalogue_to_a_profile_that_it_then_keeps(singable, tmp_path, monkeypatch):
    parts = shutil.copytree(PROFILES["minilm"].parts, tmp_path / "parts")
    tensors = load_file(parts / STATISTICS_PART)
    save_file(tensors | {"rarity": tensors["rarity"] * 2}, parts / STATISTICS_PART)
    monkeypatch.setitem(PROFILES, "next", replace(PROFILES["minilm"], name="next", parts=parts))
    [before] = singable("info", "--json").rows
    assert singable("reindex", "--profile", "next").status == 0
    [after] = singable("info", "--json").rows
    assert (after["profile"], after["fingerprint"] != before["fingerprint"]) == ("next", True)
    assert singable("identify", "--id", "spare-key").status == 0


def test_migrate_makes_an_empty_catalogue_and_can_be_run_again(singable, location):
    assert [singable("migrate", "--catalogue", location).status for _ in range(2)] == [0, 0]
    assert singable("info", "--json", "--catalogue", location).rows[0]["songs"] == 0
