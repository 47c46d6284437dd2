"""The rows of a Parquet file, as the values that JSON would hold."""

from datetime import date, time
from typing import IO, Any

from singable.errors import InvalidInputError, UnreadableInputError
from singable.sources.bounded import Records

_ROWS_AT_ONCE = 256
_PANDAS_INDEX = "__index_level_"


def parquet_records(file: IO[bytes], name: str, key: str) -> Records:
    """`key` is a column that it must have."""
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
        for rows in table.iter_batches(_ROWS_AT_ONCE, use_threads=False):
            for row in _rows(rows):
                yield (number := number + 1), row
    except (ArrowException, OSError) as error:
        rest = f" after row {number}" if number else ""
        raise UnreadableInputError(f"{name} cannot be read as Parquet{rest}: {error}") from error


def _check_columns(columns: list[str], name: str, key: str) -> None:
    if key not in (column.strip().lower() for column in columns):
        raise InvalidInputError(f"{name} has no column named `{key}`")
    if twice := next((column for column in columns if columns.count(column) > 1), None):
        raise InvalidInputError(f"{name} has two columns named {twice!r}")


def _rows(batch: Any) -> list[Any]:
    """A row with a value that cannot be converted fails alone."""
    try:
        return [
            {
                column: _plain(value)
                for column, value in row.items()
                if value is not None and not column.startswith(_PANDAS_INDEX)
            }
            for row in batch.to_pylist(maps_as_pydicts="strict")
        ]
    except (KeyError, OverflowError, ValueError) as error:
        if len(batch) > 1:
            return [_rows(batch.slice(at, 1))[0] for at in range(len(batch))]
        cause = "is not UTF-8 text" if isinstance(error, UnicodeError) else "cannot be converted"
        return [UnreadableInputError(f"a value {cause}")]


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, bytes):  # How Hive and Impala store text.
        return value.decode()
    if isinstance(value, date | time):
        return value.isoformat()
    return value if value is None or isinstance(value, str | int | float) else str(value)
