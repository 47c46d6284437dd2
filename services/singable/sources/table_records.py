"""The rows of a CSV or TSV file as spreadsheets save them."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from singable.errors import InvalidInputError, SingableError, UnreadableInputError
from singable.limits import Limits
from singable.sources.bounded import Records, bounded_lines, longest_row, row_too_long, undecoded
from singable.sources.rows import column_name

_HEADER_SEARCH_ROWS = 20
_DELIMITERS = ",;\t|"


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


def table_records(text: IO[str], name: str, key: str, limits: Limits) -> Records:
    """Rows are numbered as a spreadsheet shows them. The header is the first row with `key`."""
    longest = longest_row(limits, lyrics_per_row=1)
    csv.field_size_limit(max(csv.field_size_limit(), min(2 * longest, 2**31 - 1)))
    lines = bounded_lines(text, longest)
    top = list(islice(lines, _HEADER_SEARCH_ROWS))
    if not any(map(str.strip, top)):
        return
    position, delimiter, header = _find_header(top, name, key)
    body = _RowLines(chain(top[position + 1 :], lines), longest)
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = position + 1
    while True:
        number += 1
        body.start_row()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except _RowTooLongError:
            yield number, row_too_long(limits)
        except csv.Error:
            yield number, _bad_quotes(body.count)
        else:
            if any(map(str.strip, cells)) and [cell.strip() for cell in cells] != header:
                yield number, _named_cells(header, cells, delimiter)


def _find_header(top: Iterable[str], name: str, key: str) -> tuple[int, str, list[str]]:
    """Titles and Excel's "sep=;" may stand above it."""
    for position, line in enumerate(top):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            header = [cell.strip() for cell in cells]
            columns = Counter(column_name(cell) for cell in header if cell)
            if key in map(str.lower, columns):
                if twice := next((column for column in columns if columns[column] > 1), None):
                    raise InvalidInputError(f"{name} has two columns named {twice!r}")
                return position, delimiter, header
    raise InvalidInputError(f"{name} has no header row with a column named `{key}`")


def _named_cells(header: list[str], cells: list[str], delimiter: str) -> Any:
    if fault := undecoded("".join(cells)):
        return fault
    if any(map(str.strip, cells[len(header) :])):
        return InvalidInputError(
            f"{len(cells)} cells under {len(header)} columns: quote cells that hold {delimiter!r}"
        )
    named = zip(header, map(str.strip, cells), strict=False)
    return {column: cell for column, cell in named if column and cell}


def _bad_quotes(lines: int) -> SingableError:
    loss = f", so {lines} lines of the file were skipped" if lines > 1 else ""
    return UnreadableInputError(f"a quote is not closed, or not doubled inside a cell{loss}")
