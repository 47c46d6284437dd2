"""Reading and writing files: errors that name the file, hashes, and atomic replacement."""

import glob
import hashlib
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from singable.errors import InputNotFoundError, UnreadableInputError, UnwritableOutputError

_OPEN_FILES = Path("/proc/self/fd")


@contextmanager
def read_errors(path: Path | str) -> Iterator[None]:
    """Turns the operating system's errors in reading `path` into ours, which name it."""
    if "\0" in str(path):
        raise InputNotFoundError(f"{str(path)!r} does not exist")
    try:
        yield
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputNotFoundError(f"{path} does not exist") from error
    except OSError as error:
        raise UnreadableInputError(f"{path} cannot be read: {error.strerror or error}") from error


@contextmanager
def write_errors(path: Path | str) -> Iterator[None]:
    """Turns the operating system's errors in writing `path` into ours, which name it."""
    try:
        yield
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        raise
    except OSError as error:
        cause = error.strerror or error
        raise UnwritableOutputError(f"{path} cannot be written: {cause}") from error


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_special_file(path: Path) -> bool:
    """Whether `path` is a pipe, a device or anything else that a rename must not replace."""
    return path.exists() and not path.is_file()


@contextmanager
def atomic_write(path: Path, *, like: Path | None = None) -> Iterator[IO[bytes]]:
    """A file that replaces `path` only if the block ends without an error.

    It keeps the permissions of the file that it replaces, or else takes those of `like`.
    """
    with write_errors(path):
        if is_special_file(path):
            with path.open("wb") as file:
                yield file
            return
        with _replacement(Path(os.path.realpath(path))) as file:
            if model := path if path.exists() else like:
                _copy_permissions(model, file.fileno())
            yield file
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A free path on the same disk. The file or folder that the block makes there becomes `path`.

    It lies in a hidden folder beside `path`. If the process is killed, the next writer of `path`
    deletes that folder, which it knows to be abandoned because nobody holds its lock.
    """
    from filelock import FileLock

    folder = path.with_name(f".{path.name}.partial-{secrets.token_hex(4)}")
    with write_errors(path):
        folder.mkdir(parents=True)
    try:
        with FileLock(folder / f"{path.name}.lock"):
            _delete_abandoned(path)
            yield folder / path.name
            (folder / path.name).replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError), _opened_folder(path.parent) as parent:  # Windows opens no folder.
        os.fsync(parent)


@contextmanager
def _replacement(path: Path) -> Iterator[IO[bytes]]:
    """A file that becomes `path`. On Linux it has no name until then, so a kill leaves nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        unnamed_flag = getattr(os, "O_TMPFILE", 0) if _OPEN_FILES.is_dir() else 0
        descriptor = os.open(path.parent, unnamed_flag | os.O_WRONLY, 0o666)
    except OSError:  # Another system, or a file system such as NFS.
        descriptor = None
    if descriptor is None:
        with atomic_path(path) as partial, partial.open("xb") as file:
            yield file
        return
    with os.fdopen(descriptor, "wb") as file:
        yield file
        with atomic_path(path) as partial, _opened_folder(_OPEN_FILES) as open_files:
            os.link(str(descriptor), partial, src_dir_fd=open_files)


@contextmanager
def _opened_folder(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _copy_permissions(model: Path, descriptor: int) -> None:
    """Only root may give a file away, and Windows has neither owners nor modes of this kind."""
    if os.name == "posix":
        with suppress(FileNotFoundError, PermissionError):
            status = model.stat()
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
            os.fchown(descriptor, status.st_uid, status.st_gid)


def _delete_abandoned(path: Path) -> None:
    """Deletes what killed writers of `path` left. A writer takes its lock before it writes."""
    from filelock import FileLock

    for folder in path.parent.glob(f".{glob.escape(path.name)}.partial-*"):
        with suppress(OSError):  # Such as the timeout of a lock that is held.
            if (folder / path.name).exists():
                with FileLock(folder / f"{path.name}.lock", blocking=False):
                    shutil.rmtree(folder)
