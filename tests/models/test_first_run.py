"""The first run builds its own models. A tiny backbone keeps the real exporter quick."""

import json
import os
import socket
import subprocess
import sys

SINGABLE = [sys.executable, "-m", "singable"]


def start(arguments, **settings):
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*SINGABLE, *arguments], env=environment, encoding="utf-8", **pipes)


def test_two_first_runs_build_once_and_reindex_an_older_catalogue(
    tiny_backbone, catalogue, examples, songs, tmp_path
):
    cache, query = tmp_path / "cache", tmp_path / "query.txt"
    query.write_text(songs["night-train"], encoding="utf-8")
    command = ["identify", query, "--catalogue", catalogue, "--json"]
    settings = {"SINGABLE_CACHE": cache, "SINGABLE_BACKBONE": tiny_backbone, "HF_HUB_OFFLINE": 1}
    runs = [start(command, **settings) for _ in range(2)]
    outputs = [run.communicate() for run in runs]

    assert [run.returncode for run in runs] == [0, 0], outputs
    assert sum("Building the line encoder" in errors for _, errors in outputs) == 1
    assert len([entry for entry in cache.iterdir() if entry.is_dir()]) == 1
    for output, errors in outputs:
        best = json.loads(output)["matches"][0]
        assert (best["id"], best["confidence"]) == ("night-train", None)
        assert "runs untrained" in errors


def test_an_unreachable_hub_is_one_line_and_leaves_nothing(examples, tmp_path):
    with socket.socket() as closed:  # Bound but not listening, so that it refuses.
        closed.bind(("127.0.0.1", 0))
        run = start(
            ["compare", examples / "unrelated.txt", examples / "paper-boats.es.txt"],
            SINGABLE_CACHE=tmp_path / "cache",
            HF_HOME=tmp_path / "hub",
            HF_HUB_CACHE=tmp_path / "hub",
            HF_ENDPOINT=f"http://127.0.0.1:{closed.getsockname()[1]}",
            NO_PROXY="127.0.0.1",
        )
        _, errors = run.communicate()
    assert run.returncode == 1
    [line] = errors.splitlines()
    assert line.startswith("error: cannot get the model")
    assert not [entry for entry in (tmp_path / "cache").iterdir() if entry.is_dir()]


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
