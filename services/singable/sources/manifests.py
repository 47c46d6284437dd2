"""The rows of a manifest in any format, read one at a time, and the songs in them."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from datetime import date, time
from pathlib import Path
from typing import IO, Any

from singable.errors import EmptyInputError, InvalidInputError, SingableError, UnreadableInputError
from singable.limits import Limits
from singable.lyrics.decoding import decode_stream
from singable.sources.columns import layout_of
from singable.sources.ddex import ern_records
from singable.sources.kinds import (
    HEAD_BYTES,
    LYRIC_SUFFIXES,
    is_ddex,
    is_json,
    is_parquet,
    is_zip,
    unread_format,
)
from singable.sources.model import Place, ReadOptions, Records, Source, row_too_long, undecoded
from singable.sources.paths import find_path
from singable.sources.s3 import is_s3, path_of
from singable.sources.tables import TableRow, check_headers, csv_records, table_layout
from singable.sources.validation import COLUMNS, EXPORT_KEY, LONGEST_LABEL, as_text
from singable.sources.workbooks import workbook_records

# A row's number, and its value or what is wrong with it.
_Numbered = Iterator[tuple[int, Any]]

_ROOM_FOR_OTHER_FIELDS = 2**16
_CODE_FENCE = re.compile(r"```\w*\s*")
_UNUSABLE_IN_PATH = re.compile("[\0\ud800-\udfff]")

# A JSON row may hold one song's lyrics, escaped, and its transcripts.
_JSON_ROW_TO_LYRICS_RATIO = 16
_EXTRA_OPENING = f'{{"{EXPORT_KEY}":'
_ASIDE = r"```\w*|(?:#|//)[^\n]*\n"  # A code fence or a comment.
_JSON_DOCUMENT = re.compile(rf"(?:\s|\xef\xbb\xbf|{_ASIDE})*+(?:\[|\{{[ \t]*[\r\n])".encode())
_LAST_COMMA = re.compile(r",\s*\}\Z")
_READ_AHEAD = 2**16
_BETWEEN_VALUES = re.compile(rf"(?:[\s,\ufeff]|{_ASIDE})*+")
_DECODER = json.JSONDecoder(strict=False)

_PARQUET_ROWS_AT_ONCE = 256
_PANDAS_INDEX = "__index_level_"


def source_from_row(row: Any, folder: Path) -> Source:
    """The song in a row, not yet validated. Its audio's path is relative to `folder`."""
    if isinstance(row, SingableError):
        raise row
    if not isinstance(row, dict):
        raise InvalidInputError("a row must be a JSON object with an `id`")
    fields = {_column_name(key): value for key, value in row.items()}
    if len(fields) < len(row):
        raise InvalidInputError("two fields have the same name")
    columns = {name: fields.pop(name, None) for name in COLUMNS}
    if not (as_text(columns["id"], "id") or "").strip():
        raise InvalidInputError("the row has no `id`")
    columns["lyrics"] = _lyrics_in_cell(columns["lyrics"])
    columns["audio"] = path_in_cell(columns["audio"], folder)
    if not columns["transcripts"] or isinstance(columns["transcripts"], float):  # pandas's NaN.
        columns["transcripts"] = ()
    return Source(**columns, fields=fields)


def cell_of(row: Any, column: str) -> Any:
    """The value under one of our own columns, whatever else is wrong with the row."""
    cells = row.items() if isinstance(row, dict) else ()
    values = [value for name, value in cells if _column_name(name) == column]
    return values[0] if len(values) == 1 else None


def with_cells(row: dict[str, Any], **cells: Any) -> dict[str, Any]:
    """The row with other values under some of our own columns."""
    return {name: cells.get(_column_name(name), value) for name, value in row.items()}


def _column_name(header: str) -> str:
    """Our own columns in any letter case; other fields as they were written."""
    name = header.strip()
    return name.lower() if name.lower() in COLUMNS else name


def _lyrics_in_cell(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(value)
    if not isinstance(value, str):
        return value
    if names_lyric_file(value):
        raise InvalidInputError(
            "`lyrics` must hold the words, not the name of a file that is missing from the "
            "manifest's folder"
        )
    return value if value.strip() else None


def names_lyric_file(cell: Any) -> bool:
    """Whether a cell for lyrics holds a file's name."""
    text = cell.strip() if isinstance(cell, str) else ""
    return "\n" not in text and text.lower().endswith(LYRIC_SUFFIXES)


def path_in_cell(value: Any, folder: Path) -> Path | None:
    """A file's path. It need not exist: a row with lyrics can be added without its recording."""
    if not (name := (as_text(value, "audio") or "").strip()):
        return None
    if len(name) > LONGEST_LABEL or _UNUSABLE_IN_PATH.search(name):
        raise InvalidInputError("`audio` is not the path of a file")
    if is_s3(name):
        return path_of(name)
    name = name.replace("\\", "/")
    if is_s3(folder):
        return Path(name) if name.startswith("/") else folder / name
    return find_path(folder / name)


def song_records(file: IO[bytes], name: str, options: ReadOptions, head: bytes = b"") -> Records:
    """What `read_records` gives, with each row as a dict under our own names for its columns."""
    has_rows = False
    for place, row in read_records(file, name, options, head):
        if isinstance(row, TableRow) and layout_of(row.header, options.columns, True).is_aside(
            row.cells
        ):
            options.warn_once((name, "aside"), f"{place} names no song: such rows are passed over")
            continue
        has_rows = True
        try:
            yield place, _with_our_names(row, options)
        except InvalidInputError as error:
            yield place, error
    if not has_rows:
        raise EmptyInputError(f"{name} has no rows")


def _with_our_names(row: Any, options: ReadOptions) -> Any:
    if isinstance(row, TableRow):
        return layout_of(row.header, options.columns, True).row(row.cells)
    if not isinstance(row, dict) or EXPORT_KEY in row:
        return row
    if not options.columns and any(_column_name(name) == "id" for name in row):
        return row
    return layout_of(tuple(row), options.columns, False).row(list(row.values()))


def read_records(file: IO[bytes], name: str, options: ReadOptions, head: bytes = b"") -> Records:
    """The rows of a file or a pipe, of which `head` has been read. Raises if it is unreadable."""
    head = head or file.read(HEAD_BYTES)
    if kind := unread_format(head):
        raise UnreadableInputError(f"{name} is {kind}")
    if is_zip(head):
        records = workbook_records(_seekable(head, file), name, options)
    elif is_ddex(head):
        records = ern_records(file, head, name)
    elif is_parquet(head) or name.lower().endswith((".parquet", ".pq")):
        records = _placed(name, _parquet_records(_seekable(head, file), name, options))
    else:
        text = decode_stream(head, file, name, options.encoding)
        if not is_json(head) and not name.lower().endswith(("json", "jsonl")):
            longest = _longest_row(options.limits, lyrics_per_row=1)
            records = csv_records(_bounded_lines(text, longest), longest, name, options)
        elif _JSON_DOCUMENT.match(text.buffer.peek()):
            records = _placed(name, enumerate(_document_values(text, options.limits), start=1))
        else:
            records = _placed(name, _json_lines(text, options.limits))
    if (first := next(records, None)) is None:
        raise EmptyInputError(f"{name} has no rows")
    yield first
    yield from records


def _placed(name: str, rows: _Numbered) -> Records:
    return ((Place(name, number), row) for number, row in rows)


def _longest_row(limits: Limits, lyrics_per_row: int) -> int:
    return min(limits.max_lyrics_bytes * lyrics_per_row + _ROOM_FOR_OTHER_FIELDS, 2**31 - 1)


def _bounded_lines(text: IO[str], longest: int, longest_extra: int = 0) -> Iterator[str]:
    """Lines cut off after `longest` characters, but with their quotes still paired."""
    while line := text.readline(longest):
        if line[-1] != "\n" and line.startswith(_EXTRA_OPENING):
            line += text.readline(longest_extra)
        if line[-1] != "\n":
            line += '"' * (_quotes_in_rest_of_line(text, longest) % 2)
        # Files joined with `cat` have byte-order marks in the middle.
        if line[0] in "`\ufeff" or "\0" in line:
            line = "\n" if _CODE_FENCE.fullmatch(line) else line.lstrip("\ufeff").replace("\0", "")
        yield line


def _quotes_in_rest_of_line(text: IO[str], longest: int) -> int:
    quotes = 0
    while rest := text.readline(longest):
        quotes += rest.count('"')
        if rest[-1] == "\n":
            break
    return quotes


def _json_lines(text: IO[str], limits: Limits) -> _Numbered:
    """The value on each line. An export's extra may hold audio, and so be far longer."""
    longest = _longest_row(limits, _JSON_ROW_TO_LYRICS_RATIO)
    for number, line in enumerate(_bounded_lines(text, longest, limits.max_audio_bytes), start=1):
        if len(line) >= longest and not line.startswith(_EXTRA_OPENING):
            yield number, row_too_long(limits)
        elif line.strip() and not line.startswith(("#", "//")):
            yield number, _line_value(line)


def _line_value(line: str) -> Any:
    try:
        return undecoded(line) or _DECODER.decode(_LAST_COMMA.sub("}", line.strip(" ,\r\n")))
    except (RecursionError, ValueError) as error:
        return _json_fault(error)


def _document_values(text: IO[str], limits: Limits) -> Iterator[Any]:
    """The items of an array, or indented objects one after another.

    A fault ends the reading, as nothing shows where the next value starts.
    """
    longest = _longest_row(limits, _JSON_ROW_TO_LYRICS_RATIO)
    held, position, is_open = text.read(_READ_AHEAD), 0, False
    while True:
        position = _BETWEEN_VALUES.match(held, position).end()  # type: ignore[union-attr]
        if held.startswith("]" if is_open else "[", position):
            position, is_open = position + 1, not is_open
            continue
        try:
            value, end = _DECODER.raw_decode(held, position)
        except (RecursionError, ValueError) as error:
            held = held[position:]
            if len(held) < longest and (more := text.read(max(len(held), _READ_AHEAD))):
                held, position = held + more, 0
                continue
            if held or is_open:
                fault = row_too_long(limits) if len(held) >= longest else _json_fault(error, False)
                yield type(fault)(f"{fault}, so the rest of the file was not read")
            return
        yield undecoded(held[position:end]) or value
        position = end


def _json_fault(error: Exception, with_column: bool = True) -> SingableError:
    if not isinstance(error, json.JSONDecodeError):
        return UnreadableInputError("the JSON is nested too deeply or has an endless number")
    column = f": column {error.colno}" if with_column else ""
    return UnreadableInputError(f"not valid JSON ({error.msg}{column})")


def _parquet_records(file: IO[bytes], name: str, options: ReadOptions) -> _Numbered:
    """The rows of a Parquet file, as the values that JSON would hold."""
    try:
        from pyarrow import ArrowException
        from pyarrow.parquet import ParquetFile
    except ImportError as error:
        raise UnreadableInputError(
            f"{name} is Parquet, which needs pyarrow: pip install 'singable[parquet]'"
        ) from error
    number = 0
    try:
        table = ParquetFile(file, pre_buffer=False, buffer_size=2**20)
        header = table.schema_arrow.names
        if twice := next((column for column in header if header.count(column) > 1), None):
            raise InvalidInputError(f"{name} has two columns named {twice!r}")
        check_headers([header], name, options)
        if not table_layout(header, options).score:
            raise InvalidInputError(f"{name} has no column named `id`: name one with --column")
        for rows in table.iter_batches(_PARQUET_ROWS_AT_ONCE, use_threads=False):
            for row in _parquet_rows(rows):
                yield (number := number + 1), row
    except (ArrowException, OSError) as error:
        rest = f" after row {number}" if number else ""
        raise UnreadableInputError(f"{name} cannot be read as Parquet{rest}: {error}") from error


def _seekable(head: bytes, file: IO[bytes]) -> IO[bytes]:
    """The file, or a copy if it is a pipe, since Parquet and zip files are read from their end."""
    if file.seekable():
        return file
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    copy.write(head)
    shutil.copyfileobj(file, copy)
    return copy


def _parquet_rows(batch: Any) -> list[Any]:
    """The rows of a batch. One with a value that cannot be converted fails alone."""
    try:
        return [
            {
                column: _as_json(value)
                for column, value in row.items()
                if value is not None and not column.startswith(_PANDAS_INDEX)
            }
            for row in batch.to_pylist(maps_as_pydicts="strict")
        ]
    except (KeyError, OverflowError, ValueError) as error:
        if len(batch) > 1:
            return [_parquet_rows(batch.slice(at, 1))[0] for at in range(len(batch))]
        cause = "is not UTF-8 text" if isinstance(error, UnicodeError) else "cannot be converted"
        return [UnreadableInputError(f"a value {cause}")]


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(_as_json(key)): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    if isinstance(value, bytes):  # How Hive and Impala store text.
        return value.decode()
    if isinstance(value, date | time):
        return value.isoformat()
    return value if value is None or isinstance(value, str | int | float) else str(value)
