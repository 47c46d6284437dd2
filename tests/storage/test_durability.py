"""Writers that are killed, run out of room, or work at the same time as others."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from singable import Source

resource = pytest.importorskip("resource")


def manifest(path, ids):
    """A little encoding and much to write, for each id."""
    rows = ({"id": one, "lyrics": f"A lantern for {one}", "notes": "x" * 8000} for one in ids)
    path.write_text("\n".join(json.dumps(row | {"language": "en"}) for row in rows))
    return path


def start_adding(manifest, catalogue, **options):
    command = [
        sys.executable,
        "-m",
        "singable",
        "add",
        manifest,
        "--catalogue",
        catalogue,
        "--json",
    ]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, **pipes, **options)


def acknowledged(output):
    return {row["id"] for row in map(json.loads, output.splitlines()) if "status" in row}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the crash benchmark needs Linux")
@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_no_kill_and_no_full_disk_loses_what_was_acknowledged(database, request, tmp_path):
    """Full disks are among the faults only where the benchmark may mount one."""
    command = [sys.executable, "-m", "benchmarks.storage.crashes", "--kills=40", "--work", tmp_path]
    if database == "postgres":
        command += ["--full-disks=0", "--postgres", request.getfixturevalue("postgres_url")]
    else:
        command += ["--full-disks=24"]
    run = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    figures = json.loads(run.stdout)
    assert (figures["kills"], figures["failures"]) == (40, [])
    assert figures["kills_inside_a_write"] >= 5
    assert figures["stopped_by_a_full_disk"] or not figures["full_disks"]


def test_an_add_that_runs_out_of_room_keeps_what_was_acknowledged_and_a_rerun_does_the_rest(
    engine, catalogue, tmp_path
):
    ids = [f"song-{n}" for n in range(140)]
    room = (catalogue / "catalogue.sqlite").stat().st_size + 900_000
    songs = manifest(tmp_path / "songs.jsonl", ids)
    adding = start_adding(
        songs, catalogue, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    output, errors = adding.communicate()
    assert adding.returncode == 1
    assert "disk" in errors and "Traceback" not in errors
    done = acknowledged(output)
    assert 0 < len(done) < len(ids)
    assert {r.id for r in engine.add(songs) if r.status == "unchanged"} == done
    assert engine.info()["songs"] == 6 + len(ids)


@pytest.mark.slow
def test_two_processes_fill_one_new_catalogue_at_once(runtime, open_engine, tmp_path):
    runtime.cache.built_repository()
    shares = [[f"song-{n}" for n in range(start, start + 80)] for start in (0, 60)]
    writers = [
        start_adding(manifest(tmp_path / f"{n}.jsonl", ids), tmp_path / "new")
        for n, ids in enumerate(shares)
    ]
    assert [acknowledged(writer.communicate()[0]) for writer in writers] == [*map(set, shares)]
    with open_engine(tmp_path / "new") as engine:
        assert len(engine.identify(Source("q", "A lantern for everyone"), top=200).matches) == 140


def test_searches_during_writes_always_find_the_song(engine, songs):
    def rewrite():
        for number in range(15):
            engine.add(Source("night-train", artist=str(number)))

    query = Source("q", songs["night-train"])
    with ThreadPoolExecutor(3) as threads:
        writing = threads.submit(rewrite)
        answers = list(threads.map(lambda _: engine.identify(query), range(8)))
        writing.result()
    assert {(one.verdict, one.matches[0].id) for one in answers} == {("match", "night-train")}
    assert engine.identify(query).matches[0].artist == "14"
