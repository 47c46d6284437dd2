"""One manifest row as a `Source`."""

import math
import os
import re
import unicodedata
from pathlib import Path
from typing import Any

from singable.errors import InvalidInputError, SingableError
from singable.lyrics import UNDETERMINED, normalise_language
from singable.lyrics.decoding import check_size
from singable.lyrics.garbling import refuse_lost_letters
from singable.sources.kinds import LYRIC_SUFFIXES
from singable.sources.model import Failure, ReadOptions, Source
from singable.sources.s3 import is_s3, path_of

_COLUMNS = ("id", "lyrics", "audio", "title", "artist", "work", "language", "transcripts")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f]")
# ="007" is how exports stop Excel from dropping zeros; 8.85E+11 is what it leaves of a barcode.
_EXCEL_TEXT = re.compile(r'="([^"]*)"')
_EXCEL_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")
_LARGEST_EXACT_FLOAT = 2**53
_DEEPEST_FIELD = 32
_LONGEST_NAME = 4096


def source_from_row(row: Any, place: str, folder: Path, options: ReadOptions) -> Source | Failure:
    """`row` is what the manifest holds at `place`, or the error met in reading it."""
    query = place
    try:
        known, others = _sort_fields(row)
        query = song_id = _id(known.get("id"))
        return Source(
            id=song_id,
            lyrics=_lyrics(known.get("lyrics"), options),
            audio=_audio(_text(known.get("audio"), "audio"), folder),
            title=_text(known.get("title"), "title"),
            artist=_text(known.get("artist"), "artist"),
            work=_text(known.get("work"), "work"),
            language=given_language(_text(known.get("language"), "language")) or options.language,
            fields=_json_safe(others),
            transcripts=_transcripts(known.get("transcripts")),
            encoding=options.encoding,
        )
    except SingableError as error:
        return failure(query, type(error)(f"{place}: {error}"))


def failure(query: str, error: SingableError) -> Failure:
    """File names can hold anything, and a failure must print as one line."""
    message = printable(str(error))
    return Failure(printable(query), error if message == str(error) else type(error)(message))


def column_name(header: str) -> str:
    """Our own columns in any letter case; other fields as they were written."""
    name = header.strip()
    return name.lower() if name.lower() in _COLUMNS else name


def given_language(value: str | None) -> str | None:
    language = normalise_language(value) if value else UNDETERMINED
    return None if language == UNDETERMINED else language


def printable(text: str) -> str:
    return _storable(_CONTROL.sub("\ufffd", text))


def _storable(text: str) -> str:
    """`text` without NULs and lone surrogates, which databases and UTF-8 refuse."""
    return _UNSTORABLE.sub(lambda found: "" if found[0] == "\0" else "\ufffd", text)


def _sort_fields(row: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    if isinstance(row, SingableError):
        raise row
    if not isinstance(row, dict):
        raise InvalidInputError("a row must be a JSON object with an `id`")
    fields = {column_name(key): value for key, value in row.items()}
    if len(fields) < len(row):
        raise InvalidInputError("two fields have the same name")
    known = {name: _json_safe(fields.pop(name)) for name in _COLUMNS if name in fields}
    return known, fields


def _id(value: Any) -> str:
    song_id = _text(value, "id")
    if song_id is None:
        raise InvalidInputError("the row has no `id`")
    if _CONTROL.search(song_id):
        raise InvalidInputError("the id holds a line break or another control character")
    if _EXCEL_ROUNDED.fullmatch(song_id):
        raise InvalidInputError(f"a spreadsheet rounded the id to {song_id}: format it as text")
    return song_id


def _text(value: Any, column: str) -> str | None:
    if column == "artist" and _is_list_of(str, value):
        value = ", ".join(value)
    if isinstance(value, float) and abs(value) < _LARGEST_EXACT_FLOAT:
        value = int(value) if value.is_integer() else str(value)  # pandas writes 7 as 7.0
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise InvalidInputError(f"`{column}` must be text")
    text = str(value).replace("\xa0", " ").strip()
    if len(text) > _LONGEST_NAME:
        raise InvalidInputError(f"`{column}` is longer than {_LONGEST_NAME:,} characters")
    if formula := _EXCEL_TEXT.fullmatch(text):
        text = formula[1]
    return unicodedata.normalize("NFC", text) or None


def _lyrics(value: Any, options: ReadOptions) -> str | None:
    if _is_list_of(str, value):
        value = "\n".join(value)
    if value is None:
        return None
    if not isinstance(value, str):
        raise InvalidInputError("`lyrics` must be text or a list of lines")
    check_size(len(value.encode()), "the text", options.limits)
    refuse_lost_letters(value, "the text")
    if "\n" not in value.strip() and value.strip().lower().endswith(LYRIC_SUFFIXES):
        raise InvalidInputError("`lyrics` must hold the words, not the name of a file")
    return value if value.strip() else None


def _audio(value: str | None, folder: Path) -> Path | None:
    """The path need not exist: a row with lyrics can be added without its recording."""
    if value is None:
        return None
    if is_s3(value):
        return path_of(value)
    portable = value.replace("\\", "/")
    if is_s3(folder):
        return Path(portable) if portable.startswith("/") else folder / portable
    # macOS decomposes accents in file names, and copies to other systems keep them so.
    spellings = [folder / name for name in (portable, unicodedata.normalize("NFD", portable))]
    return next(filter(os.path.exists, spellings), spellings[0])


def _transcripts(value: Any) -> list[dict[str, Any]] | tuple[()]:
    if value and not _is_list_of(dict, value):
        raise InvalidInputError("`transcripts` must be a list of objects, as `export` writes it")
    return value or ()


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _json_safe(value: Any, depth: int = 0) -> Any:
    if depth > _DEEPEST_FIELD:
        raise InvalidInputError("a field is nested too deeply")
    if isinstance(value, str):
        return _storable(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None  # pandas writes NaN for an empty cell.
    if isinstance(value, list):
        return [_json_safe(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {_storable(key): _json_safe(item, depth + 1) for key, item in value.items()}
    return value
