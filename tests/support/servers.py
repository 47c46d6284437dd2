"""Real servers for tests, on loopback, and how to wait for them."""

import atexit
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psycopg
import pytest

PASSWORD = "s3cret"
# Below those that the system gives out, or any connection could take one before its server starts.
PORT_BLOCKS = [range(first, first + 500) for first in range(20_000, 30_000, 500)]


def do_without(what):
    required = os.environ.get("SINGABLE_REQUIRE_SERVERS") == "1"
    (pytest.fail if required else pytest.skip)(f"needs {what}")


def until(condition, seconds=300):
    """Its first true result. The limit is for a machine that is very busy."""
    deadline, pause = time.monotonic() + seconds, 0.005
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {condition}"
        time.sleep(pause)
        pause = min(1.5 * pause, 0.2)
    return result


def free_port():
    """One that no other run of the tests is given, so it stays free while its server is down."""
    for port in itertools.islice(_own_ports(), len(PORT_BLOCKS[0])):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


@cache
def _own_ports():
    """A process claims a block by holding its first port."""
    for first, *others in PORT_BLOCKS:
        with suppress(OSError):
            atexit.register(socket.create_server(("127.0.0.1", first)).close)
            return itertools.cycle(others)
    raise AssertionError("no block of ports is free")


class Postgres:
    """`with Postgres() as server`, then `server.create_database()` for a URL."""

    def __init__(self, *settings):
        self.port = free_port()
        self._settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", *settings]
        self._names = (f"test_{number}" for number in itertools.count())
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="singable-postgres-"))
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        options = "-D data -U singable --pwfile=password -A scram-sha-256 -E UTF8 --no-sync"
        locale = "--locale=C --locale-provider=icu --icu-locale=en"  # Sorts unlike SQLite.
        assert self._run("initdb", *options.split(), *locale.split()).wait() == 0, self._log()
        self.start()
        with psycopg.connect(self.url("postgres")) as sql:
            found = sql.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'")
            has_pgvector = found.fetchone()
        if not has_pgvector:
            self.__exit__()
            do_without("a PostgreSQL with pgvector first on the PATH")
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        settings = [f"--{setting}" for setting in self._settings]
        self._process = self._run("postgres", "-D", "data", "-p", str(self.port), *settings)
        until(self._has_started)

    def crash(self):
        """With no checkpoint, so the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def url(self, database):
        return f"postgresql://singable:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def files_of(self, url):
        """The heap, TOAST and index files of a database, with all that is in memory written out."""
        with psycopg.connect(url, autocommit=True) as sql:
            sql.execute("CHECKPOINT")
            query = "SELECT oid FROM pg_database WHERE datname = current_database()"
            [oid] = sql.execute(query).fetchone()
        return list((self._folder / "data" / "base" / str(oid)).iterdir())

    def create_database(self):
        name = next(self._names)
        with psycopg.connect(self.url("postgres"), autocommit=True) as sql:
            sql.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _has_started(self):
        assert self._process.poll() is None, self._log()
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True

    def _run(self, *command):
        with (self._folder / "log").open("a") as log:
            return subprocess.Popen(
                command, cwd=self._folder, user=self._user, stdout=log, stderr=subprocess.STDOUT
            )

    def _log(self):
        return (self._folder / "log").read_text()
