"""What only a catalogue on PostgreSQL does."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psycopg
import pytest
from servers import PASSWORD, Postgres

from singable import Engine, Failure, Source
from singable.catalogue import mean_vectors
from singable.errors import (
    CatalogueError,
    LimitExceededError,
    ModelUnavailableError,
    NoCatalogueError,
)
from singable.index import shortlists

pytestmark = pytest.mark.slow

NEW = Source("new", "A lantern on the harbour wall\nIs burning for the fishing boats tonight")


@pytest.fixture
def replica(open_engine, postgres_url, tmp_path, request):
    """Opens another engine on the one database, each with a disk of its own."""

    def replica(**settings):
        engine = open_engine(postgres_url, cache=tmp_path / str(random.random()), **settings)
        request.addfinalizer(engine.close)
        return engine

    return replica


@pytest.fixture
def engine(replica, examples):
    engine = replica()
    engine.add(examples / "catalogue.jsonl")
    return engine


@pytest.fixture
def query(examples):
    return examples / "paper-boats.ko.txt"


def ranked(answer):
    return [(match.id, match.verdict, match.score) for match in answer.matches]


@pytest.mark.parametrize(
    "where",
    [{}, {"LANGUAGE": "en"}, {"shelf": "7"}, {"shelf": ""}, {"shelf": "8"}, {"lands": "US"}],
)
def test_past_the_budget_pgvector_gives_the_same_answer(engine, replica, query, where):
    engine.add(Source("night-train", fields={"Shelf": 7, "lands": ["KR", "US"]}))
    assert replica(index_budget_gb=0).identify(query, where=where) == engine.identify(
        query, where=where
    )


def test_past_the_budget_every_write_is_seen_and_nothing_is_held(engine, replica):
    small = replica(index_budget_gb=0)
    engine.add(NEW)
    assert small.identify(NEW).matches[0].id == "new"
    assert "new" not in [match.id for match in small.identify(small.song("new")).matches]
    engine.remove("new")
    assert small.identify(NEW).verdict == "no_match"
    with pytest.raises(LimitExceededError, match="SINGABLE_INDEX_BUDGET_GB"):
        small.identify(NEW, exact=True)


def test_many_versions_of_one_work_do_not_fill_the_shortlist(engine, replica, monkeypatch):
    monkeypatch.setattr(shortlists, "SONGS_SHORTLISTED", 6)
    engine.add(*(replace(NEW, id=f"copy {n}", work="lantern") for n in range(12)))
    works = [match.work for match in replica(index_budget_gb=0).identify(NEW, top=3).matches]
    assert (works[0], len(set(works))) == ("lantern", 3)


def test_the_lowest_keys_tell_how_many_there_are():
    chance = random.Random(0)
    keys = sorted(chance.getrandbits(64) - 2**63 for _ in range(100_000))
    assert mean_vectors.count_from(keys[: mean_vectors.KEYS_COUNTED]) == pytest.approx(
        100_000, rel=0.05
    )


@pytest.fixture
def next_release(postgres_url, tiny_backbone, engine):
    """An engine whose settings name other models."""
    with Engine.open(postgres_url, backbone=str(tiny_backbone)) as other:
        yield other


def test_the_old_fingerprint_serves_until_the_switch_which_can_be_undone(
    engine, next_release, replica, query
):
    before = engine.identify(query)
    with pytest.raises(ModelUnavailableError, match="singable reindex"):
        next_release.identify(query)

    prepared = next_release.prepare_reindex()
    assert engine.identify(query) == before
    engine.add(NEW)

    next_release.reindex()
    assert next_release.identify(NEW).matches[0].id == "new"
    assert next_release.info()["fingerprint"] == prepared
    with pytest.raises(ModelUnavailableError):
        replica(profile="default").identify(query)

    next_release.reindex(undo=True)
    assert ranked(engine.identify(query))[0] == ranked(before)[0]


def test_undoing_encodes_what_was_added_since_the_switch(engine, next_release):
    next_release.reindex()
    next_release.add(NEW)
    with pytest.raises(ModelUnavailableError, match="1 songs have no vectors"):
        next_release.reindex(undo=True)
    engine.reindex(undo=True)
    assert engine.identify(NEW).matches[0].id == "new"
    assert engine.prune() == 7


def test_a_crash_of_the_server_loses_no_acknowledged_song(need, open_engine):
    need("postgres", "initdb")
    acknowledged, refused = [], []

    def write(writer):
        for number in range(10_000):
            try:
                acknowledged.extend(engine.add(replace(NEW, id=f"{writer} {number}")))
            except CatalogueError as error:
                refused.append(error)
                return
            if len(acknowledged) >= enough and writer.endswith("0"):
                server.crash()

    with (
        Postgres("synchronous_commit=off", "wal_writer_delay=10s") as server,
        open_engine(server.create_database()) as engine,
    ):
        for crash in range(3):
            enough = len(acknowledged) + 6
            with ThreadPoolExecutor(3) as writers:
                list(writers.map(write, (f"{crash} {n}" for n in range(3))))
            server.start()
        assert len(refused) == 9
        assert {song.id for song in engine.songs()} >= {one.id for one in acknowledged}
        found = engine.identify(NEW, top=1000, revision=acknowledged[-1].revision).matches
        assert len(found) == engine.info()["songs"]


@pytest.mark.parametrize("bad", [{"id": "a\0b"}, {"title": "a\0b"}, {"id": "夜" * 700}])
def test_an_exported_song_that_postgresql_cannot_hold_fails_alone(engine, bad):
    failed, added = engine.add(replace(NEW, verbatim=True, **{"id": "bad"} | bad), NEW)
    assert isinstance(failed, Failure) and "PostgreSQL" in str(failed.error)
    assert added.status == "added"


def test_only_add_makes_a_catalogue_and_only_in_an_empty_database(replica, postgres_url):
    with pytest.raises(NoCatalogueError):
        replica().song("new")
    with psycopg.connect(postgres_url) as sql:
        sql.execute("CREATE TABLE invoices (id int)")
    with pytest.raises(CatalogueError, match="not ours"):
        replica().add(NEW)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://singable:wrong-{password}@127.0.0.1:{port}/postgres",
        "postgres://singable:{password}@127.0.0.1:{port}/missing",
        "postgresql://singable@127.0.0.1:{port}/missing?password={password}",
        "postgresql://singable:{password}@127.0.0.1:port/postgres",
        "mysql://singable:{password}@127.0.0.1:{port}/postgres",
    ],
)
def test_no_error_shows_the_password(postgres, url):
    with pytest.raises(CatalogueError) as refusal:
        Engine.open(url.format(password=PASSWORD, port=postgres.port)).song("new")
    assert PASSWORD not in str(refusal.value) and "\n" not in str(refusal.value)


def test_info_does_not_show_the_password(engine):
    assert PASSWORD not in str(engine.info())


def test_the_upgrade_lets_pgvector_find_a_lists_items(engine, replica, postgres_url, query):
    engine.add(Source("paper-boats", fields={"lands": ["KR", "US"]}))
    with psycopg.connect(postgres_url) as sql:  # Format 4 had no key for an item of a list.
        sql.execute(f"""UPDATE "gists_{engine.info()["fingerprint"]}" SET label_keys = '{{}}'""")
        sql.execute("UPDATE format_version SET version_num = '4'")
    engine.migrate()
    found = replica(index_budget_gb=0).identify(query, where={"lands": "US"})
    assert [match.id for match in found.matches] == ["paper-boats"]
