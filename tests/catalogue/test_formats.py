import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import inspect, text

from singable.catalogue import Catalogue, StoredTranscript
from singable.errors import CatalogueError
from singable.review.queue import ReviewQueue

RECORD = {"name": "minilm"}
POSTGRES_DETAILS = """
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal
UNION SELECT prosrc FROM pg_proc WHERE proname = 'review_takedown'
UNION SELECT concat(attname, attstorage) FROM pg_attribute WHERE attrelid = 'vectors'::regclass
"""


def schema_of(store):
    with store.database.transaction() as sql:
        found, triggers = inspect(sql), "SELECT sql FROM sqlite_master WHERE type = 'trigger'"
        tables = {
            name: (
                [column | {"type": repr(column["type"])} for column in found.get_columns(name)],
                found.get_pk_constraint(name),
                sorted(found.get_foreign_keys(name), key=str),
                sorted(found.get_indexes(name), key=str),
            )
            for name in found.get_table_names()
            if not name.startswith("gists_")
        }
        return tables, set(sql.scalars(text(POSTGRES_DETAILS if store.shared else triggers)))


def versions(store):
    with store.database.transaction() as sql:
        tables = ("format_version", "alembic_version")
        return [sql.scalar(text(f"SELECT version_num FROM {table}")) for table in tables]


def test_a_new_catalogue_is_the_released_one_upgraded(location, load_released, tmp_path, request):
    shared = "://" in location
    other = request.getfixturevalue("postgres").create_database() if shared else str(tmp_path / "b")
    with (
        closing(Catalogue.open(location, create=True)) as new,
        closing(Catalogue.open(load_released(other))) as released,
    ):
        assert (released.format, released.migrate(), released.migrate()) == (4, 5, 5)
        assert schema_of(new) == schema_of(released)
        assert versions(new) == versions(released) == ["5", "2"]


def test_format_4_is_upgraded_by_its_first_real_write(location, load_released, put):
    with closing(Catalogue.open(load_released(location), create=True)) as store:
        songs, queue = list(store.songs()), ReviewQueue(store.database)
        assert store.state().profile is None
        assert list(store.extras.rows()) and list(queue.rows())
        list(queue.unscreened([songs[0].id]))
        store.put_transcript(StoredTranscript("abc", "model", "en", None, ()))
        assert store.format == 4
        put(store, {"new": "A lantern on the harbour wall"})
        assert store.format == 5
        assert [song for song in store.songs() if song.id != "new"] == songs


def test_format_4_is_read_from_a_read_only_folder(load_released, request):
    folder = Path(load_released(tempfile.mkdtemp()))
    file, user = folder / "catalogue.sqlite", os.geteuid()
    request.addfinalizer(lambda: (os.seteuid(user), folder.chmod(0o700), shutil.rmtree(folder)))
    with closing(Catalogue.open(str(folder))) as store:
        songs, content = list(store.songs()), file.read_bytes()
    file.chmod(0o444)
    folder.chmod(0o555)
    os.seteuid(user or 65534)  # Root may write anywhere.
    with closing(Catalogue.open(str(folder))) as store:
        assert list(store.songs()) == songs != []
        with pytest.raises(CatalogueError, match="readonly"):
            store.migrate()
    assert file.read_bytes() == content


def test_each_fingerprint_keeps_its_own_profile(location):
    with closing(Catalogue.open(location, create=True)) as store:
        store.activate("first", None)
        unrecorded = store.state()
        store.activate("first", None, RECORD)
        assert store.state().profile == RECORD and store.state() != unrecorded
        store.activate("second", None)
        assert (store.state().profile, store.profile("first")) == (None, RECORD)
        store.activate("first", None)
        assert store.state().profile == RECORD


def test_a_newer_format_is_used_unless_it_says_otherwise(location):
    with closing(Catalogue.open(location, create=True)) as store:
        with store.database.transaction(writes=True) as sql:
            sql.execute(text("UPDATE format_version SET version_num = '99'"))
        with closing(Catalogue.open(location)) as newer:
            assert newer.migrate() == 99
        with store.database.transaction(writes=True) as sql:
            sql.execute(text("UPDATE alembic_version SET version_num = '99'"))
    with pytest.raises(CatalogueError, match="upgrade Singable"):
        Catalogue.open(location)


@pytest.mark.parametrize(
    ("change", "number"),
    [("DROP TABLE format_version", 2), ("UPDATE format_version SET version_num = '3'", 3)],
)
def test_formats_below_4_are_refused(tmp_path, load_released, change, number):
    load_released(str(tmp_path))
    with closing(sqlite3.connect(tmp_path / "catalogue.sqlite")) as sql:
        sql.executescript(change)
    with pytest.raises(CatalogueError, match=f"has format {number}.*export it"):
        Catalogue.open(str(tmp_path), create=True)


@pytest.mark.slow
def test_a_role_that_owns_no_table_writes_before_the_upgrade_and_scrubs_after(
    postgres_url, load_released, put, stored_bytes, caplog
):
    with psycopg.connect(load_released(postgres_url)) as sql:
        sql.execute("CREATE ROLE clerk LOGIN PASSWORD 's3cret'")
        sql.execute("GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO clerk")
    with (
        closing(Catalogue.open(postgres_url)) as owner,
        closing(Catalogue.open(postgres_url.replace("//singable", "//clerk"))) as clerk,
    ):
        put(clerk, {"one": "zeppelin marmalade", "two": "quixotic barnacle"})
        clerk.remove(["one"])
        assert "singable migrate" in caplog.text
        with pytest.raises(CatalogueError, match="role that owns"):
            clerk.migrate()
        owner.migrate()
        assert b"quixotic" in stored_bytes(postgres_url)
        clerk.remove(["two"])
    content = stored_bytes(postgres_url)
    assert (b"zeppelin" in content, b"quixotic" in content) == (False, False)
