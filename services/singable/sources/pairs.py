"""Read a pairs file: lines and their singable translations, one JSON object a row."""

import json
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from singable.errors import EmptyInputError, InvalidInputError
from singable.limits import Limits
from singable.lyrics import Line, count_syllables, normalise_language, read_text

WHOLE_FILE = Limits(max_lyrics_bytes=2**33)  # A pairs file is many songs.


@dataclass(frozen=True, slots=True)
class LinePair:
    a: Line
    b: Line
    source: str = ""


def read_pairs(path: Path) -> list[LinePair]:
    """Rows hold `line_a`, `lang_a`, `line_b`, `lang_b`, and optionally `source`."""
    pairs = []
    for number, text in enumerate(read_text(path, limits=WHOLE_FILE).split("\n"), start=1):
        if not text.strip():
            continue
        try:
            row = json.loads(text)
            a, b = (_line(row[f"line_{side}"], row[f"lang_{side}"]) for side in "ab")
        except KeyError as error:
            raise InvalidInputError(f"{path}, row {number}: no {error} field") from error
        except (ValueError, TypeError, AttributeError, InvalidInputError) as error:
            raise InvalidInputError(
                f"{path}, row {number}: not a pair of lines ({error})"
            ) from error
        pairs.append(LinePair(a, b, str(row.get("source") or "")))
    if not pairs:
        raise EmptyInputError(f"{path}: holds no pairs")
    return pairs


def _line(text: str, language: str) -> Line:
    text, language = unicodedata.normalize("NFC", text.strip()), normalise_language(language)
    return Line(text, language, count_syllables(text, language))
