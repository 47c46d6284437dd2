"""An engine follows a restore of its database, by any way that a person might make one."""

import shutil
import subprocess
from pathlib import Path

import psycopg
import pytest

from singable import Source
from singable.index import follower

LANTERN = """A lantern on the tower wall
Is burning for the shepherds on the hill
The granite steps are slippery with moss
And ravens quarrel on the windowsill
The keeper winds his grandfather's brass clock
And counts the chimneys smoking down below"""
ORCHARD = """The orchard drops its apples in the frost
And wasps are drunk on cider in the grass
My sister stacks the ladders in the barn
While tractors rumble slowly through the pass
We sell the bruised ones cheaply by the road
And press the rest in barrels made of oak"""


class Folder:
    def __init__(self, way, tmp_path):
        self.location, self._backup, self._way = tmp_path / "live", tmp_path / "backup", way

    def back_up(self):
        shutil.copytree(self.location, self._backup)

    def restore(self):
        saved, file = self._backup / "catalogue.sqlite", self.location / "catalogue.sqlite"
        if self._way == "copy":
            shutil.copy(saved, file)
        elif self._way == "rename":
            Path(shutil.copy(saved, self.location / ".new")).replace(file)
        else:
            shutil.rmtree(self.location)
            shutil.copytree(self._backup, self.location)


class Server:
    def __init__(self, way, tmp_path, postgres):
        self.location, self._dump, self._way = postgres.create_database(), tmp_path / "dump", way
        self._admin = postgres.url("postgres")

    def back_up(self):
        subprocess.run(["pg_dump", "-Fc", "-f", self._dump, self.location], check=True)

    def restore(self):
        if self._way == "recreate":
            name = self.location.rpartition("/")[2]
            with psycopg.connect(self._admin, autocommit=True) as sql:
                sql.execute(f"DROP DATABASE {name} WITH (FORCE)")
                sql.execute(f"CREATE DATABASE {name}")
        options = ["--clean", "--if-exists", "-d", self.location]
        subprocess.run(["pg_restore", *options, self._dump], check=True)


OTHER_WAYS = ("rename", "folder", "pg_restore", "recreate")


@pytest.fixture(params=["copy", *(pytest.param(way, marks=pytest.mark.slow) for way in OTHER_WAYS)])
def database(request, tmp_path):
    if request.param in ("pg_restore", "recreate"):
        return Server(request.param, tmp_path, request.getfixturevalue("postgres"))
    return Folder(request.param, tmp_path)


@pytest.fixture
def replica(database, open_engine, tmp_path, request, monkeypatch):
    """Opens another engine on the database. All share one folder of index files."""
    monkeypatch.setattr(follower, "FEWEST_SONGS_ON_DISK", 1)

    def replica(**settings):
        engine = open_engine(database.location, cache=tmp_path / "cache", **settings)
        request.addfinalizer(engine.close)
        return engine

    return replica


@pytest.fixture
def engine(database, replica, songs):
    """Running, with its songs indexed on disk, and backed up."""
    engine = replica()
    engine.add(*(Source(name, songs[name]) for name in ("night-train", "spare-key")))
    assert found(engine, songs["night-train"]) == "night-train"
    database.back_up()
    return engine


def found(engine, lyrics, **options):
    answer = engine.identify(Source("query", lyrics), **options)
    return answer.matches[0].id if answer.verdict == "match" else None


def indexed_ids(tmp_path):
    return b"".join(file.read_bytes() for file in tmp_path.rglob("ids"))


def test_a_takedown_that_a_restore_undoes_leaves_the_song_found(engine, replica, database, songs):
    query = Source("query", songs["night-train"])
    before = engine.identify(query)
    replica().remove("night-train")
    database.restore()
    assert replica().identify(query) == before
    assert engine.identify(query) == before
    for one in (engine, replica()):  # A catalogue this small is reranked whatever the scan says.
        snapshot = one.snapshot()
        index, ours = snapshot.searcher.index, snapshot.encode(one.lyrics(one.song("night-train")))
        assert index.scores(ours, index.with_id("night-train").nonzero()[0]) > 0.9


def test_a_running_engine_follows_the_revision_back(engine, database, songs, tmp_path):
    engine.add(Source("lantern", LANTERN))
    assert found(engine, LANTERN) == "lantern"
    assert b"lantern" in indexed_ids(tmp_path)
    database.restore()
    assert (found(engine, LANTERN), found(engine, songs["spare-key"])) == (None, "spare-key")
    assert b"lantern" not in indexed_ids(tmp_path)


def test_a_running_engine_follows_another_history_of_the_same_revisions(engine, replica, database):
    """The one id has other words and labels at the same revision."""
    running = [engine, replica(index_budget_gb=0)]
    [first] = engine.add(Source("new", LANTERN, artist="Ada"))
    assert [found(one, LANTERN, where={"artist": "Ada"}) for one in running] == ["new", "new"]
    database.restore()
    [second] = replica().add(Source("new", ORCHARD, artist="Bea"))
    assert first.revision == second.revision
    for one in running:
        assert (found(one, LANTERN), found(one, ORCHARD)) == (None, "new")
        assert found(one, ORCHARD, where={"artist": "Ada"}) is None
        assert one.song("new").lyrics == ORCHARD
