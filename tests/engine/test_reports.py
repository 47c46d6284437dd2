"""Answers as spreadsheets, in which users' text stays text."""

import csv
from dataclasses import replace

import openpyxl
import pytest

from singable import Source, write_answers
from singable.review.records import Choice
from singable.review.spreadsheets import csv_line
from tests.cli.conftest import singable  # noqa: F401

CHANGED = [
    *("=1+1", "+1", "-x", "@x", " =x", "\t=x", "#N/A", "007", "123456789012", "1E5"),
    *("1.50", "1,000", "3-4", "2024-03-01", "12:30", "5 PM", "MAR1", "1-Jan", "TRUE", "50%", "(5)"),
]
UNCHANGED = [
    "12345",
    "0.1.0",
    "0",
    "QZABC2400001",
    "May",
    "1st",
    "99 Problems",
    "夜",
    "'Round",
    "a;=b",
    "E5",
]


@pytest.fixture(scope="module")
def answer(open_engine, example_catalogue, songs):
    with open_engine(example_catalogue) as engine:
        return engine.identify(Source("upload", songs["spare-key"]))


def sheets_of(path):
    return [
        [dict(zip((cell.value for cell in header), row, strict=True)) for row in rows]
        for header, *rows in (sheet.rows for sheet in openpyxl.load_workbook(path))
    ]


def test_csv_marks_only_the_text_that_a_spreadsheet_would_change():
    [cells] = csv.reader([csv_line([*CHANGED, *UNCHANGED, -1.5, 10**15, "\x1b"])])
    assert cells == [*(f"'{one}" for one in CHANGED), *UNCHANGED, "-1.5", f"'{10**15}", "\\x1b"]


def test_csv_tells_excel_of_its_encoding_and_has_the_last_rows_field(answer, tmp_path):
    write_answers([answer, replace(answer, fields={"=late": "夜\nだ"})], tmp_path / "day.CSV")
    assert (tmp_path / "day.CSV").read_bytes().startswith(b'\xef\xbb\xbf"upload.id",')
    with (tmp_path / "day.CSV").open(encoding="utf-8-sig", newline="") as file:
        assert [row["upload.=late"] for row in csv.DictReader(file)] == ["", "夜\nだ"]


def test_xlsx_has_each_text_as_it_is_and_figures_as_numbers(answer, tmp_path, monkeypatch):
    monkeypatch.setattr("singable.review.spreadsheets.ROWS_PER_SHEET", 20)
    texts = [*CHANGED, *UNCHANGED, "{=A1}", "<r>x</r>", "https://example.com", "a\nb"]
    fields = {"upc": 10**20, "long": "🎵" * 20_000, "year": 1999}
    answers = (replace(answer, query=text, fields=fields) for text in texts)
    write_answers(answers, tmp_path / "day.xlsx")
    first, second = sheets_of(tmp_path / "day.xlsx")
    cells = [row["upload.id"] for row in first + second]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in texts]
    row = {name: cell.value for name, cell in first[0].items()}
    assert (row["upload.upc"], row["upload.year"]) == (str(10**20), 1999)
    assert (row["song.id"], row["score"]) == ("spare-key", answer.matches[0].score)
    assert len(row["upload.long"].encode("utf-16-le")) <= 2 * 32_767


def test_a_song_that_only_the_reviewer_named_has_a_row(engine, songs, tmp_path):
    upload = Source("upload", songs["spare-key"])
    item_id = engine.identify(upload, top=1, enqueue_all=True).item
    engine.reviews.decide(item_id, "desk", Choice.OTHER, song_id="night-train")
    write_answers([engine.identify(upload, top=1)], tmp_path / "day.xlsx", song=engine.song)
    [rows] = sheets_of(tmp_path / "day.xlsx")
    assert [(row["song.title"].value, row["decision"].value) for row in rows] == [
        (engine.song("spare-key").title, "not_chosen"),
        (engine.song("night-train").title, "other"),
    ]


def test_an_input_is_not_overwritten(singable, tmp_path):  # noqa: F811
    (uploads := tmp_path / "uploads.csv").write_text(content := "id,lyrics\na,Some words to sing\n")
    assert singable("identify", uploads, "--output", uploads).status == 2
    assert uploads.read_text() == content
