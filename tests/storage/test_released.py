"""What commit ae79449 stored still opens, whole. released/make.py says how the files were made."""

import gzip
import json
import shutil
import signal
import subprocess
import sys
from base64 import b64decode
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

import pytest

from singable import Engine, Failure, Source
from singable.engine import SONGS_PER_BATCH
from singable.files import file_digest
from singable.models import profiles

RELEASED = Path(__file__).parent / "released"
KILLED_REINDEX = """
import os, signal, sys
from contextlib import contextmanager
from singable import Engine, Progress

class Killing(Progress):
    @contextmanager
    def task(self, description, total=None):
        yield lambda done: done and os.kill(os.getpid(), signal.SIGKILL)

Engine.open(sys.argv[1], backbone=sys.argv[2], progress=Killing()).reindex()
"""

pytestmark = pytest.mark.usefixtures("quick_open")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def database(request):
    return request.param


@pytest.fixture
def location(database, request, tmp_path):
    """A copy of the release's catalogue."""
    if database == "sqlite":
        (tmp_path / "old").mkdir()
        shutil.copy(RELEASED / "sqlite" / "catalogue.sqlite", tmp_path / "old")
        return str(tmp_path / "old")
    url = request.getfixturevalue("postgres_url")
    dump = gzip.decompress((RELEASED / "postgres" / "dump.sql.gz").read_bytes())
    subprocess.run(["psql", "-q", "--set=ON_ERROR_STOP=1", url], input=dump, check=True)
    return url


@pytest.fixture
def seen(database):
    """What the release read from it, and answered."""
    return json.loads((RELEASED / database / "seen.json").read_text("utf-8"))


@pytest.fixture
def another_default(monkeypatch, tiny_backbone):
    """As after a release whose new catalogues get other models."""
    tiny = profiles.Profile("tiny", str(tiny_backbone), "openai/whisper-tiny")
    monkeypatch.setitem(profiles.PROFILES, "tiny", tiny)
    monkeypatch.setitem(profiles.PROFILES, "default", tiny)
    monkeypatch.setattr(profiles, "DEFAULT_PROFILE", "tiny")


def content(location):
    if location.startswith("postgresql:"):
        return subprocess.check_output(["pg_dump", "--restrict-key=fixed", location])
    return Path(location, "catalogue.sqlite").read_bytes()


def as_json(value):
    return json.loads(json.dumps(value))


def reviews_of(engine):
    return [
        as_json(row | {"mp3": row["mp3"] and sha256(b64decode(row["mp3"])).hexdigest()})
        for row in engine.reviews.rows()
    ]


def assert_whole(engine, seen):
    songs = {
        song.id: as_json(
            asdict(song) | {"transcript": song.transcript and song.transcript.to_json()}
        )
        for song in engine.songs()
    }
    assert songs == {song["id"]: song for song in seen["songs"]}
    for row, released in zip(reviews_of(engine), seen["reviews"], strict=True):
        assert row.items() >= released.items()


def assert_same_answers(engine, seen):
    """The same queries match the same songs. A doubtful one's verdict belongs to its release."""
    for text, released in seen["answers"].items():
        answer = engine.identify(Source("q", text), top=2)
        assert answer.fingerprint == released["fingerprint"]
        matched = [one["id"] for one in released["matches"] if one["verdict"] == "match"]
        assert [one.id for one in answer.matches if one.verdict == "match"] == matched
    assert engine.info()["calibration"] == "catalogue"


def assert_each_song_is_found(engine):
    for song in engine.songs():
        lines = [line.text for line in engine.lyrics(song).lines]
        answer = engine.identify(Source("q", "\n".join(lines)), top=3, all_versions=True)
        assert song.id in [match.id for match in answer.matches]


@pytest.mark.parametrize("default", ["the same", "another"])
def test_it_opens_whole_and_answers_as_it_did_with_no_byte_changed(
    location, seen, default, request
):
    if default == "another":
        request.getfixturevalue("another_default")
    before = content(location)
    with Engine.open(location) as engine:
        engine.check_ready()
        assert_whole(engine, seen)
        assert_same_answers(engine, seen)
        assert_each_song_is_found(engine)
        assert len(list(engine.export())) > len(seen["songs"])
    assert content(location) == before


@pytest.mark.usefixtures("another_default")
def test_it_keeps_its_models_when_it_is_written_to(location, seen, tmp_path):
    new = Source("new", "A lantern on the harbour wall\nIs burning for the boats")
    with Engine.open(location) as old, Engine.open(tmp_path / "new") as fresh:
        for engine in (old, fresh):
            engine.add(new)
        assert old.identify(new).fingerprint != fresh.identify(new).fingerprint
        old.remove("new")
    with Engine.open(location) as engine:
        assert_same_answers(engine, seen)


def test_a_stored_song_gains_its_tune_and_is_not_heard_again(location, examples):
    with Engine.open(location) as engine:
        song, before = Source("heard", audio=examples / "night-train.ogg"), engine.song("heard")
        assert [engine.add(song)[0].status for _ in range(2)] == ["updated", "unchanged"]
        assert (engine.song("heard"), engine.info()["tunes"]) == (before, 1)
        assert not engine.info()["whisper_built"]  # The cache was empty, so nothing listened.


def test_each_odd_id_names_its_own_song(location, seen):
    with Engine.open(location) as engine:
        for song in seen["songs"]:
            assert engine.song(song["id"]).lyrics == song["lyrics"]
        engine.remove("Hello ", "Cafe\u0301")
        left = {song.id for song in engine.songs()}
    assert left == {song["id"] for song in seen["songs"]} - {"Hello ", "Cafe\u0301"}


@pytest.mark.usefixtures("another_default")
def test_reindex_alone_moves_it_to_the_new_default_and_back(location, seen):
    before = content(location)
    with Engine.open(location, profile="default") as engine:
        assert_same_answers(engine, seen)  # The name alone changes nothing.
        assert content(location) == before
        engine.reindex()
    with Engine.open(location) as engine:
        assert engine.profile.name == "tiny"
        assert_whole(engine, seen)
        assert_each_song_is_found(engine)
        engine.reindex(undo=True)
    with Engine.open(location) as engine:
        assert_same_answers(engine, seen)


@pytest.mark.slow
def test_a_killed_reindex_leaves_it_answering_and_a_rerun_finishes(
    location, seen, tiny_backbone, runtime
):
    fillers = [Source(f"~{n}", f"A lantern number {n} burns") for n in range(SONGS_PER_BATCH)]
    with Engine.open(location) as engine:
        engine.add(*fillers)
        before = [engine.identify(Source("q", text)) for text in seen["answers"]]

    command = [sys.executable, "-c", KILLED_REINDEX, location, tiny_backbone]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SINGABLE_CACHE", str(runtime.settings.cache))
        assert subprocess.run(command).returncode == -signal.SIGKILL

    with Engine.open(location) as engine:
        assert [engine.identify(Source("q", text)) for text in seen["answers"]] == before
    with Engine.open(location, backbone=str(tiny_backbone)) as engine:
        left = engine.catalogue.count(lacking=engine.encoder().fingerprint)
        assert left == len(seen["songs"])  # One batch was done, and is not done again.
        engine.reindex()
    with Engine.open(location) as engine:
        assert engine.profile.backbone == str(tiny_backbone)
        engine.remove(*(one.id for one in fillers))
        assert_each_song_is_found(engine)
        assert {song.id for song in engine.songs()} == {song["id"] for song in seen["songs"]}


def test_it_moves_to_the_default_profile_and_finds_every_song(location, seen):
    with Engine.open(location, profile="default") as engine:
        engine.reindex()
    with Engine.open(location) as engine:
        assert engine.profile.name == "minilm-labse"
        assert_whole(engine, seen)
        assert_each_song_is_found(engine)


def added_to_a_new_catalogue(export, folder):
    engine = Engine.open(folder, profile="minilm")  # The one that its calibration is for.
    assert not [result for result in engine.add(export) if isinstance(result, Failure)]
    return engine


def test_it_comes_back_whole_from_an_export(location, seen, tmp_path):
    export = tmp_path / "export.jsonl"
    command = [sys.executable, "-m", "singable", "export", export, "--catalogue", location]
    subprocess.run(command, check=True)
    with added_to_a_new_catalogue(export, tmp_path / "new") as engine:
        assert_whole(engine, seen)
        assert_same_answers(engine, seen)


@pytest.mark.parametrize("database", ["sqlite"])
def test_the_export_that_the_release_wrote_comes_back_whole(seen, tmp_path):
    seen["songs"] = [song for song in seen["songs"] if song["id"] != "reserved"]  # Added later.
    with added_to_a_new_catalogue(RELEASED / "sqlite" / "export.jsonl", tmp_path / "new") as engine:
        assert_whole(engine, seen)
        assert engine.info()["calibration"] == "catalogue"
        upload = file_digest(RELEASED / "upload.ogg")
        assert engine.catalogue.transcript(upload, "openai/whisper-small+lines:38fa93f6#2", None)
        assert not engine.info()["whisper_built"]  # The cache was empty, so nothing listened.
