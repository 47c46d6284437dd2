"""The rows of a table under its header, and the reading of CSV and TSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from singable.errors import InvalidInputError, SingableError, UnreadableInputError
from singable.sources.columns import ROUNDED, Layout, layout_of
from singable.sources.model import Place, ReadOptions, Records, row_too_long, undecoded

HEADER_SEARCH_ROWS = 50
MOST_COLUMNS = 2**14  # Excel's own limit.
_DELIMITERS = ",;\t|"
# ="007" is how exports stop Excel from dropping zeros.
_EXCEL_TEXT = re.compile(r'="((?:[^"]|"")*)"')


class TableRow(NamedTuple):
    """A row's text, with one cell under each name of the header."""

    header: tuple[str, ...]
    cells: list[str]


def find_header(top: Sequence[Sequence[str]], options: ReadOptions) -> int | None:
    """The position of the row that has most of our columns. Titles and notes may stand above it."""
    scores = [table_layout(cells, options).score for cells in top]
    if not any(scores):
        return None
    position = scores.index(best := max(scores))
    # A header may have two rows, of which the lower one names every column.
    return position + (best > 1 and scores[position + 1 : position + 2] == [best])


def table_layout(header: Sequence[str], options: ReadOptions) -> Layout:
    return layout_of(header_of(header), options.columns, True)


def header_of(cells: Sequence[str]) -> tuple[str, ...]:
    """The names in a header's cells, each on one line."""
    return tuple(
        " ".join(map(str.strip, cell.strip().split("\n"))) for cell in cells[:MOST_COLUMNS]
    )


def no_header(name: str, options: ReadOptions) -> SingableError:
    named = dict(options.columns).get("id")
    advice = "" if named else ", or ISRC: choose another with --column id=NAME"
    return InvalidInputError(
        f"{name} has no header row with a column named `{named or 'id'}`{advice}"
    )


def check_headers(headers: Sequence[Sequence[str]], name: str, options: ReadOptions) -> None:
    """Refuses a file with an unclear header, or without a column that the caller named."""
    layouts = [table_layout(header, options) for header in headers]
    for layout in layouts:
        layout.check(name)
    for _, theirs in options.columns:
        if not any(layout.has(theirs) for layout in layouts):
            listed = ", ".join(filter(None, header_of(headers[0])))[:400]
            raise InvalidInputError(f"{name} has no column named {theirs!r}, only {listed}")


def table_row(
    header: tuple[str, ...], cells: Iterable[str], place: Place, options: ReadOptions
) -> TableRow | None:
    """The row, or None if it is empty or repeats the header."""
    texts = [cell.strip() for cell in islice(cells, len(header))]
    texts += [""] * (len(header) - len(texts))
    if not any(texts) or tuple(texts) == header:
        return None
    for at, text in enumerate(texts):
        if formula := _EXCEL_TEXT.fullmatch(text):
            texts[at] = formula[1].replace('""', '"')
        elif ROUNDED.fullmatch(text) and header[at].lower() != "id":
            options.warn_once(
                (place.name, at),
                f"{place}: a spreadsheet rounded {header[at]!r} to {text} here, and maybe below: "
                "format it as text",
            )
    return TableRow(header, texts)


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


def csv_records(lines: Iterator[str], longest: int, name: str, options: ReadOptions) -> Records:
    """The rows of a CSV or TSV file, numbered as a spreadsheet shows them."""
    csv.field_size_limit(max(csv.field_size_limit(), min(2 * longest, 2**31 - 1)))
    top = list(islice(lines, HEADER_SEARCH_ROWS))
    if not any(map(str.strip, top)):
        return
    readings, end = [], 0
    while end < len(top):
        cells, delimiter, height = _as_header(top[end:], options)
        readings.append((cells, delimiter, end := end + height))
    if (position := find_header([cells for cells, _, _ in readings], options)) is None:
        raise no_header(name, options)
    names, delimiter, end = readings[position]
    check_headers([header := header_of(names)], name, options)
    body = _RowLines(chain(top[end:], lines), longest)
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    place = Place(name, position + 1)
    while True:
        place = Place(name, place.row + 1)
        body.start_row()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except _RowTooLongError:
            yield place, row_too_long(options.limits)
        except csv.Error:
            yield place, _bad_quotes(body.count)
        else:
            if row := _fault(header, cells, delimiter) or table_row(header, cells, place, options):
                yield place, row


def _as_header(lines: list[str], options: ReadOptions) -> tuple[list[str], str, int]:
    """The row that starts at the first line, split as a header: its cells, delimiter and lines."""
    readings = []
    for delimiter in sorted(_DELIMITERS, key=lines[0].count, reverse=True):
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            readings.append((next(reader), delimiter, reader.line_num))
        except csv.Error:
            cells = next(csv.reader(lines[:1], delimiter=delimiter, skipinitialspace=True))
            readings.append((cells, delimiter, 1))
    return max(readings, key=lambda reading: table_layout(reading[0], options).score)


def _fault(header: tuple[str, ...], cells: list[str], delimiter: str) -> SingableError | None:
    if any(map(str.strip, cells[len(header) :])):
        return InvalidInputError(
            f"{len(cells)} cells under {len(header)} columns: quote cells that hold {delimiter!r}"
        )
    return undecoded("".join(cells))


def _bad_quotes(lines: int) -> SingableError:
    loss = f", so {lines} lines of the file were skipped" if lines > 1 else ""
    return UnreadableInputError(f"a quote is not closed, or not doubled inside a cell{loss}")
