"""Long listings and long runs of errors come out as they go, and memory does not follow them."""

import os
import pty
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass

import psutil
import pytest

MEGABYTE = 2**20


@dataclass
class Cost:
    """CPU seconds to the first line and to the end, the most memory, and the lines printed."""

    first: float
    seconds: float
    memory: int
    lines: int


def cost_of(*arguments, terminal=False):
    ours, theirs = pty.openpty() if terminal else os.pipe()
    command = [sys.executable, "-m", "singable", *map(str, arguments)]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        watched, first, seconds, memory, lines = psutil.Process(process.pid), 0, 0, 0, 0
        try:
            while chunk := os.read(ours, 2**16):
                seconds = sum(watched.cpu_times()[:2])
                first = first or seconds
                memory = max(memory, watched.memory_info().rss)
                lines += chunk.count(b"\n")
        except OSError:  # A terminal ends so.
            pass
        os.close(ours)
    return Cost(first, seconds, memory, lines)


def multiply(catalogue, table, copies):
    """Adds copies of a table's first row, which is far quicker than encoding as many songs."""
    with closing(sqlite3.connect(catalogue / "catalogue.sqlite")) as sql, sql:
        names = [row[1] for row in sql.execute(f"PRAGMA table_info({table})")]
        row = dict(zip(names, sql.execute(f"SELECT * FROM {table}").fetchone(), strict=True))
        rows = (list((row | {"id": f"copy-{n:06}"}).values()) for n in range(copies))
        sql.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})", rows)


@pytest.mark.slow
@pytest.mark.parametrize("terminal", [False, True], ids=["pipe", "terminal"])
@pytest.mark.parametrize(
    ("command", "table", "rows"),
    [("list", "songs", 50_000), ("review list", "review_items", 20_000)],
)
def test_a_long_listing_is_streamed(singable, catalogue, command, table, rows, terminal):
    singable("identify", "--id", "spare-key", "--enqueue-all")
    short = cost_of(*command.split(), terminal=terminal)
    multiply(catalogue, table, rows)
    long = cost_of(*command.split(), terminal=terminal)
    assert long.first < 2 * short.first
    assert long.memory < short.memory + 30 * MEGABYTE
    assert long.seconds < 6 * short.seconds  # Nearly all of `short` is the imports.
    assert long.lines == short.lines + rows


@pytest.mark.slow
def test_bad_rows_are_reported_as_they_are_met(catalogue, tmp_path):
    costs = []
    for rows in (2_000, 200_000):
        (tmp_path / "bad.jsonl").write_text('{"lyrics": "a row without an id"}\n' * rows)
        costs.append(cost_of("add", tmp_path / "bad.jsonl", "--catalogue", catalogue))
    few, many = costs
    assert many.first < 2 * few.first
    assert many.memory < few.memory + 30 * MEGABYTE
    assert many.lines > 200_000


def test_remove_reports_each_batch_once_it_is_committed(singable, monkeypatch):
    monkeypatch.setattr("singable.cli.remove.SONGS_PER_TAKEDOWN", 3)
    rows = singable("remove", "--where", "language=en", "--json").rows
    first = rows[0]["revision"]
    assert [row["revision"] for row in rows] == [first, first, first, first + 1]
    assert singable("list", "--where", "language=en", "--json").rows == []


def test_a_listing_keeps_each_song_on_one_line_and_cuts_nothing(singable):
    title = "夜 " * 100 + "end"
    singable("add", "-", stdin=f'{{"id": "spare-key", "title": "{title}"}}')
    header, _, *rows = singable("list").out.splitlines()
    assert header.split() == ["id", "title", "artist", "work", "language", "words"]
    assert (len(rows), sum(title in row for row in rows)) == (6, 1)
