"""A damaged catalogue is never taken for a new one, and a new one appears whole."""

import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from singable import Source
from singable.catalogue import Catalogue, database
from singable.errors import CatalogueError


def lose(file):
    file.unlink()
    (file.parent / ".index").mkdir(exist_ok=True)


DAMAGE = {
    "emptied": lambda file: file.write_bytes(b""),
    "one byte": lambda file: file.write_bytes(b"S"),
    "halved": lambda file: file.write_bytes(file.read_bytes()[: 4096 * 20]),
    "last bytes lost": lambda file: file.write_bytes(file.read_bytes()[:-100]),
    "lost": lose,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_reported_to_old_and_new_engines(engine, open_engine, catalogue, damage):
    assert list(engine.songs())
    DAMAGE[damage](catalogue / "catalogue.sqlite")
    before = {file: file.is_file() and file.read_bytes() for file in catalogue.iterdir()}
    song = Source("new", "A lantern on the harbour wall")
    for one in (open_engine(catalogue), engine):
        for use in (one.info, lambda: list(one.songs()), lambda: one.add(song)):  # noqa: B023
            with pytest.raises(CatalogueError, match="damaged"):
                use()
    assert before == {file: file.is_file() and file.read_bytes() for file in catalogue.iterdir()}


def test_those_who_make_one_catalogue_at_once_all_write_to_it(tmp_path, put):
    def make(name):
        with closing(Catalogue.open(str(tmp_path / "new"), create=True)) as store:
            put(store, {name: "words"})

    with ThreadPoolExecutor(8) as makers:
        list(makers.map(make, "abcdefgh"))
    with closing(Catalogue.open(str(tmp_path / "new"))) as store:
        assert store.count() == 8
    assert [file.name for file in (tmp_path / "new").iterdir()] == ["catalogue.sqlite"]


KILLED_IN_A_WRITE = """
import os, sqlite3, sys
sql = sqlite3.connect(sys.argv[1])
sql.execute("PRAGMA cache_size = 1")
sql.execute("DELETE FROM vectors")
sql.execute("UPDATE songs SET lyrics = 'half written'")
os._exit(0)
"""


@pytest.mark.parametrize("restored", [True, False])
def test_a_killed_writers_journal_is_rolled_back_only_into_its_own_file(tmp_path, put, restored):
    file = tmp_path / "catalogue" / "catalogue.sqlite"
    with closing(Catalogue.open(str(file.parent), create=True)) as store:
        put(store, {f"old {n}": f"old words {n}" * 99 for n in range(30)})
        backup, then = shutil.copy(file, tmp_path), list(store.songs())
        put(store, {f"{age} {n}": "newer" * 400 for n in range(30) for age in ("old", "new")})
        now = list(store.songs())
        subprocess.run([sys.executable, "-c", KILLED_IN_A_WRITE, file], check=True)
        assert file.with_name("catalogue.sqlite-journal").exists()
        if restored:
            shutil.copy(backup, file)
        assert list(store.songs()) == (then if restored else now)
    with closing(sqlite3.connect(file)) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_write_killed_after_its_last_page_is_still_rolled_back(tmp_path, put):
    """The journal is kept by a second name, so the file is as a kill would leave it just then."""
    journal, kept = tmp_path / "catalogue.sqlite-journal", tmp_path / ".kept"
    with closing(Catalogue.open(str(tmp_path), create=True)) as store:
        put(store, {"song": "words"})
        with store.database.transaction(writes=True) as sql:
            sql.exec_driver_sql("UPDATE songs SET lyrics = 'never acknowledged'")
            kept.hardlink_to(journal)
        kept.rename(journal)
        assert store.get("song").lyrics == "words"


@pytest.fixture
def restoring(tmp_path, put):
    """A catalogue just after the shell's `.restore`, with its journal, and what it held before.

    That write brings the backup's `user_version`, as a backup copied into place does.
    """
    file, kept = tmp_path / "catalogue" / "catalogue.sqlite", tmp_path / "journal"
    journal = file.with_name("catalogue.sqlite-journal")

    def keep_journal(*_):
        if journal.exists() and not kept.exists():
            kept.hardlink_to(journal)

    with closing(Catalogue.open(str(file.parent), create=True)) as store:
        put(store, {f"old {n}": f"old words {n}" * 99 for n in range(30)})
        backup = shutil.copy(file, tmp_path)
        put(store, {f"{age} {n}": "newer" * 400 for n in range(30) for age in ("old", "new")})
        content, songs = file.read_bytes(), list(store.songs())
        with closing(sqlite3.connect(backup)) as source, closing(sqlite3.connect(file)) as target:
            source.backup(target, pages=1, progress=keep_journal)
        yield SimpleNamespace(
            store=store, file=file, journal=journal, kept=kept, content=content, songs=songs
        )


def test_a_restore_by_the_shell_that_is_killed_half_way_is_rolled_back(restoring):
    first_pages = restoring.file.read_bytes()[: 4096 * 3]
    restoring.file.write_bytes(first_pages + restoring.content[len(first_pages) :])
    restoring.kept.rename(restoring.journal)
    assert list(restoring.store.songs()) == restoring.songs
    with closing(sqlite3.connect(restoring.file)) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_restore_by_the_shell_keeps_its_journal_while_it_commits(restoring, monkeypatch):
    monkeypatch.setattr(database, "SECONDS_TO_WAIT", 0)
    with closing(sqlite3.connect(restoring.file)) as shell:
        shell.execute("BEGIN EXCLUSIVE")
        restoring.kept.rename(restoring.journal)
        with pytest.raises(CatalogueError, match="locked"):
            restoring.store.count()
        assert restoring.journal.exists()


def test_a_scrub_leaves_alone_a_backup_renamed_into_place_while_it_waits(tmp_path, put, caplog):
    file = tmp_path / "catalogue" / "catalogue.sqlite"
    with closing(Catalogue.open(str(file.parent), create=True)) as store:
        put(store, {"kept": "words", "later": "other words"})
        backup = Path(shutil.copy(file, tmp_path))
        with closing(sqlite3.connect(backup)) as sql:  # This leaves bytes for a scrub to zero.
            sql.executescript("PRAGMA secure_delete = OFF; DELETE FROM songs WHERE id = 'later'")
        content = backup.read_bytes()
        with ThreadPoolExecutor(1) as thread, closing(sqlite3.connect(file)) as writer:
            writer.executescript("INSERT INTO unscrubbed VALUES ('songs'); BEGIN IMMEDIATE")
            scrubbing = thread.submit(store.database.scrub)
            while "Waiting" not in caplog.text and not scrubbing.done():
                time.sleep(0.05)
            backup.replace(file)
        scrubbing.result()
    assert file.read_bytes() == content
