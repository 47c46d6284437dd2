import json
import shutil
import sys

import pytest


def manifest(path, rows):
    path.write_text("\n".join(json.dumps(row) for row in rows), encoding="utf-8")
    return path


@pytest.fixture
def works(engine):
    return {song.id: song.work for song in engine.songs()}


def test_evaluate_covers_builds_a_catalogue_from_a_manifest(singable, examples, tmp_path, works):
    def query(file, work):
        return {"id": file, "work": work, "lyrics": (examples / file).read_text("utf-8")}

    rows = [
        query("paper-boats.ko.txt", works["paper-boats"]),
        query("unrelated.txt", "absent"),
        {"id": "wordless", "work": works["night-train"], "lyrics": "oh yeah"},
    ]
    queries = manifest(tmp_path / "queries.jsonl", rows)
    run = singable(
        "evaluate", "covers", queries, "--catalogue", examples / "catalogue.jsonl", "--json"
    )
    [figures] = run.rows
    assert figures["map"] == pytest.approx((1 + 1 / 6) / 2, abs=1e-4)
    assert (figures["mr1"], figures["top1"], figures["absent_match"]) == (3.5, 0.5, 0)


def test_evaluate_covers_plots_precision_recall_and_reliability(
    singable, examples, tmp_path, works
):
    files = {"paper-boats.ko.txt": works["paper-boats"], "unrelated.txt": "absent"}
    rows = [
        {"id": file, "work": work, "lyrics": (examples / file).read_text("utf-8")}
        for file, work in files.items()
    ]
    command = ["evaluate", "covers", manifest(tmp_path / "queries.jsonl", rows)]
    refused = singable(*command, "--plot", tmp_path / "plots.txt")
    assert (refused.status, refused.out, ".png, .svg or .pdf" in refused.err) == (1, "", True)
    assert singable(*command, "--plot", tmp_path / "plots.svg").status == 0
    drawn = (tmp_path / "plots.svg").read_text("utf-8")
    for text in ("10% have a version", "match: precision 100.0%, recall 100.0%", "Reliability"):
        assert text in drawn


def test_a_catalogue_against_itself_has_no_self_matches(singable, examples):
    [figures] = singable("evaluate", "covers", examples / "catalogue.jsonl", "--json").rows
    assert (figures["absent"], figures["absent_match"], figures["map"]) == (6, 0, None)


def test_the_papers_protocol_searches_a_catalogue_only_if_it_is_named(
    singable, examples, catalogue, tmp_path, works
):
    rows = [
        {"id": file, "work": works["paper-boats"], "lyrics": (examples / file).read_text("utf-8")}
        for file in ("paper-boats.ko.txt", "paper-boats.es.txt")
    ]
    command = "evaluate", "covers", manifest(tmp_path / "set.jsonl", rows), "--paper", "--json"
    [alone] = singable(*command).rows
    [among] = singable(*command, "--catalogue", catalogue).rows
    assert (alone["songs"], alone["map"]) == (2, 1)
    assert (among["songs"], among["queries"], among["top1"]) == (8, 2, 1)
    assert singable(*command, "--score", "singable").status == 2


def test_evaluate_lines(singable, examples, songs, tmp_path):
    spanish = (examples / "paper-boats.es.txt").read_text("utf-8").splitlines()
    rows = [
        {"line_a": a, "lang_a": "es", "line_b": b, "lang_b": "en"}
        for a, b in zip(filter(None, spanish), songs["paper-boats"].splitlines(), strict=True)
    ]
    [figures] = singable("evaluate", "lines", manifest(tmp_path / "p.jsonl", rows), "--json").rows
    assert figures["r@10"] == 1
    assert figures["map"] >= figures["r@1"] > 0.8


@pytest.mark.slow
def test_evaluate_transcription(singable, examples, songs, tmp_path, monkeypatch):
    monkeypatch.setenv("SINGABLE_WHISPER", "openai/whisper-tiny")
    shutil.copy(examples / "night-train.ogg", tmp_path)
    rows = [
        {"id": "sung", "audio": "night-train.ogg", "lyrics": songs["night-train"]},
        {"id": "unlabelled", "audio": "night-train.ogg"},
        {"id": "typed", "lyrics": songs["night-train"]},
    ]
    run = singable("evaluate", "transcription", manifest(tmp_path / "m.jsonl", rows), "--json")
    *failures, figures = run.rows
    assert (run.status, [row["query"] for row in failures]) == (1, ["unlabelled", "typed"])
    assert figures["recordings"] == 1
    assert figures["wer"] < 0.2 < 0.6 < figures["line_f1"]


def test_evaluate_transcription_names_the_extra_that_it_needs(singable, examples, monkeypatch):
    monkeypatch.setitem(sys.modules, "alt_eval", None)
    run = singable("evaluate", "transcription", examples / "catalogue.jsonl")
    assert run.status == 1
    assert "singable[evaluation]" in run.err


@pytest.mark.slow
def test_calibrate_refuses_a_rate_past_its_sample_and_stores_one_within(
    singable, songs, works, tmp_path
):
    clips = [
        {
            "id": f"{name}-{at}",
            "work": works[name],
            "lyrics": "\n".join(text.splitlines()[at : at + 5]),
        }
        for name, text in songs.items()
        for at in range(5)
    ]
    queries = manifest(tmp_path / "clips.jsonl", clips)
    refused = singable("calibrate", queries, "--false-match-rate", 0.01)
    assert refused.status == 1
    assert "30 queries cannot support a false-match rate of 0.01: that takes 299" in refused.err
    assert singable("info", "--json").rows[0]["calibration"] == "profile"

    [report] = singable("calibrate", queries, "--false-match-rate", 0.1, "--json").rows
    false_matches = report["outcomes"]["absent_match"]
    assert (false_matches["count"], false_matches["total"]) == (0, 30)
    assert false_matches["high"] == pytest.approx(1 - 0.025 ** (1 / 30))
    assert report["outcomes"]["right_match"]["count"] >= 27
    assert singable("info", "--json").rows[0]["calibration"] == "catalogue"
