"""Tables for people, as CSV or .xlsx. Text stays text: no cell is a formula, or loses a digit."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from typing import IO, Any

from singable.review.records import harmless

TELLS_EXCEL_OF_UTF8 = "\ufeff"
# Excel's own limits.
ROWS_PER_SHEET = 2**20 - 1
LONGEST_CELL = 32_767
MOST_DIGITS_SHOWN = 11  # A longer number is shown as 1.23457E+11, and rounded past 15 digits.

_MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    "|oct(ober)?|nov(ember)?|dec(ember)?"
)
_FORMULA = re.compile(r"\s*[-+=@－＋＝＠]|[\t\r\n]|#[A-Z/0]+[!?]?\Z")
# What a spreadsheet takes for a number, a date, a time or a truth value, even within quotes.
_CONVERTED = re.compile(
    rf"\s*(true|false|(?=.*\d)([\d\s.,:/%$€£¥()-]|(?<=[\d.])e[-+]?\d|{_MONTH}|[ap]m?\b)+)\s*",
    re.IGNORECASE,
)
_LONGEST_CONVERTED = 400
# A short whole number, or a version such as 0.1.0, which cannot be a date.
_SHOWN_AS_TYPED = re.compile(rf"0|[1-9][0-9]{{0,{MOST_DIGITS_SHOWN - 1}}}|0\.[0-9]+\.[0-9]+")

Cell = str | int | float | None


def csv_line(values: Iterable[Any]) -> str:
    """Return a row of CSV. Text that a spreadsheet would run or change gets a leading `'`."""
    line = io.StringIO()
    cells = (f"'{cell}" if _would_change(cell) else cell for cell in map(_cell, values))
    # Quoted, or a spreadsheet that splits at semicolons would find new cells inside a text.
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
    return line.getvalue()


def write_csv(file: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    file.write((TELLS_EXCEL_OF_UTF8 + csv_line(header)).encode())
    file.writelines(csv_line(row).encode() for row in rows)


def write_xlsx(file: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a workbook, row by row. Rows that one sheet cannot hold go on to another."""
    from xlsxwriter import Workbook

    # In memory, since a zip file that failed to be written would try again as it is collected.
    content = io.BytesIO()
    with Workbook(content, {"constant_memory": True, "use_zip64": True}) as book:
        text = book.add_format({"num_format": "@"})
        heading = book.add_format({"num_format": "@", "bold": True})

        def new_sheet() -> Any:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 1)
            sheet.autofilter(0, 0, 0, len(header) - 1)
            for column, name in enumerate(header):
                sheet.set_column(column, column, min(max(len(name) + 4, 16), 40))
            _write_row(sheet, 0, header, heading)
            return sheet

        sheet, number = new_sheet(), 0
        for row in rows:
            if number == ROWS_PER_SHEET:
                sheet, number = new_sheet(), 0
            _write_row(sheet, number := number + 1, row, text)
    file.write(content.getbuffer())


def _write_row(sheet: Any, number: int, values: Iterable[Any], text_format: Any) -> None:
    for column, cell in enumerate(map(_cell, values)):
        if isinstance(cell, str):
            _write_text(sheet, number, column, cell, text_format)
        elif cell is not None:
            sheet.write(number, column, cell)


def _write_text(sheet: Any, number: int, column: int, text: str, text_format: Any) -> None:
    if len(units := text.encode("utf-16-le")) > 2 * LONGEST_CELL:
        text = units[: 2 * LONGEST_CELL - 2].decode("utf-16-le", errors="ignore") + "…"
    sheet.write_string(number, column, text, text_format)


def _cell(value: Any) -> Cell:
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    elif isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False) if value else None
    elif isinstance(value, int) and abs(value) >= 10**MOST_DIGITS_SHOWN:  # Such as a barcode.
        value = str(value)
    return harmless(value, lines=True) or None if isinstance(value, str) else value


def _would_change(cell: Cell) -> bool:
    if not isinstance(cell, str) or _SHOWN_AS_TYPED.fullmatch(cell):
        return False
    return bool(
        _FORMULA.match(cell) or (len(cell) < _LONGEST_CONVERTED and _CONVERTED.fullmatch(cell))
    )
