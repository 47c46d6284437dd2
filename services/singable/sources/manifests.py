"""The rows of a JSONL, JSON, CSV, TSV or Parquet file, read one at a time."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from singable.errors import EmptyInputError, UnreadableInputError
from singable.lyrics.charsets import choose_stream_encoding
from singable.sources.bounded import Records
from singable.sources.json_records import json_records
from singable.sources.kinds import HEAD_BYTES, is_json, is_parquet
from singable.sources.model import Failure, ReadOptions, Source
from singable.sources.parquet_records import parquet_records
from singable.sources.rows import source_from_row
from singable.sources.table_records import table_records

_WORKBOOK_MAGIC = (b"PK\3\4", b"\xd0\xcf\x11\xe0")


def read_manifest(
    file: IO[bytes], name: str, folder: Path, options: ReadOptions
) -> Iterator[Source | Failure]:
    """Raises for a fault of the whole file. Audio paths are relative to `folder`."""
    for number, row in read_records(file, name, "id", options):
        yield source_from_row(row, f"{name} row {number}", folder, options)


def read_records(file: IO[bytes], name: str, key: str, options: ReadOptions) -> Records:
    """`key` is a column that a table must have, by which its header is found."""
    file.seek(0)
    head = file.read(HEAD_BYTES)
    if head.startswith(_WORKBOOK_MAGIC):
        raise UnreadableInputError(f"{name} is a workbook or an archive: save it as CSV")
    if is_parquet(head) or name.lower().endswith((".parquet", ".pq")):
        records = parquet_records(file, name, key)
    else:
        records = _text_records(file, head, name, key, options)
    if (first := next(records, None)) is None:
        raise EmptyInputError(f"{name} has no rows")
    yield first
    yield from records


def _text_records(
    file: IO[bytes], head: bytes, name: str, key: str, options: ReadOptions
) -> Records:
    codec = choose_stream_encoding(file, name, encoding=options.encoding, language=options.language)
    file.seek(0)
    text = io.TextIOWrapper(file, codec, errors="surrogateescape")
    try:
        if is_json(head) or name.lower().endswith(("json", "jsonl")):
            yield from json_records(text, options.limits)
        else:
            yield from table_records(text, name, key, options.limits)
    except UnicodeError as error:
        raise UnreadableInputError(f"{name} is not valid {codec}: try --encoding") from error
