"""The first run downloads and builds its models. A tiny backbone keeps the real exporter quick."""

import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from singable import Engine

FIRST, SECOND = "1" * 40, "2" * 40


def rows(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


def folders(cache):
    return [entry for entry in cache.iterdir() if entry.is_dir()]


@pytest.mark.slow
def test_two_first_runs_build_once(singable, tiny_backbone, examples, tmp_path):
    cache = tmp_path / "cache"

    def add(name):
        command = ["add", examples / "catalogue.jsonl", "--catalogue", tmp_path / name]
        return singable(*command, SINGABLE_CACHE=cache, SINGABLE_BACKBONE=tiny_backbone)

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(add, "ab"))
    assert [run.returncode for run in runs] == [0, 0], runs
    assert sum("Building the line encoder" in run.stderr for run in runs) == 1
    assert all("runs untrained" in run.stderr for run in runs)
    [repository] = folders(cache)
    assert json.loads((repository / "recipe.json").read_text())["prefix"] == "query: "


def test_an_unreachable_hub_is_one_line_and_leaves_nothing(singable, examples, tmp_path):
    with socket.socket() as closed:  # Bound but not listening, so that it refuses.
        closed.bind(("127.0.0.1", 0))
        run = singable(
            *("compare", examples / "unrelated.txt", examples / "paper-boats.es.txt"),
            SINGABLE_CACHE=tmp_path / "cache",
            HF_HUB_OFFLINE=0,
            HF_ENDPOINT=f"http://127.0.0.1:{closed.getsockname()[1]}",
            NO_PROXY="127.0.0.1",
        )
    assert run.returncode == 1
    [line] = run.stderr.splitlines()
    assert line.startswith("error: cannot get the model")
    assert not folders(tmp_path / "cache")


def test_a_later_run_needs_no_hub_and_no_torch(example_catalogue, examples, tmp_path):
    program = (
        "import sys; from singable import Engine;"
        "print(Engine.open(sys.argv[1]).identify(sys.argv[2]).verdict);"
        "print({'torch', 'transformers', 'huggingface_hub'} & set(sys.modules))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program, example_catalogue, examples / "paper-boats.ko.txt"],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)},
        text=True,
    )
    assert output.split() == ["match", "set()"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "commit"),
    [
        (["compare", "unrelated.txt", "unrelated.txt"], "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"),
        (["transcribe", "night-train.ogg"], "973afd24965f72e36ca33b3055d56a652f456b4d"),
        (["annotate", "unrelated.txt"], "a10cc1512eabd3dde888204e902eca88bddb4951"),
    ],
    ids=["backbone", "whisper", "generator"],
)
def test_a_pinned_model_is_asked_for_by_its_commit(
    singable, hub, examples, encoder_cache, tmp_path, command, commit
):
    cache = tmp_path / "empty" if command[0] == "compare" else encoder_cache
    files = [examples / name for name in command[1:]]
    settings = {
        "SINGABLE_CACHE": cache,
        "SINGABLE_ANNOTATOR": "HuggingFaceTB/SmolLM2-360M-Instruct",
    }
    run = singable(command[0], *files, **settings, **hub.variables)
    assert run.returncode == 1
    asked = [path for path in hub.requests if "/models/" in path or "/resolve/" in path]
    assert asked
    assert all(commit in path for path in asked), asked


@pytest.mark.slow
def test_a_name_with_no_pin_cannot_move_under_a_catalogue(
    singable, hub, tiny_backbone, examples, songs, tmp_path
):
    moved = shutil.copytree(tiny_backbone, tmp_path / "moved")
    with (moved / "tokenizer.json").open("a") as file:
        file.write("\n")
    hub.commits, hub.main = {FIRST: tiny_backbone, SECOND: moved}, FIRST
    online = hub.variables | {"SINGABLE_CATALOGUE": tmp_path / "catalogue"}
    named = {"SINGABLE_BACKBONE": "someone/tiny-e5"}
    query = tmp_path / "query.txt"
    query.write_text(songs["night-train"], encoding="utf-8")

    def identify(cache, **variables):
        run = singable("identify", query, "--json", SINGABLE_CACHE=cache, **online, **variables)
        assert run.returncode == 0, run.stderr
        assert rows(run)[0]["matches"][0]["id"] == "night-train"
        return run

    here, elsewhere = tmp_path / "here", tmp_path / "elsewhere"
    added = singable("add", examples / "catalogue.jsonl", SINGABLE_CACHE=here, **online, **named)
    assert added.returncode == 0, added.stderr
    hub.main, hub.requests = SECOND, []
    identify(here, **named)
    assert hub.requests == []

    # Another machine, which has never resolved the name. The copy only saves building it again.
    shutil.copytree(here, elsewhere, ignore=shutil.ignore_patterns("model-*.json"))
    identify(elsewhere, HF_HUB_CACHE=tmp_path / "another-hub-cache", **named)
    assert all(FIRST in path for path in hub.requests if "tiny-e5" in path)
    [facts] = rows(singable("info", "--json", SINGABLE_CACHE=elsewhere, **online))
    assert facts["backbone"] == f"someone/tiny-e5@{FIRST}"

    copy = shutil.copytree(tiny_backbone, tmp_path / "copy")
    assert "Building" not in identify(here, SINGABLE_BACKBONE=copy).stderr


@pytest.mark.slow
def test_folder_copies_of_the_default_models_are_the_default_models(
    runtime, catalogue, encoder_cache, examples, tmp_path
):
    from singable_export.hub import fetch

    copies = {}
    for name in ("backbone", "whisper"):
        copies[name] = str(tmp_path / name)
        model = fetch(getattr(runtime.profile, name))
        shutil.copytree(model, copies[name], copy_function=os.symlink)
    with Engine.open(catalogue) as engine:
        expected = engine.identify(examples / "paper-boats.ko.txt").matches
        listening_model = engine.listening_model
    with Engine.open(catalogue, cache=encoder_cache, **copies) as engine:
        assert engine.info()["line_encoder_built"]
        assert engine.identify(examples / "paper-boats.ko.txt").matches == expected
        assert engine.listening_model == listening_model
        assert engine.profile.record() == {"name": "minilm-labse"}
        cache = type(runtime.cache)(encoder_cache, engine.profile)
    assert cache.whisper_build().locate().name == runtime.cache.built_whisper().name
    assert cache.has_whisper("openai/whisper-small")


def test_without_the_segmenter_only_the_pasted_lyrics_fail(
    singable, encoder_cache, songs, tmp_path
):
    texts = {"a": songs["night-train"], "d": songs["spare-key"]}
    texts |= {name: " ".join(songs["paper-boats"].lower().split()) for name in "bc"}
    for name, text in texts.items():
        (tmp_path / f"{name}.txt").write_text(text, encoding="utf-8")
    files = sorted(tmp_path.glob("*.txt"))
    command = ["add", *files, "--catalogue", tmp_path / "catalogue", "--json"]
    results = rows(singable(*command, SINGABLE_CACHE=encoder_cache))

    assert sorted(row["id"] for row in results if row.get("status") == "added") == ["a", "d"]
    errors = [row["error"] for row in results if "error" in row]
    assert [error["code"] for error in errors] == ["model_unavailable"] * 2
    assert all("line segmenter" in e["message"] and "hub failed" in e["message"] for e in errors)


@pytest.mark.slow
def test_without_whisper_only_the_recordings_fail_and_the_hub_is_asked_once(
    singable, hub, encoder_cache, examples, tmp_path
):
    recordings = [shutil.copy(examples / "night-train.ogg", tmp_path / f"{n}.ogg") for n in "ab"]
    command = ["add", *recordings, examples / "unrelated.txt", "--catalogue", tmp_path / "new"]
    results = rows(singable(*command, "--json", SINGABLE_CACHE=encoder_cache, **hub.variables))
    assert [row["id"] for row in results if row.get("status") == "added"] == ["unrelated"]
    assert ["speech model" in row["error"]["message"] for row in results if "error" in row] == [
        1,
        1,
    ]
    assert len([path for path in hub.requests if "/tree/" in path]) == 1


@pytest.mark.slow
def test_a_folder_of_models_is_carried_to_a_machine_with_no_network(
    singable, runtime, examples, tmp_path
):
    runtime.cache.built_whisper()
    runtime.cache.built_segmenter(runtime.profile.part("segmenter.safetensors"))
    made = rows(singable("models", "--output", tmp_path / "made", "--json"))
    assert [row["name"] for row in made] == ["line encoder", "line segmenter", "speech model"]
    assert all("@" in row["model"] and row["bytes"] > 10**7 for row in made)

    carried = (tmp_path / "made").rename(tmp_path / "carried")
    before = {path: path.stat().st_mtime_ns for path in [carried, *carried.rglob("*")]}
    for path in before:
        path.chmod(0o555 if path.is_dir() else 0o444)
    there = {"SINGABLE_CACHE": carried, "SINGABLE_CATALOGUE": tmp_path / "catalogue"}
    try:
        assert singable("add", examples / "catalogue.jsonl", **there).returncode == 0
        queries = examples / "night-train.ogg", examples / "paper-boats.ko.txt"
        found = rows(singable("identify", *queries, "--json", **there))
        assert [row["matches"][0]["id"] for row in found] == ["night-train", "paper-boats"]
        assert {row["status"] for row in rows(singable("models", "--json", **there))} == {"cached"}
        assert {path: path.stat().st_mtime_ns for path in [carried, *carried.rglob("*")]} == before
    finally:
        for path in before:
            path.chmod(0o755)


@pytest.mark.slow
def test_models_says_what_it_downloads_and_carries_a_separation_model(
    singable, hub, runtime, encoder_cache, tmp_path
):
    head = runtime.profile.part("segmenter.safetensors")
    for built in runtime.cache.built_whisper(), runtime.cache.built_segmenter(head):
        (encoder_cache / built.name).symlink_to(built)
    (tmp_path / "demucs").mkdir()
    for name in "htdemucs.yaml", "one.safetensors", "README.md":
        (tmp_path / "demucs" / name).write_bytes(bytes(1000))
    hub.commits, hub.main = {FIRST: tmp_path / "demucs"}, FIRST
    variables = hub.variables | {"SINGABLE_CACHE": encoder_cache, "SINGABLE_SEPARATION": "htdemucs"}

    planned = singable("models", "--dry-run", **variables)
    assert "To download for htdemucs: 2.0 kB" in planned.stderr
    assert "missing" in planned.stdout
    assert len(folders(encoder_cache)) == 3
    *_, row = rows(singable("models", "--json", **variables))
    assert (row["status"], row["download_bytes"], row["bytes"]) == ("built", 2000, 2000)
