"""Notices, progress and errors on stderr, one line each, for `singable` and `singable-export`."""

import io
import logging
import re
import sys

from rich.console import Console

from singable.progress import ConsoleProgress

progress = ConsoleProgress(
    Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
)

# Control characters, line separators, overrides of the writing direction, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Returns the text with every character that would steer a terminal escaped."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def notice(message: str) -> None:
    """Prints one line on stderr, above any progress bar."""
    sys.stderr.write(printable(message) + "\n")


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = "warning: " if record.levelno >= logging.WARNING else ""
        notice(label + record.getMessage())


def prepare_terminal() -> None:
    """Makes the output UTF-8, and shows our log records as notices."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write pipes in a code page.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    for package in ("singable", "singable_export"):
        logger = logging.getLogger(package)
        logger.handlers = [_NoticeHandler()]
        logger.setLevel(logging.INFO)
