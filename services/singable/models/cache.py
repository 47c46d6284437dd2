"""Build each model once into the user's cache, by running `singable_export` as a subprocess."""

import logging
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock, Timeout

from singable.errors import ModelUnavailableError
from singable.files import file_digest
from singable.models.profiles import ENCODER_PART, Profile
from singable.models.repository import GENERATOR_RULES, GRAPH_RULES, digest

log = logging.getLogger(__name__)


class ModelCache:
    def __init__(self, root: Path, profile: Profile) -> None:
        self.profile = profile
        trained = profile.part(ENCODER_PART)
        encoder = digest(_identity(profile.backbone), trained and file_digest(trained), GRAPH_RULES)
        self.repository = root / f"repository-{encoder}"
        self.whisper = root / f"whisper-{digest(_identity(profile.whisper))}"

    def built_repository(self) -> Path:
        parts = ["--trained-parts", str(self.profile.parts)] if self.profile.parts else []
        command = ["repository", "--backbone", self.profile.backbone, *parts]
        return _build_once(self.repository, command, f"the line encoder ({self.profile.backbone})")

    def built_segmenter(self, head: Path) -> Path:
        """A repository of its own, so that neither graph is built again for the other's sake."""
        target = self.repository.with_name(f"segmenter-{digest(file_digest(head))}")
        command = ["segmenter", str(head), "--backbone", self.profile.backbone]
        return _build_once(target, command, "the line segmenter")

    def built_whisper(self) -> Path:
        command = ["whisper", "--model", self.profile.whisper]
        return _build_once(self.whisper, command, f"the speech model ({self.profile.whisper})")

    def built_generator(self, model: str, adapter: Path | None) -> Path:
        name = digest(_identity(model), generator_name(model, adapter))
        command = ["generator", "--model", model, *(["--adapter", str(adapter)] if adapter else [])]
        target = self.repository.with_name(f"generator-{name}")
        return _build_once(target, command, f"the generator ({model})")


def generator_name(model: str, adapter: Path | None) -> str:
    """The same on every machine, so that a gateway can tell which generator Triton serves."""
    return digest(Path(model).name, adapter and file_digest(adapter), GENERATOR_RULES)


def _identity(model: str) -> object:
    """A hub name as it is, so that later runs work offline; a folder by what it holds now."""
    if not Path(model).is_dir():
        return model
    files = sorted(path for path in Path(model).resolve().iterdir() if path.is_file())
    return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]


def _build_once(target: Path, command: list[str], what: str) -> Path:
    """`target` appears whole or not at all, and of several processes only one builds it."""
    if target.is_dir():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(target.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Waiting for another process to build %s", what)
            lock.acquire()
        try:
            if not target.is_dir():
                _build(target, command, what)
        finally:
            lock.release()
    except OSError as error:
        raise ModelUnavailableError(
            f"cannot build {what} in {target.parent}: {error.strerror}; set SINGABLE_CACHE"
        ) from error
    return target


def _build(target: Path, command: list[str], what: str) -> None:
    for abandoned in target.parent.glob(f"{target.name}.partial-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    # Its own name: the exporter of a killed run may still be writing to the last one.
    partial = target.with_suffix(f".partial-{secrets.token_hex(4)}")
    exporter = [sys.executable, "-P", "-m", "singable_export", "--errors-to-stdout", *command]
    try:
        result = subprocess.run(
            [*exporter, "--output", str(partial)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        if result.returncode:
            last_line = result.stdout.strip().rpartition("\n")[2]
            raise ModelUnavailableError(
                last_line or f"building {what} ended with status {result.returncode}"
            )
        partial.rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
