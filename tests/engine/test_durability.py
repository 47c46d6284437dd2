import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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
def test_add_killed_at_fifty_moments_keeps_what_it_acknowledged(runtime, tmp_path):
    runtime.cache.built_repository()
    script = Path(__file__).with_name("killed_adds.py")
    environment = os.environ | {"TOKENIZERS_PARALLELISM": "false", "OPENBLAS_NUM_THREADS": "1"}
    run = subprocess.run(
        [sys.executable, script, tmp_path, "50"], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    counts = run.stdout.split()
    assert len(counts) == 50
    assert len(set(counts)) > 1  # The kills fell at different stages.


def test_a_full_disk_keeps_what_was_acknowledged_and_a_rerun_does_the_rest(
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
