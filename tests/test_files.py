"""A file that we write is replaced whole or not at all."""

import os
import subprocess
import sys

import pytest

from singable.errors import UnwritableOutputError
from singable.files import atomic_path, atomic_write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs modes, pipes and signals")

KILLED_WRITER = """
import os, pathlib, sys
from singable.files import atomic_write
if sys.argv[2] == "named":
    vars(os).pop("O_TMPFILE", None)
with atomic_write(pathlib.Path(sys.argv[1])) as file:
    file.write(b"half")
    file.flush()
    os.kill(os.getpid(), 9)
"""


@pytest.fixture(params=["unnamed", "named"])
def path(request, tmp_path, monkeypatch):
    """A private file, on a system with unnamed files and on one without."""
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (path := tmp_path / "report [1].html").write_text("old")
    path.chmod(0o600)
    return path


def write(path, content, **options):
    with atomic_write(path, **options) as file:
        file.write(content)


def test_a_replaced_file_keeps_its_mode_and_its_links(path, tmp_path):
    (link := tmp_path / "link").symlink_to(path)
    write(link, b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
    assert sorted(tmp_path.iterdir()) == [link, path]


def test_a_new_file_can_take_the_mode_of_another(path, tmp_path):
    write(new := tmp_path / "folder" / "new", b"", like=path)
    assert new.stat().st_mode & 0o777 == 0o600


def test_an_error_leaves_the_old_file_and_names_it(path, tmp_path):
    refusal = pytest.raises(UnwritableOutputError, match=r"html cannot be written: No space")
    with refusal, atomic_write(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_what_a_killed_writer_left_goes_with_the_next_write(tmp_path):
    (path := tmp_path / "report [1].html").write_text("old")
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, path, "named"]).returncode == -9
    assert (len(list(tmp_path.iterdir())), path.read_text()) == (2, "old")
    write(path, b"new")
    assert list(tmp_path.iterdir()) == [path]


def test_a_writer_at_work_is_left_alone(path):
    with atomic_write(path) as slow:
        slow.write(b"slow")
        write(path, b"quick")
    assert path.read_text() == "slow"


def test_a_folder_appears_whole(tmp_path):
    with atomic_path(tmp_path / "model") as partial:
        partial.mkdir()
        (partial / "weights").write_text("1")
        assert not (tmp_path / "model").exists()
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "model", tmp_path / "model" / "weights"]


def test_a_pipe_stays_one(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    write(pipe, b"new")
    assert (os.read(reader, 9), pipe.is_fifo()) == (b"new", True)
    os.close(reader)
