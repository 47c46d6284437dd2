"""An export as a backup, through the real commands."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="needs modes")]

ROOM = 200_000


def singable(*arguments, room=None, stdin=None):
    """Runs a command. With `room`, no file may grow past that many bytes."""

    def limit():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    command = [sys.executable, "-m", "singable", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, preexec_fn=room and limit)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def backup(songs, tmp_path_factory):
    """A folder with an export whose ids differ only by a space, and whose extras exceed `ROOM`."""
    folder = tmp_path_factory.mktemp("backup")
    rows = [{"id": "Hello", "lyrics": songs["paper-boats"]}]
    rows += [{"id": "Hello ", "lyrics": songs["night-train"]}]
    line = {"text": "la " * 50, "start": 1.0, "end": 2.0, "confidence": 0.5}
    heard = {"audio_sha256": "0", "model": "small", "given_language": ""}
    transcript = heard | {"language": "en", "given_language": None, "lines": [line] * 1500}
    (folder / "all.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    extra = {"heard": heard | {"transcript": transcript}}
    (folder / "all.jsonl.extras").write_text(json.dumps(extra) + "\n")
    return folder


@pytest.fixture(scope="module")
def restored(backup, tmp_path_factory):
    """The option that names a catalogue made from the backup."""
    option = ["--catalogue", tmp_path_factory.mktemp("restored") / "catalogue"]
    assert singable("add", backup / "all.jsonl", *option).returncode == 0
    return option


def test_ids_that_differ_only_by_a_space_both_come_back(restored):
    rows = map(json.loads, singable("list", "--json", *restored).stdout.splitlines())
    assert [row["id"] for row in rows] == ["Hello", "Hello "]


@pytest.mark.parametrize("way", ["folder", "pipe"])
def test_extras_are_restored_however_the_export_comes(backup, restored, tmp_path, way):
    new = ["--catalogue", tmp_path / "new"]
    if way == "folder":
        singable("add", backup, *new)
    else:
        singable("add", "-", *new, stdin=singable("export", *restored).stdout)
    singable("export", tmp_path / "out" / "all.jsonl", *new)
    extras = contents(tmp_path / "out").get("all.jsonl.extras", "null")
    assert json.loads(extras) == json.loads(contents(backup)["all.jsonl.extras"])


def test_exporting_again_on_a_full_disk_leaves_the_earlier_extras(restored, tmp_path):
    singable("export", tmp_path / "all.jsonl", *restored)
    earlier = contents(tmp_path)
    run = singable("export", tmp_path / "all.jsonl", *restored, room=ROOM)
    assert sorted(contents(tmp_path)) == ["all.jsonl", "all.jsonl.extras"]
    assert contents(tmp_path) == earlier
    assert (run.returncode, b"all.jsonl.extras cannot be written" in run.stderr) == (1, True)


def test_a_private_export_stays_private(restored, tmp_path):
    (tmp_path / "all.jsonl").touch(0o600)
    singable("export", tmp_path / "all.jsonl", *restored)
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600, 0o600]
