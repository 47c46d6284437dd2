"""Run `singable-export` as a subprocess, so that the service itself never imports torch."""

import os
import subprocess
import sys
from pathlib import Path

from singable.errors import ModelUnavailableError


def run_exporter(command: list[str], cache: Path) -> None:
    """Run one command. Its progress goes to stderr, and its error is raised here."""
    result = subprocess.run(
        [sys.executable, "-P", "-m", "singable_export", "--errors-to-stdout", *command],
        env=os.environ | {"SINGABLE_CACHE": str(cache)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        last_line = result.stdout.strip().rpartition("\n")[2]
        raise ModelUnavailableError(
            last_line or f"`singable-export {command[0]}` ended with status {result.returncode}"
        )
