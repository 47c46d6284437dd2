"""The rows of a JSONL, JSON, CSV or TSV manifest, read one at a time."""

import csv
import io
import json
import re
from collections.abc import Iterator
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
from singable.lyrics.charsets import choose_stream_encoding
from singable.sources.kinds import HEAD_BYTES, is_json
from singable.sources.model import Failure, ReadOptions, Source
from singable.sources.rows import column_name, source_from_row

# A row's number, and its fields or what is wrong with it.
Rows = Iterator[tuple[int, Any]]

# A row may hold one song's lyrics, escaped, and its transcripts.
_ROW_TO_LYRICS_RATIO = 16
# A JSON array is parsed whole, unlike JSONL.
_LARGEST_ARRAY = 200_000_000
_HEADER_SEARCH_ROWS = 20
_DELIMITERS = ",;\t|"
_WORKBOOK_MAGIC = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_CODE_FENCE = re.compile(r"```\w*\s*")
_UNDECODED = re.compile("[\udc80-\udcff]")


def read_manifest(
    file: IO[bytes], name: str, folder: Path, options: ReadOptions
) -> Iterator[Source | Failure]:
    """Raises for a fault of the whole file. Audio paths are relative to `folder`."""
    file.seek(0)
    head = file.read(HEAD_BYTES)
    if head.startswith(_WORKBOOK_MAGIC):
        raise UnreadableInputError(f"{name} is a workbook or an archive: save it as CSV")
    codec = choose_stream_encoding(file, name, encoding=options.encoding, language=options.language)
    file.seek(0)
    text = io.TextIOWrapper(file, codec, errors="surrogateescape")
    is_empty = True
    try:
        is_table = not is_json(head) and not name.lower().endswith(("json", "jsonl"))
        rows = _table_rows if is_table else _json_rows
        for number, row in rows(text, name, options.limits):
            is_empty = False
            yield source_from_row(row, f"{name} row {number}", folder, options)
    except UnicodeError as error:
        raise UnreadableInputError(f"{name} is not valid {codec}: try --encoding") from error
    if is_empty:
        raise EmptyInputError(f"{name} has no rows")


def _json_rows(text: IO[str], name: str, limits: Limits) -> Rows:
    lines = (
        (number, line)
        for number, line in enumerate(_bounded_lines(text, limits), start=1)
        if line.strip() and not line.startswith(("#", "//"))
    )
    first = next(lines, None)
    if first is None:
        return
    if first[1].lstrip().startswith("[") or first[1].strip() == "{":
        text.seek(0)
        yield from enumerate(_json_document(text, name), start=1)
        return
    for number, line in chain([first], lines):
        too_long = len(line) >= _longest_row(limits)
        yield number, _row_too_long(limits) if too_long else _json_value(line.strip(" ,\r\n"))


def _json_document(text: IO[str], name: str) -> Iterator[Any]:
    """The objects of a JSON array, or indented objects one after another, as jq prints them."""
    document = text.read(_LARGEST_ARRAY).lstrip("\ufeff")
    if text.read(1):
        raise UnreadableInputError(f"{name} is too large for one JSON array: save it as JSONL")
    if document.lstrip().startswith("{"):
        document = "[" + re.sub(r"(?m)^\}\s*^\{", "},{", document) + "]"
    rows = _json_value(document)
    if isinstance(rows, SingableError):
        raise type(rows)(f"{name}: {rows}")
    yield from rows


def _json_value(text: str) -> Any:
    if _UNDECODED.search(text):
        return _undecoded()
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        return UnreadableInputError(f"not valid JSON ({error.msg}: {line}column {error.colno})")
    except (RecursionError, ValueError):
        return UnreadableInputError("the JSON is nested too deeply or has an endless number")


def _table_rows(text: IO[str], name: str, limits: Limits) -> Rows:
    """Rows are numbered as a spreadsheet shows them."""
    csv.field_size_limit(max(csv.field_size_limit(), min(_longest_row(limits), 2**31 - 1)))
    lines = _bounded_lines(text, limits)
    top = list(islice(lines, _HEADER_SEARCH_ROWS))
    if not any(map(str.strip, top)):
        return
    position, delimiter, header = _find_header(top, name)
    body = chain(top[position + 1 :], lines)
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = position + 1
    while True:
        number += 1
        lines_before = reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            too_long = "field limit" in str(error)
            skipped = reader.line_num - lines_before
            yield number, _row_too_long(limits) if too_long else _bad_quotes(skipped)
            continue
        if any(map(str.strip, cells)) and [cell.strip() for cell in cells] != header:
            yield number, _named_cells(header, cells, delimiter)


def _find_header(top: list[str], name: str) -> tuple[int, str, list[str]]:
    """The first row with an `id` cell; titles and Excel's "sep=;" may stand above it."""
    for position, line in enumerate(top):
        splits = {
            delimiter: next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            for delimiter in _DELIMITERS
        }
        delimiter = max(splits, key=lambda candidate: len(splits[candidate]))
        header = [cell.strip() for cell in splits[delimiter]]
        columns = [column_name(cell) for cell in header if cell]
        if "id" in columns:
            if twice := next((one for one in columns[:1000] if columns.count(one) > 1), None):
                raise InvalidInputError(f"{name} has two columns named {twice!r}")
            return position, delimiter, header
    raise InvalidInputError(f"{name} has no header row with an `id` column")


def _named_cells(header: list[str], cells: list[str], delimiter: str) -> Any:
    if any(map(_UNDECODED.search, cells)):
        return _undecoded()
    if any(map(str.strip, cells[len(header) :])):
        return InvalidInputError(
            f"{len(cells)} cells under {len(header)} columns: quote cells that hold {delimiter!r}"
        )
    named = zip(header, map(str.strip, cells), strict=False)
    return {column: cell for column, cell in named if column and cell}


def _bounded_lines(text: IO[str], limits: Limits) -> Iterator[str]:
    """Lines cut off at the longest that a row may be, so that memory stays bounded."""
    longest = _longest_row(limits)
    while line := text.readline(longest):
        rest = line
        while rest and not rest.endswith("\n"):
            rest = text.readline(longest)
        # Files joined with `cat` have byte-order marks in the middle.
        yield "\n" if _CODE_FENCE.fullmatch(line) else line.lstrip("\ufeff").replace("\0", "")


def _longest_row(limits: Limits) -> int:
    return max(limits.max_lyrics_bytes, HEAD_BYTES) * _ROW_TO_LYRICS_RATIO


def _row_too_long(limits: Limits) -> SingableError:
    return LimitExceededError(
        f"the row is far over the limit of {limits.max_lyrics_bytes:,} bytes of lyrics a song "
        "(SINGABLE_MAX_LYRICS_BYTES)"
    )


def _bad_quotes(lines: int) -> SingableError:
    loss = f", so {lines} lines of the file were skipped" if lines > 1 else ""
    return UnreadableInputError(f"a quote is not closed, or not doubled inside a cell{loss}")


def _undecoded() -> SingableError:
    return UnreadableInputError("some bytes are not in the file's encoding: try --encoding")
