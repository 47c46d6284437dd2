"""Sheets as labels save them: their column names, their codes, and Excel's workbooks."""

import datetime
import io
import re
import zipfile

import pytest
import xlsxwriter

from singable.errors import InvalidInputError
from singable.sources import Failure, Source, read_delivery, read_sources, validate

WORDS = "The ferry leaves at seven\nThe gulls are on the rail"
ISRC, OTHER_ISRC, ISWC = "XXA012600001", "XXA012600002", "T0345246801"
HEADER = ["UPC", "Track Title", "Primary Artist", "ISRC", "ISWC", "Lyrics Language", "Lyrics"]
CELLS = ["0042", "Ferry", "The Quay", "XX-A01-26-00001", "T-034.524.680-1", "English", WORDS]
SONG = Source(
    ISRC,
    WORDS,
    title="Ferry",
    artist="The Quay",
    work=ISWC,
    language="en",
    fields={"UPC": "0042", "ISRC": ISRC, "ISWC": ISWC},
)


def table(*rows, delimiter=","):
    return "".join(delimiter.join(f'"{cell}"' for cell in row) + "\n" for row in rows)


def workbook(change=None, **sheets):
    """An .xlsx file with these worksheets. `change` is given the workbook and the first of them."""
    book = xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True})
    for title, rows in sheets.items():
        sheet = book.add_worksheet(title)
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    if change:
        change(book, book.worksheets()[0])
    book.close()
    return content.getvalue()


def repacked(content, member, change):
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(result := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return result.getvalue()


def archive(member):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
        file.writestr(member, "la")
    return content.getvalue()


@pytest.fixture
def read(folder):
    def read(name, content, **options):
        folder({name: content})
        return list(read_delivery([name], **options))

    return read


SHEET = "xl/worksheets/sheet1.xml"
ABOVE = [["Spring releases"], ["Artist:", "The Quay", "ISRC", "see below"], []]
SAVED = {
    "plain.csv": table(HEADER, CELLS),
    "titles-above.csv": table(*ABOVE, HEADER, CELLS, delimiter=";"),
    "unicode-text.txt": table(HEADER, CELLS, delimiter="\t").encode("utf-16"),
    "snake-case.csv": table(
        ["UPC", "song_name", "main_artist", "isrc_code", "iswc_code", "language", "lyrics_text"],
        CELLS,
    ),
    "template.csv": table(
        ["UPC", "Track\nTitle*", "Artist(s)", "ISRC (required)", "ISWC", "Language", "LYRICS"],
        CELLS,
    ),
    "german.csv": table(["UPC", "Titel", "Künstler", "ISRC", "ISWC", "Sprache", "Songtext"], CELLS),
    "totals.csv": table(HEADER, ["(digits)"], CELLS, ["Total", "", "", "Total: 1 track"]),
    "full-stop.csv": table(HEADER, CELLS).replace("English", "English."),
    "two-headers.csv": table(["Barcode", "Song", *HEADER[2:]], HEADER, CELLS),
    "plain.xlsx": workbook(Tracks=[HEADER, CELLS]),
    "no-extension": workbook(Tracks=[HEADER, CELLS]),
    "titles-and-margins.xlsx": workbook(
        Tracks=[*ABOVE, [None, *HEADER], [], [None, *CELLS, None, "a note"], [None, *HEADER]]
    ),
    "instructions.xlsx": workbook(
        Help=[["ISRC", "Twelve characters"], ["Writer 1", "A full name"]], Tracks=[HEADER, CELLS]
    ),
    "hidden.xlsx": workbook(
        lambda book, sheet: (book.worksheets()[1].activate(), sheet.hide()),
        Old=[HEADER, ["1", "Old", "Old", OTHER_ISRC, "", "", WORDS]],
        Tracks=[HEADER, CELLS],
    ),
    "wrong-size.xlsx": repacked(
        workbook(Tracks=[HEADER, CELLS]), SHEET, lambda xml: xml.replace(b"A1:G2", b"A1")
    ),
    "line-breaks.xlsx": workbook(Tracks=[HEADER, [*CELLS[:-1], WORDS.replace("\n", "\r\n")]]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_labels_sheet_gives_the_same_song_however_it_was_saved(read, name):
    assert read(name, SAVED[name]) == [SONG]


def test_json_without_an_id_is_read_by_the_same_names(read):
    [song] = read("a.jsonl", '{"isrc": "xx-a01-26-00001", "track_title": "Ferry", "year": 2026}')
    assert song == Source(ISRC, title="Ferry", fields={"isrc": ISRC, "year": 2026})


def test_a_sheet_with_an_id_keeps_every_field_and_json_gains_no_label(read):
    [song] = read("a.csv", table(["id", "Track Title", "ISWC"], ["a-1", "Ferry", ISWC]))
    fields = {"Track Title": "Ferry", "ISWC": ISWC}
    assert song == Source("a-1", title="Ferry", work=ISWC, fields=fields)
    assert read("a.jsonl", f'{{"id": "a", "ISWC": "{ISWC}"}}')[0].work is None


def test_the_tracks_own_column_outranks_the_albums(read):
    [song] = read("a.csv", table(["ISRC", "Title", "Track Title"], [ISRC, "Harbour", "Ferry"]))
    assert (song.title, song.fields["Title (column)"]) == ("Ferry", "Harbour")


def test_a_cell_that_is_not_what_its_column_suggests_stays_a_field(read):
    header, cells = ["Track", "Audio Language", "File", "ISWC"], ["3", "Instrumental", "x", "TBC"]
    [song] = read("a.csv", table(["ISRC", *header, "Lyrics"], [ISRC, *cells, "N"]))
    assert song == Source(ISRC, fields={"ISRC": ISRC, **dict(zip(header, cells, strict=True))})


@pytest.mark.parametrize("placeholder", ["N/A", "tbc", "-", "#N/A", "T-000.000.000-0", "0"])
def test_a_placeholder_is_neither_a_work_nor_an_id(read, placeholder):
    song, refused = read("a.csv", table(["ISRC", "Work"], [ISRC, placeholder], [placeholder, "w"]))
    assert song.work is None
    assert str(refused.error).startswith(f"a.csv row 3: {placeholder!r} under `ISRC` cannot be")


def test_columns_of_one_name_are_numbered(read):
    [song] = read("a.csv", table(["ISRC", "Writer", "Writer", "Writer 2"], [ISRC, "A", "B", "C"]))
    assert song.fields == {"ISRC": ISRC, "Writer": "A", "Writer 3": "B", "Writer 2": "C"}


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_other_columns_can_be_mapped(folder, name):
    cells = {"Cat No": "Q-1", "id": "17", "Words": WORDS, "Called": "Ferry"}
    folder({"a.csv": table(cells, cells.values()), "a.jsonl": str(cells).replace("'", '"')})
    [song] = read_sources([name], columns={"id": "cat no", "Lyrics": "Words", "title": "Called"})
    assert song == Source("Q-1", WORDS, title="Ferry", fields={"id (column)": "17"})


def test_a_mapping_that_fits_nothing_is_refused(read):
    [failure] = read("a.csv", table(HEADER, CELLS), columns={"title": "Nmae"})
    assert "has no column named 'Nmae', only UPC, Track Title" in str(failure.error)
    [failure] = read("a.csv", table(HEADER, CELLS), columns={"id": "Cat No"})
    assert "no header row with a column named `Cat No`" in str(failure.error)
    with pytest.raises(InvalidInputError, match="give one of id, title"):
        read_sources([], columns={"Cat No": "id"})


def test_codes_have_one_spelling_by_every_door_but_an_id_is_as_given():
    fields = {"Track ISRC": "ISRC xx a01 26 00001", "iswc": ["t\u2013034.524.680\u20131"]}
    song = validate(Source("XX-A01-26-00001", work="T 034 524 680 1", fields=fields))
    assert (song.id, song.work) == ("XX-A01-26-00001", ISWC)
    assert song.fields == {"Track ISRC": ISRC, "iswc": [ISWC]}
    assert validate(Source("a", work="T-1", fields={"isrc": "x-1"})).fields == {"isrc": "x-1"}


def test_an_isrc_that_is_on_two_albums_keeps_the_first_ones_fields(read, caplog):
    rows = CELLS, ["0043", *CELLS[1:]], [*CELLS[:-1], "Other words"]
    first, second, refused = read("a.csv", table(HEADER, *rows))
    assert (first, second.fields) == (SONG, {"ISRC": ISRC, "ISWC": ISWC})
    assert caplog.messages == [
        f"a.csv row 3: {ISRC} keeps the 'UPC' of a.csv row 2, as do any repeats below"
    ]
    assert refused.error.code == "id_taken"


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (885123456789, "General", "885123456789"),
        (85123456789, "000000000000", "085123456789"),
        (1999.0, "#,##0.00", "1999"),
        (0.1 + 0.2, "General", "0.3"),
        (0.125, "0.0%", "12.5%"),
        (True, "General", "TRUE"),
        (datetime.date(2026, 3, 1), "dd/mm/yy", "2026-03-01"),
        (datetime.datetime(2026, 3, 1, 9, 30), "dd/mm/yy hh:mm", "2026-03-01T09:30:00"),
        (datetime.time(0, 3, 25), "mm:ss", "00:03:25"),
        (datetime.timedelta(seconds=205), "[h]:mm:ss", "00:03:25"),
    ],
    ids=str,
)
def test_a_cell_is_read_as_the_text_that_it_stands_for(read, value, number_format, text):
    def write(book, sheet):
        sheet.write_row(1, 0, [value, value], book.add_format({"num_format": number_format}))

    [song] = read("a.xlsx", workbook(write, Tracks=[["id", "x"]]))
    assert (song.id, song.fields) == (text, {"x": text})


def test_a_formula_gives_its_value_and_a_number_that_lost_digits_is_no_id(read):
    def write(_, sheet):
        sheet.write_formula("A2", '="0"&7', None, "07x")

    song, refused = read("a.xlsx", workbook(write, Tracks=[["id"], [], [1.23456789012346e17]]))
    assert song.id == "07x"
    assert "a.xlsx row 3: a spreadsheet rounded the id" in str(refused.error)


def test_merged_cells_reach_each_of_their_rows_and_columns(read):
    def merge(_, sheet):
        sheet.merge_range("C1:D1", "Writers")
        sheet.merge_range("B2:B3", "The Quay")

    rows = [["id", "Artist"], ["a", None, "A", "B"], ["b"], ["c"]]
    songs = read("a.xlsx", workbook(merge, Tracks=rows))
    assert [song.artist for song in songs] == ["The Quay", "The Quay", None]
    assert songs[0].fields == {"Writers": "A", "Writers 2": "B"}


def test_every_worksheet_of_songs_is_read_and_the_words_come_first(read, caplog):
    sheets = {
        "Tracks": [["ISRC", "Title"], [ISRC, "Ferry"], ["TBC", "Tide"]],
        "Notes": [["Thank you"]],
        "Words": [["ISRC", "Lyrics"], [ISRC, WORDS]],
    }
    words, labels, refused = read("a.xlsx", workbook(**sheets))
    assert (words.lyrics, labels.title, refused.query) == (WORDS, "Ferry", "a.xlsx [Tracks] row 3")
    assert caplog.messages == ["a.xlsx: hidden or listing no songs, so not read: Notes"]


def changed(member, change):
    return lambda: repacked(SAVED["plain.xlsx"], member, change)


ENTITY = b'<!DOCTYPE x [<!ENTITY a "b">]><sst'
CWR = "HDRPB000000042QUAY MUSIC  01.10\r\nGRHNWR0000102.10\r\n"
REFUSED = {
    "bomb.xlsx": (changed(SHEET, lambda xml: xml + b" " * 2**23), "200 times its size"),
    "far-row.xlsx": (changed(SHEET, lambda xml: re.sub(b'r="2"', b'r="9999999"', xml)), "rows"),
    "cut.xlsx": (changed(SHEET, lambda xml: xml[:-99]), "is damaged"),
    "entity.xlsx": (
        changed("xl/sharedStrings.xml", lambda xml: xml.replace(b"<sst", ENTITY)),
        "is damaged",
    ),
    "no-songs.xlsx": (lambda: workbook(Sums=[["Month", "Total"]]), "--column id=NAME"),
    "old.xls": (lambda: b"\xd0\xcf\x11\xe0" + bytes(99), "Office 97"),
    "open.ods": (lambda: archive("content.xml"), "OpenDocument"),
    "words.docx": (lambda: archive("word/document.xml"), "Word document"),
    "album.zip": (lambda: archive("a.lrc"), "unpack it"),
    "CW260001QUA_000.V21": (lambda: CWR * 99_999, "CWR registration file"),
    "sales.tsv": (lambda: "HEAD\tdsrf/1.1/1.5\n", "DDEX sales report"),
    "cover.txt": (lambda: b"RIFF\0\0\0\0WEBPVP8 ", "it is a picture"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_not_read_is_refused_by_name(read, name):
    content, cause = REFUSED[name]
    [failure] = read(name, content())
    assert isinstance(failure, Failure)
    assert cause in str(failure.error)


def test_a_row_too_large_to_parse_is_refused(read):
    def endless_row(xml):
        cells = b"".join(b'<c r="A%d"/>' % number for number in range(999)) * 1600
        return xml.replace(b"</row>", cells + b"</row>", 1)

    with (
        zipfile.ZipFile(io.BytesIO(SAVED["plain.xlsx"])) as old,
        zipfile.ZipFile(stored := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, endless_row(old.read(name)))
    [failure] = read("a.xlsx", stored.getvalue())
    assert failure.error.code == "limit_exceeded"


def test_a_registration_in_a_folder_is_refused_and_other_documents_are_passed_over(folder):
    folder({"a.V22": CWR, "art.zip": archive("a.jpg"), "booklet.pdf": "%PDF-1", "~$a.xlsx": "x"})
    assert [one.query for one in read_delivery(["."])] == ["a.V22"]
