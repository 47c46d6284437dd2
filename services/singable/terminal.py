"""What both command lines do alike: notices, progress and errors on stderr, one line each."""

import io
import logging
import sys
import unicodedata

from rich.console import Console

from singable.progress import ConsoleProgress

stderr = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
progress = ConsoleProgress(stderr)

_LAYOUT_CONTROLS = "\u2028\u2029\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def printable(text: str) -> str:
    """Users' text, with whatever would steer a terminal or break the line spelled out."""
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in ("Cc", "Cs") or letter in _LAYOUT_CONTROLS
        else letter
        for letter in text
    )


def notice(message: str) -> None:
    stderr.print(printable(message))


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = "warning: " if record.levelno >= logging.WARNING else ""
        notice(label + record.getMessage())


def prepare_terminal() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write pipes in a code page.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    for package in ("singable", "singable_export"):
        logger = logging.getLogger(package)
        logger.handlers = [_Notices()]
        logger.setLevel(logging.INFO)
