"""ChordPro song sheets."""

import re
from collections.abc import Iterator

from singable.lyrics.formats.strip_html import without_html
from singable.lyrics.model import LeftOut, RawLine, Row, Unsung

_KNOWN_DIRECTIVE = re.compile(
    r"^[ \t]*\{(?:(?:title|t|subtitle|st|artist|key|capo|comment|c|meta|define) ?:"
    r"|(?:title|subtitle|artist|comment) [^{}\n]{1,200}\}|start_of_|so[cvbt]\b)",
    re.MULTILINE | re.IGNORECASE,
)
_DIRECTIVE = re.compile(r"\{\s*([\w-]++).*\}")
_CHORD = re.compile(r"\[[^\[\]]*\]")
# These sections hold notation or drawings.
_NOTATION = ("abc", "ly", "svg", "tab", "grid")
_NOTATION_STARTS = {"sot", "sog", *(f"start_of_{kind}" for kind in _NOTATION)}
_NOTATION_ENDS = {"eot", "eog", *(f"end_of_{kind}" for kind in _NOTATION)}


def recognises(text: str) -> bool:
    """Whether `text` is a ChordPro sheet."""
    return _KNOWN_DIRECTIVE.search(text) is not None


def read(text: str) -> Iterator[Row]:
    """The rows of a sheet. `{chorus}` is only a label: the chorus is not written out again."""
    in_notation = False
    for row in map(str.strip, text.split("\n")):
        if directive := _DIRECTIVE.fullmatch(row):
            name = directive[1].lower()
            in_notation = name in _NOTATION_STARTS or (in_notation and name not in _NOTATION_ENDS)
            yield LeftOut(row, Unsung.HEADER)
        elif in_notation or row.startswith("#"):
            yield LeftOut(row, Unsung.CHORDS if in_notation else Unsung.COMMENT)
        elif row:
            yield from (LeftOut(chord, Unsung.CHORDS) for chord in _CHORD.findall(row))
            yield RawLine(without_html(_CHORD.sub("", row)))
