"""The rows of a JSONL, JSON, CSV, TSV or Parquet file, read one at a time, and their songs."""

import csv
import json
import logging
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date, time
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from singable.errors import (
    EmptyInputError,
    InvalidInputError,
    LimitExceededError,
    SingableError,
    UnreadableInputError,
)
from singable.limits import Limits
from singable.lyrics.decoding import decode_stream
from singable.sources.kinds import HEAD_BYTES, LYRIC_SUFFIXES, is_json, is_parquet
from singable.sources.model import ReadOptions, Source
from singable.sources.paths import find_path
from singable.sources.s3 import is_s3, path_of
from singable.sources.validation import COLUMNS, EXPORT_KEY, LONGEST_LABEL, as_text

log = logging.getLogger(__name__)

# A row's number, and its fields or what is wrong with it.
Records = Iterator[tuple[int, Any]]

_WORKBOOK_MAGIC = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_ROOM_FOR_OTHER_FIELDS = 2**16
_CODE_FENCE = re.compile(r"```\w*\s*")
_UNUSABLE_IN_PATH = re.compile("[\0\ud800-\udfff]")
_UNDECODED = re.compile("[\udc80-\udcff]")

# A JSON row may hold one song's lyrics, escaped, and its transcripts.
_JSON_ROW_TO_LYRICS_RATIO = 16
_EXTRA_OPENING = f'{{"{EXPORT_KEY}":'
_ASIDE = r"```\w*|(?:#|//)[^\n]*\n"  # A code fence or a comment.
_JSON_DOCUMENT = re.compile(rf"(?:\s|\xef\xbb\xbf|{_ASIDE})*+(?:\[|\{{[ \t]*[\r\n])".encode())
_LAST_COMMA = re.compile(r",\s*\}\Z")
_READ_AHEAD = 2**16
_BETWEEN_VALUES = re.compile(rf"(?:[\s,\ufeff]|{_ASIDE})*+")
_DECODER = json.JSONDecoder(strict=False)

_HEADER_SEARCH_ROWS = 20
_DELIMITERS = ",;\t|"
# ="007" is how exports stop Excel from dropping zeros; 8.85E+11 is what it leaves of a barcode.
_EXCEL_TEXT = re.compile(r'="((?:[^"]|"")*)"')
_EXCEL_ROUNDED = re.compile(r"[1-9](?:[.,]\d+)?[Ee]\+[12]\d")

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
    columns["audio"] = audio_in_cell(columns["audio"], folder)
    if not columns["transcripts"] or isinstance(columns["transcripts"], float):  # pandas's NaN.
        columns["transcripts"] = ()
    return Source(**columns, fields=fields)


def cell_of(row: Any, column: str) -> Any:
    """The value under one of our own columns, whatever else is wrong with the row."""
    cells = row.items() if isinstance(row, dict) else ()
    values = [value for name, value in cells if _column_name(name) == column]
    return values[0] if len(values) == 1 else None


def _column_name(header: str) -> str:
    """Our own columns in any letter case; other fields as they were written."""
    name = header.strip()
    return name.lower() if name.lower() in COLUMNS else name


def _lyrics_in_cell(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(value)
    if not isinstance(value, str):
        return value
    text = value.strip()
    if "\n" not in text and text.lower().endswith(LYRIC_SUFFIXES):
        raise InvalidInputError("`lyrics` must hold the words, not the name of a file")
    return value if text else None


def audio_in_cell(value: Any, folder: Path) -> Path | None:
    """The recording's path. It need not exist: a row with lyrics can be added without it."""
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


def read_records(
    file: IO[bytes], name: str, key: str, options: ReadOptions, head: bytes = b""
) -> Records:
    """The rows of a file or a pipe, of which `head` has been read. Raises if it is unreadable.

    `key` is a column that a table must have, by which its header is found.
    """
    head = head or file.read(HEAD_BYTES)
    if head.startswith(_WORKBOOK_MAGIC):
        raise UnreadableInputError(f"{name} is a workbook or an archive: save it as CSV")
    if is_parquet(head) or name.lower().endswith((".parquet", ".pq")):
        records = _parquet_records(file if file.seekable() else _spooled(head, file), name, key)
    else:
        text = decode_stream(head, file, name, options.encoding)
        if not is_json(head) and not name.lower().endswith(("json", "jsonl")):
            records = _table_records(text, name, key, options.limits)
        elif _JSON_DOCUMENT.match(text.buffer.peek()):
            records = enumerate(_document_values(text, options.limits), start=1)
        else:
            records = _json_lines(text, options.limits)
    if (first := next(records, None)) is None:
        raise EmptyInputError(f"{name} has no rows")
    yield first
    yield from records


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


def _row_too_long(limits: Limits) -> SingableError:
    return LimitExceededError(
        f"the row is far over the limit of {limits.max_lyrics_bytes:,} bytes of lyrics a song "
        "(SINGABLE_MAX_LYRICS_BYTES)"
    )


def _undecoded(text: str) -> SingableError | None:
    if _UNDECODED.search(text):
        return UnreadableInputError("some bytes are not in the file's encoding: try --encoding")
    return None


def _json_lines(text: IO[str], limits: Limits) -> Records:
    """The value on each line. An export's extra may hold audio, and so be far longer."""
    longest = _longest_row(limits, _JSON_ROW_TO_LYRICS_RATIO)
    for number, line in enumerate(_bounded_lines(text, longest, limits.max_audio_bytes), start=1):
        if len(line) >= longest and not line.startswith(_EXTRA_OPENING):
            yield number, _row_too_long(limits)
        elif line.strip() and not line.startswith(("#", "//")):
            yield number, _line_value(line)


def _line_value(line: str) -> Any:
    try:
        return _undecoded(line) or _DECODER.decode(_LAST_COMMA.sub("}", line.strip(" ,\r\n")))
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
                fault = _row_too_long(limits) if len(held) >= longest else _json_fault(error, False)
                yield type(fault)(f"{fault}, so the rest of the file was not read")
            return
        yield _undecoded(held[position:end]) or value
        position = end


def _json_fault(error: Exception, with_column: bool = True) -> SingableError:
    if not isinstance(error, json.JSONDecodeError):
        return UnreadableInputError("the JSON is nested too deeply or has an endless number")
    column = f": column {error.colno}" if with_column else ""
    return UnreadableInputError(f"not valid JSON ({error.msg}{column})")


class _RowTooLongError(Exception):
    pass


class _RowLines(Iterator[str]):
    """Feeds the CSV reader, and skips what is left of a row once it has grown too long."""

    def __init__(self, lines: Iterator[str], longest: int) -> None:
        self._lines, self._longest = lines, longest
        self.start_row()

    def start_row(self) -> None:
        self.count = self._length = self._quotes = 0

    def __next__(self) -> str:
        line = next(self._lines)
        self.count += 1
        self._length += len(line)
        self._quotes += line.count('"')
        if self._length < self._longest:
            return line
        while self._quotes % 2:  # Or the rest of its verses would be read as rows.
            self._quotes += next((rest.count('"') for rest in self._lines if '"' in rest), 1)
        raise _RowTooLongError


def _table_records(text: IO[str], name: str, key: str, limits: Limits) -> Records:
    """The rows of a CSV or TSV file, numbered as a spreadsheet shows them."""
    longest = _longest_row(limits, lyrics_per_row=1)
    csv.field_size_limit(max(csv.field_size_limit(), min(2 * longest, 2**31 - 1)))
    lines = _bounded_lines(text, longest)
    top = list(islice(lines, _HEADER_SEARCH_ROWS))
    if not any(map(str.strip, top)):
        return
    position, delimiter, header = _find_header(top, name, key)
    body = _RowLines(chain(top[position + 1 :], lines), longest)
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    number, rounded = position + 1, set[str]()
    while True:
        number += 1
        body.start_row()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except _RowTooLongError:
            yield number, _row_too_long(limits)
        except csv.Error:
            yield number, _bad_quotes(body.count)
        else:
            if any(map(str.strip, cells)) and [cell.strip() for cell in cells] != header:
                row = _named_cells(header, cells, delimiter)
                if isinstance(row, dict):
                    _warn_of_rounding(row, f"{name} row {number}", rounded)
                yield number, row


def _find_header(top: Iterable[str], name: str, key: str) -> tuple[int, str, list[str]]:
    """The position, delimiter and cells of the first row with `key`. Titles may stand above it."""
    for position, line in enumerate(top):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            header = [cell.strip() for cell in cells]
            columns = Counter(_column_name(cell) for cell in header if cell)
            if key in map(str.lower, columns):
                if twice := next((column for column in columns if columns[column] > 1), None):
                    raise InvalidInputError(f"{name} has two columns named {twice!r}")
                return position, delimiter, header
    raise InvalidInputError(f"{name} has no header row with a column named `{key}`")


def _named_cells(header: list[str], cells: list[str], delimiter: str) -> Any:
    if fault := _undecoded("".join(cells)):
        return fault
    if any(map(str.strip, cells[len(header) :])):
        return InvalidInputError(
            f"{len(cells)} cells under {len(header)} columns: quote cells that hold {delimiter!r}"
        )
    named = zip(header, map(str.strip, cells), strict=False)
    row = {column: cell for column, cell in named if column and cell}
    for column, cell in row.items():
        if formula := _EXCEL_TEXT.fullmatch(cell):
            row[column] = formula[1].replace('""', '"')
        elif _column_name(column) == "id" and _EXCEL_ROUNDED.fullmatch(cell):
            return InvalidInputError(f"a spreadsheet rounded the id to {cell}: format it as text")
    return row


def _warn_of_rounding(row: dict[str, str], place: str, warned: set[str]) -> None:
    """Warns of a number that has lost its digits, once for each column."""
    for column, cell in row.items():
        if column not in warned and _EXCEL_ROUNDED.fullmatch(cell):
            warned.add(column)
            log.warning(
                "%s: a spreadsheet rounded %r to %s here, and maybe below: format it as text",
                *(place, column, cell),
            )


def _bad_quotes(lines: int) -> SingableError:
    loss = f", so {lines} lines of the file were skipped" if lines > 1 else ""
    return UnreadableInputError(f"a quote is not closed, or not doubled inside a cell{loss}")


def _parquet_records(file: IO[bytes], name: str, key: str) -> Records:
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
        _check_columns(table.schema_arrow.names, name, key)
        for rows in table.iter_batches(_PARQUET_ROWS_AT_ONCE, use_threads=False):
            for row in _parquet_rows(rows):
                yield (number := number + 1), row
    except (ArrowException, OSError) as error:
        rest = f" after row {number}" if number else ""
        raise UnreadableInputError(f"{name} cannot be read as Parquet{rest}: {error}") from error


def _spooled(head: bytes, pipe: IO[bytes]) -> IO[bytes]:
    """A copy of a pipe, since Parquet is read from its end."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    copy.write(head)
    shutil.copyfileobj(pipe, copy)
    return copy


def _check_columns(columns: list[str], name: str, key: str) -> None:
    if key not in (column.strip().lower() for column in columns):
        raise InvalidInputError(f"{name} has no column named `{key}`")
    if twice := next((column for column in columns if columns.count(column) > 1), None):
        raise InvalidInputError(f"{name} has two columns named {twice!r}")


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
