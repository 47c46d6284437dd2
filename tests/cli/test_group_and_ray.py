import json
import subprocess
import sys

import pytest


def test_group_proposes_and_add_accepts(singable, examples, tmp_path):
    singable("add", examples / "paper-boats.es.txt")
    run = singable("group", "--json", "--manifest", tmp_path / "works.jsonl")
    [group] = run.rows
    assert [song["id"] for song in group["songs"]] == ["paper-boats", "paper-boats.es"]
    assert (run.status, group["links"][0]["relation"]) == (0, "translation")
    assert "2 in 1 groups" in run.err

    singable("add", tmp_path / "works.jsonl")
    singable("group", "--singles", "--output", tmp_path / "groups.jsonl")
    groups = list(map(json.loads, (tmp_path / "groups.jsonl").read_text().splitlines()))
    [work] = {song["work"] for group in groups if group["links"] for song in group["songs"]}
    assert work and len(groups) == 6
    assert "paper-boats, paper-boats.es" in singable("group").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("identify x --checkpoint s3://bucket/done", "needs --ray"),
        ("group --workers 2", "--workers needs --ray"),
        ("add x --ray ray://head:10001", "HOST:PORT"),
        ("add x --ray auto --server localhost:1", "give --catalogue"),
        ("identify --ray auto", "give a path"),
    ],
)
def test_wrong_usage_is_refused_before_any_cluster_is_sought(singable, arguments, message):
    run = singable(*arguments.split())
    assert run.status == 2
    assert message in run.err


def test_without_the_extra_it_is_named(singable, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    run = singable("add", "x", "--ray", "auto")
    assert (run.status, "singable[ray]" in run.err) == (1, True)


def test_the_command_starts_without_them():
    loaded = (
        "import sys, singable.cli.app;"
        "print({'ray', 'boto3', 'pyarrow', 'faiss', 'grpc', 'scipy', 'torch'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", loaded], text=True) == "set()\n"
