"""The rows of an Excel workbook's worksheets, as the text that their cells stand for."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import chain, islice
from typing import IO, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from singable.errors import LimitExceededError, SingableError, UnreadableInputError
from singable.sources.codes import as_isrc, as_iswc
from singable.sources.model import Place, ReadOptions, Records
from singable.sources.tables import (
    HEADER_SEARCH_ROWS,
    MOST_COLUMNS,
    check_headers,
    find_header,
    header_of,
    no_header,
    table_layout,
    table_row,
)
from singable.sources.validation import LONGEST_LABEL

# Real worksheets shrink about tenfold in the zip file, and a bomb a thousandfold.
_MOST_EXPANSION = 200
# What is parsed in one piece takes some 30 times its size in memory: a row, or the styles.
_LARGEST_PIECE = 2**24
_LARGEST_STRINGS = 2**30
_MOST_ROWS = 2**20  # Excel's own limit.
_EXCEL_DIGITS = 15

_BLOCK_BYTES = 2**20
_END_OF_PIECE = re.compile(rb"</(?:\w+:)?(?:row|si)>|<(?:\w+:)?(?:row|mergeCell) [^<>]*/>")
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})["']""")
_ESCAPED = re.compile("_x(00[01][0-9A-F])_")
_OTHER_ARCHIVES = {
    "word/document.xml": "a Word document: save it as plain text",
    "xl/workbook.bin": "a binary Excel workbook: save it as .xlsx or CSV",
    "content.xml": "an OpenDocument file: save it as .xlsx or CSV",
    "Index/Document.iwa": "a Numbers or Pages file: export it as .xlsx or CSV",
}


class _Merge(NamedTuple):
    """A range of merged cells. Columns count from 1, as rows do."""

    left: int
    top: int
    right: int
    bottom: int


class _Worksheet(NamedTuple):
    """A worksheet's header, and the numbered rows below it."""

    title: str
    header: tuple[str, ...]
    rows: Iterator[tuple[int, list[str]]]
    has_codes: bool


def workbook_records(file: IO[bytes], name: str, options: ReadOptions) -> Records:
    """The rows of each visible worksheet that lists songs. Those with words come first."""
    from openpyxl import load_workbook

    with _library_errors(name), ZipFile(file) as archive:
        _check_sizes(archive, name)
        with warnings.catch_warnings(action="ignore"):  # Of styles and extensions that it drops.
            workbook = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(workbook):
            visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            found = (_worksheet(sheet, archive, name, options) for sheet in visible)
            if not (sheets := _listing_songs(list(filter(None, found)), options)):
                raise no_header(name, options)
            check_headers([sheet.header for sheet in sheets], name, options)
            read = {sheet.title for sheet in sheets}
            if skipped := [title for title in workbook.sheetnames if title not in read]:
                message = f"{name}: hidden or listing no songs, so not read: {', '.join(skipped)}"
                options.warn_once(name, message)
            for sheet in sheets:
                shown = f"{name} [{sheet.title}]" if len(workbook.sheetnames) > 1 else name
                for number, cells in sheet.rows:
                    if row := table_row(sheet.header, cells, Place(shown, number), options):
                        yield Place(shown, number), row


@contextmanager
def _library_errors(name: str) -> Iterator[None]:
    try:
        yield
    except SingableError:
        raise
    except Exception as error:  # On a damaged file openpyxl raises errors of every kind.
        raise UnreadableInputError(
            f"{name} is damaged, or is not an Excel workbook ({type(error).__name__}): "
            "open it, and save it again as .xlsx or CSV"
        ) from error


def _check_sizes(archive: ZipFile, name: str) -> None:
    """Refuses a zip bomb by its stated sizes, beyond which `zipfile` unpacks nothing."""
    names = set(archive.namelist())
    for member, kind in _OTHER_ARCHIVES.items():
        if member in names:
            raise UnreadableInputError(f"{name} is {kind}")
    if "[Content_Types].xml" not in names:
        raise UnreadableInputError(f"{name} is a zip archive: unpack it, and add the folder")
    parts = archive.infolist()
    if any(part.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for part in parts):
        raise UnreadableInputError(f"{name} is packed as no workbook is: save it again as .xlsx")
    excess = sum(max(0, part.file_size - _MOST_EXPANSION * part.compress_size) for part in parts)
    if excess > _BLOCK_BYTES:
        raise _too_large(name, f"unpacks to over {_MOST_EXPANSION} times its size")
    for part in parts:
        if "sharedstrings" in part.filename.lower():
            if part.file_size > _LARGEST_STRINGS:
                raise _too_large(name, f"has over {_LARGEST_STRINGS:,} bytes of text")
            _scan(archive, part.filename, name)
        elif part.file_size > _LARGEST_PIECE and re.search(
            r"(?:styles|workbook|theme\d*|_Types\]|core|custom)\.xml$|\.rels$", part.filename
        ):
            raise _too_large(name, f"has over {_LARGEST_PIECE:,} bytes in {part.filename}")


def _too_large(name: str, fault: str) -> LimitExceededError:
    return LimitExceededError(f"{name} {fault}, which is over the limit: save it as CSV")


def _scan(archive: ZipFile, member: str, name: str) -> set[_Merge]:
    """A part's merged ranges, which openpyxl gives only if it holds the whole worksheet.

    Refuses a row or a string that is too large to be parsed.
    """
    from openpyxl.utils import range_boundaries

    ranges, overlap, unbroken = set[bytes](), b"", 0
    with archive.open(member) as part:
        for block in iter(partial(part.read, _BLOCK_BYTES), b""):
            unbroken = 0 if _END_OF_PIECE.search(block) else unbroken + len(block)
            if unbroken > _LARGEST_PIECE:
                raise _too_large(name, f"has a row of over {_LARGEST_PIECE:,} bytes")
            ranges.update(_MERGED.findall(overlap + block))
            overlap = block[-64:]
    bounds: Iterator[Any] = (range_boundaries(one.decode()) for one in ranges)
    return {_Merge(*one) for one in bounds}


def _worksheet(sheet: Any, archive: ZipFile, name: str, options: ReadOptions) -> _Worksheet | None:
    merges = _scan(archive, sheet._worksheet_path, name)
    sheet.reset_dimensions()  # Some programs state a wrong size, by which rows would be lost.
    rows = _rows(sheet, merges, name)
    top = list(islice(rows, HEADER_SEARCH_ROWS))
    if (position := find_header([cells for _, cells in top], options)) is None:
        return None
    (number, names), below = top[position], top[position + 1 :]
    end = 0
    for left, _, right, _ in sorted(one for one in merges if one.top <= number <= one.bottom):
        if end < left <= len(names) and (first := names[left - 1][:LONGEST_LABEL]):
            end = max(left, min(right, MOST_COLUMNS))
            names[left:end] = (f"{first} {count + 2}" for count in range(end - left))
    has_codes = any(as_isrc(cell) or as_iswc(cell) for _, cells in below for cell in cells)
    return _Worksheet(sheet.title, header_of(names), chain(below, rows), has_codes)


def _listing_songs(sheets: list[_Worksheet], options: ReadOptions) -> list[_Worksheet]:
    """The worksheets but for a template's instructions, in which one row explains "ISRC"."""
    songs = [one for one in sheets if one.has_codes or table_layout(one.header, options).score > 1]
    return sorted(songs or sheets, key=lambda one: not table_layout(one.header, options).has_words)


def _rows(sheet: Any, merges: set[_Merge], name: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty. A cell that is merged down gives its value to each row."""
    starting = defaultdict(list)
    for merge in merges:
        starting[merge.top].append(merge)
    filling: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(sheet.iter_rows(), start=1):
        if number > _MOST_ROWS:
            raise _too_large(name, f"has over {_MOST_ROWS:,} rows in a worksheet")
        cells = ["" if cell.value is None else _text(cell) for cell in row]
        if not any(cells):
            continue
        filling = {at: held for at, held in filling.items() if held[0] >= number}
        for at, (_, text) in filling.items():
            cells += [""] * (at + 1 - len(cells))
            cells[at] = text
        for merge in starting.get(number, ()):
            if merge.left <= len(cells):
                filling[merge.left - 1] = merge.bottom, cells[merge.left - 1]
        yield number, cells


def _text(cell: Any) -> str:
    match value := cell.value:
        case str():
            text = _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value)
            return text.replace("\r\n", "\n").replace("\r", "\n")
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, cell.number_format or "")
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _number(value: float, number_format: str) -> str:
    """A number's digits, with the zeros that its format puts in front."""
    if abs(value) >= 10**_EXCEL_DIGITS and float(f"{value:.{_EXCEL_DIGITS}g}") == value:
        return f"{value:.{_EXCEL_DIGITS - 1}E}"  # Its last digits were lost as it was typed.
    if number_format.endswith("%"):
        return f"{value * 100:.{_EXCEL_DIGITS}g}%"
    if isinstance(value, float) and not value.is_integer():
        return f"{value:.{_EXCEL_DIGITS}g}"
    return str(int(value)).zfill(0 if number_format.strip("0") else len(number_format))
