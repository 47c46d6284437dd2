"""The export format: all that was stored comes back, and an earlier export is never harmed."""

import io
import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from singable.sources import Extra, Source, read_delivery, read_sources, write_export

TRANSCRIPT = {"audio_sha256": "0", "model": "m", "language": "en", "given_language": None}
TRANSCRIPT["lines"] = [{"text": "la", "start": 1.0, "end": 2.0, "confidence": 0.5}]
STATISTICS = Extra("statistics", {"name": "own", "content": "AAAA", "in_use": True})
HEARD = Extra(
    "heard", {"audio_sha256": "0", "model": "m", "given_language": "", "transcript": TRANSCRIPT}
)
PLAIN = Source("Hello", "la\nla", title="Río", language="es", fields={"year": 1999})
ITEMS = [STATISTICS, PLAIN, Source("heard", transcripts=[TRANSCRIPT], origin="file:///a"), HEARD]
ODD_SONGS = [
    *(
        Source(one, "la")
        for one in ("Hello ", "Cafe\u0301", "a\nb", "a\0", "", "a\xa0b", "x" * 5000)
    ),
    *(Source("a", text) for text in ("", " ", "song.lrc", "??? ??? ??? la", "la\0")),
    *(Source("a", "la", title=title) for title in ("", " A", "A" * 5000)),
    Source("a", "la", language="und"),
    Source("a", "la", fields={"id": "b", "lyrics": "other", "Title": "B", "audio": "x.mp3"}),
    Source("a", "la", fields={"singable": {"origin": 1}, " year": 1, "year": "\0"}),
]


def rows(file):
    return [json.loads(line) for line in file.read_text("utf-8").splitlines()]


def test_an_export_is_a_manifest_with_its_extras_beside_it(tmp_path):
    file = tmp_path / "all.jsonl"
    assert write_export(ITEMS, str(file)) == f"{file}.extras"
    assert rows(file) == [
        {"id": "Hello", "title": "Río", "language": "es", "lyrics": "la\nla", "year": 1999},
        {"id": "heard", "transcripts": [TRANSCRIPT], "singable": {"origin": "file:///a"}},
    ]
    assert rows(tmp_path / "all.jsonl.extras") == [
        {"statistics": STATISTICS.row},
        {"heard": HEARD.row},
    ]


@pytest.mark.parametrize("names", [["all.jsonl"], ["."], ["all.jsonl", "all.jsonl.extras"]])
def test_extras_come_back_around_the_songs(tmp_path, names):
    write_export(ITEMS, str(tmp_path / "all.jsonl"))
    paths, other = [tmp_path / name for name in names], Source("other", "la")
    assert list(read_delivery([other, *paths])) == [STATISTICS, other, *ITEMS[1:]]
    assert list(read_sources(paths)) == ITEMS[1:-1]


def test_extras_travel_through_a_pipe_however_large(capsysbinary, monkeypatch):
    items = [Extra("statistics", STATISTICS.row | {"content": "A" * 20_000_000}), *ITEMS[1:]]
    write_export(items, None)
    stream = capsysbinary.readouterr().out
    for read, expected in ((read_delivery, items), (read_sources, items[1:-1])):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stream)))
        assert list(read(["-"])) == expected


def test_an_export_with_no_songs_still_gives_its_extras(tmp_path):
    write_export([HEARD], str(tmp_path / "all.jsonl"))
    assert list(read_delivery([tmp_path])) == [HEARD]


@pytest.mark.parametrize("song", ODD_SONGS, ids=range(len(ODD_SONGS)))
def test_a_song_that_the_rules_would_change_comes_back_as_it_was_stored(tmp_path, song):
    write_export([stored := replace(song, verbatim=True)], str(file := tmp_path / "all.jsonl"))
    assert list(read_delivery([file])) == [stored]
    assert [(row["id"], row["lyrics"]) for row in rows(file)] == [(song.id, song.lyrics)]


def test_extras_show_that_unmarked_rows_are_an_export(tmp_path):
    write_export([HEARD], str(file := tmp_path / "all.jsonl"))
    songs = [
        {"id": "a", "lyrics": "la"},
        {"id": "a ", "lyrics": "la"},
        {"id": "b ", "Audio": "b.mp3"},
    ]
    file.write_text("".join(f"{json.dumps(song)}\n" for song in songs))
    assert [song.id for song in list(read_delivery([file]))[:-1]] == ["a", "a ", "b"]


def test_verbatim_is_no_way_around_the_limits(tmp_path):
    song = Source("a ", fields={"notes": "a" * 7_000_000}, verbatim=True)
    write_export([song], str(tmp_path / "all.jsonl"))
    assert [one.error.code for one in read_delivery([tmp_path])] == ["limit_exceeded"]


@pytest.mark.parametrize(
    "line",
    [b'{"heard": {"model": ', b'{"later": {}}', b'{"review": {"query": "a"}}', b"\xff", b"1"],
)
def test_damaged_extras_are_one_failure_and_none_of_the_export_is_used(tmp_path, line):
    write_export(ITEMS, str(tmp_path / "all.jsonl"))
    with (tmp_path / "all.jsonl.extras").open("ab") as extras:
        extras.write(line)
    failure, other = read_delivery([tmp_path, PLAIN])
    assert "all.jsonl.extras is damaged" in str(failure.error)
    assert other == PLAIN


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_a_private_export_stays_private_and_stale_extras_go(tmp_path):
    (file := tmp_path / "all.jsonl").touch(0o600)
    write_export(ITEMS, str(file))
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600, 0o600]
    assert write_export([PLAIN], str(file)) is None
    assert list(tmp_path.iterdir()) == [file]


# Exports once, then again with more than fits or until it is killed. Prints what the folder holds.
INTERRUPTED = """
import os, pathlib, resource, sys
from singable.errors import SingableError
from singable.sources import Extra, Source, write_export
folder, fault = pathlib.Path(sys.argv[1]), sys.argv[2]
def items(size):
    yield Extra("review", {"a": "x" * size * (fault == "large extras")})
    yield Source("a", "la" * size * (fault != "large extras") + "la")
    if size and fault == "kill":
        os.kill(os.getpid(), 9)
def contents():
    return {path.name: path.read_bytes() for path in folder.iterdir()}
write_export(items(0), f"{folder}/all.jsonl")
before = contents()
if not os.fork():
    if not folder.is_mount():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**16, 2**16))
    try:
        write_export(items(10_000 if fault == "kill" else 100_000), f"{folder}/all.jsonl")
    except SingableError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
print(sorted(contents()), contents() == before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs unnamed files")
@pytest.mark.parametrize("fault", ["large songs", "large extras", "kill"])
def test_a_full_disk_or_a_kill_leaves_the_earlier_export_whole(tmp_path, fault):
    """On a real disk of 64 kB, or where none may be mounted, under a limit on files' sizes."""
    mount = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        f'mount -t tmpfs -o size=64k none {tmp_path} && "$@"',
        "-",
    ]
    can_mount = subprocess.run(["env", *mount, "true"], capture_output=True).returncode == 0
    command = [*(mount if can_mount else []), sys.executable, "-c", INTERRUPTED, tmp_path, fault]
    *errors, outcome = subprocess.check_output(command, text=True).splitlines()
    assert outcome == "['all.jsonl', 'all.jsonl.extras'] True"
    assert [f"{tmp_path}/all.jsonl" in error for error in errors] == [True] * (fault != "kill")
