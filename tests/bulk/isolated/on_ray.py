"""The command itself, on two nodes, from S3 into PostgreSQL."""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import psycopg
import pytest
from cluster import RAY_ADDRESS, RAY_WAIT_SECONDS, ray_node
from servers import until

from singable.bulk.cluster import Cluster
from singable.cli.output import json_line
from singable.errors import CatalogueError
from singable.settings import Settings
from tests.cli.conftest import contents, fitted  # noqa: F401

SONGS = 400


@pytest.fixture(scope="module")
def nodes(s3, tmp_path_factory):
    logs = tmp_path_factory.mktemp("ray")
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short,  # For its sockets' names.
        ray_node(
            logs / "head",
            "--head",
            "--include-dashboard=false",
            "--no-monitor",
            f"--temp-dir={short}",
        ) as head,
        ray_node(logs / "second") as second,
    ):
        yield head, second, Path(short)


@pytest.fixture(scope="module")
def url(postgres):
    return postgres.create_database()


@pytest.fixture(scope="module")
def start(nodes, url):
    def start(*arguments, catalogue=url):
        command = [sys.executable, "-m", "singable", *map(str, arguments), "--ray", RAY_ADDRESS]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*command, "--catalogue", catalogue], **pipes)

    return start


@pytest.fixture(scope="module")
def read(s3):
    return lambda key: rows_of(s3.get_object(Bucket="songs", Key=key)["Body"].read().decode())


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def workers_of(node):
    processes = psutil.Process(node.pid).children(recursive=True)
    titled = ((one, one.as_dict(["cmdline"])["cmdline"]) for one in processes if one.is_running())
    return [one for one, title in titled if title and title[0].startswith("ray::MapWorker")]


def count(url, query):
    with psycopg.connect(url) as sql:
        return sql.execute(query).fetchone()[0]


@pytest.fixture(scope="module")
def added(start, nodes, url, put, tagged, songs, open_engine):
    """The rows, and the run that added them while one of its two workers was killed."""
    words, chance = sorted(set(" ".join(songs.values()).split())), random.Random(0)
    rows = [
        {"id": f"made-{number}", "lyrics": " ".join(chance.sample(words, 5))}
        for number in range(SONGS)
    ]
    put("in/audio/tagged.flac", tagged(songs["night-train"]))
    rows[70] = {"id": "tagged", "audio": "audio/tagged.flac"}
    rows[71] = {"id": "gone", "audio": "audio/gone.mp3"}
    rows[72] = {"lyrics": "no id"}
    rows += [{"id": f"song-{name}", "lyrics": lyrics} for name, lyrics in songs.items()]
    rows += [{"id": "made-0", "lyrics": "another song"}, {"id": "made-399", "title": "Later"}]
    open_engine(url).add()
    job = start("add", put("in/all.parquet", rows), "--json", "--failed", "s3://songs/failed.jsonl")
    with psycopg.connect(url, autocommit=True) as sql:
        until(
            lambda: job.poll() is not None or sql.execute("SELECT 1 FROM songs").fetchone(),
            RAY_WAIT_SECONDS,
        )
    assert job.poll() is None, job.communicate()
    [[_], [victim]] = until(
        lambda: all(found := [*map(workers_of, nodes[:2])]) and found, RAY_WAIT_SECONDS
    )
    victim.kill()
    assert count(url, "SELECT count(*) FROM songs") < SONGS - 64
    out, err = job.communicate()
    assert job.returncode == 1, err
    return rows, rows_of(out)


def test_a_killed_worker_leaves_every_song_stored_exactly_once(added, url, read, open_engine):
    rows, results = added
    names = [row.get("id", "s3://songs/in/all.parquet row 73") for row in rows]
    assert [one.get("id") or one["query"] for one in results] == names
    failures = [one for one in results if "error" in one]
    assert [one["error"]["code"] for one in failures] == ["not_found", "invalid", "id_taken"]
    assert read("failed.jsonl") == failures

    with open_engine(url) as engine:
        stored = {song.id: song for song in engine.songs()}
    assert stored.keys() == {row["id"] for row in rows if "id" in row} - {"gone"}
    assert all(stored[row["id"]].lyrics == row["lyrics"] for row in rows[:70] + rows[73:-2])
    assert (results[-1]["status"], stored["made-399"].title) == ("updated", "Later")
    assert count(url, "SELECT count(*) FROM vectors") == len(stored)
    assert count(url, "SELECT count(*) FROM retired") == 1  # No other was written twice.


def test_a_rerun_adds_only_what_failed(added, start, url, put, tagged, songs):
    revision = count(url, "SELECT revision FROM state")
    put("in/audio/gone.mp3", tagged(songs["paper-boats"]))
    out, err = start("add", "s3://songs/in/all.parquet", "--json", "--workers=1").communicate()
    assert f"1 added, 0 updated, {len(added[0]) - 3} unchanged, 2 failed\n" in err
    assert rows_of(out)[71] == {"id": "gone", "status": "added", "revision": revision + 1}


def test_identify_answers_as_it_does_locally(added, start, url, put, read, examples, open_engine):
    names = ("paper-boats.es.txt", "night-train.de.lrc", "unrelated.txt")
    rows = [{"id": name, "lyrics": (examples / name).read_text("utf-8")} for name in names]
    queries = put("queries.jsonl", rows)
    files = "--checkpoint=s3://songs/done", "--output=s3://songs/answers.jsonl"
    job = start("identify", queries, "--top=1", "--id=tagged", "--id=none", *files)
    out, err = job.communicate()
    assert not out and "error: no song has the id 'none'" in err
    *answers, failure = read("answers.jsonl")
    assert (failure["error"]["code"], job.returncode) == ("song_not_found", 1)
    with open_engine(url) as engine:
        songs = [*engine.read(queries), engine.song("tagged")]
        here = [json.loads(json_line(engine.identify(one, top=1))) for one in songs]
    timeless = {"answered_at": None}
    assert [one | timeless for one in answers] == [one | timeless for one in here]


def test_no_lyrics_reach_a_log_or_a_checkpoint(added, start, nodes, songs, tmp_path):
    lyrics, checkpoint = songs["paper-boats"], tmp_path / "done"
    (tmp_path / "upload.txt").write_text(lyrics)
    (old := checkpoint / "abc" / f"abc{'0' * 29}.json").parent.mkdir(parents=True)
    old.write_text(json.dumps({"songs": {}, "result": lyrics}))  # As the first release wrote them.
    job = start("identify", tmp_path / "upload.txt", "--json", "--checkpoint", checkpoint)
    out, err = job.communicate()
    [answer] = rows_of(out)
    assert answer["matches"][0]["lines"][0]["query"]["first_line"] == 1

    files = [*checkpoint.rglob("*"), *nodes[2].glob("session_latest/logs/**/*")]
    written = {file: file.read_text(errors="replace") for file in files if file.is_file()}
    assert any(checkpoint in file.parents for file in written)
    first_line = lyrics.splitlines()[0]
    texts = written | {"stdout": out, "stderr": err}
    assert [place for place, text in texts.items() if first_line in text] == []


def test_an_export_is_restored_with_its_extras(start, fitted, postgres, put, tmp_path):  # noqa: F811
    export = [sys.executable, "-m", "singable", "export", "--catalogue"]
    subprocess.run([*export, fitted, tmp_path / "all.jsonl"], check=True)
    put("export/all.jsonl.extras", (tmp_path / "all.jsonl.extras").read_bytes())
    put("export/all.jsonl", (tmp_path / "all.jsonl").read_bytes())
    job = start("add", "s3://songs/export/", catalogue=(moved := postgres.create_database()))
    assert "8 added" in job.communicate()[1]
    assert contents(moved) == contents(fitted)


def test_group_gives_the_works_that_it_gives_locally(added, start, url, open_engine):
    out, err = start("group", "--json", "--singles").communicate()
    with open_engine(url) as engine:
        assert out == "".join(json_line(group) + "\n" for group in engine.group()), err
    assert "song-night-train" in out


def test_a_batch_that_kills_its_workers_is_given_up_and_a_fatal_error_stops_the_job(
    nodes, url, monkeypatch, caplog
):
    monkeypatch.setattr("singable.bulk.cluster.RETRIES", 1)

    def work(batch):
        if batch == "deadly":
            os._exit(1)
        if batch == "fatal":
            raise CatalogueError("the database is gone")
        if batch == "buggy":
            raise KeyError("a line of a song")
        return batch.upper()

    with Cluster(RAY_ADDRESS, Settings(catalogue=url), 1) as cluster:
        results = cluster.map(work, ["a", "deadly", "buggy", "b", "fatal"], 5)
        assert [next(results) for _ in range(4)] == ["A", None, None, "B"]
        with pytest.raises(CatalogueError, match="is gone"):
            next(results)
    assert "KeyError at" in caplog.text
    assert "a line of a song" not in caplog.text
