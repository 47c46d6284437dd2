import csv
import io
import json
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from singable.limits import Limits
from singable.lyrics import parse_lyrics
from singable.sources import Failure, Source, read_sources

WORDS = "Un barco, de papel\nPor la mañana"
SONG = Source("007", WORDS, title="Río", language="es", fields={"ISRC": "X1"})
ROW = {"id": "007", "title": "Río", "language": "es", "lyrics": WORDS, "ISRC": "X1"}
CSV = f'id,title,language,lyrics,ISRC\n007,Río,es,"{WORDS}",X1\n'


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_sources([name], **options))

    return read


def delimited(delimiter):
    return CSV.replace(",", delimiter).replace(f"barco{delimiter}", "barco,")


def jsonl(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


SAVED = {
    "plain.csv": CSV,
    "bom-crlf.csv": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows.csv": CSV.encode("cp1252"),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + delimited(";"),
    "unicode-text.txt": delimited("\t").encode("utf-16"),
    "header-case.csv": CSV.replace("id,title,language", ' ID , "Title",LANGUAGE'),
    "title-and-empty-rows.csv": f"Songs, spring,,,\n\n{CSV},,,,\n\n",
    "spare-columns.csv": CSV.replace("ISRC", "ISRC,work,,").replace("X1", "X1,,,"),
    "commas-in-the-header.csv": delimited(";").replace("ISRC", "ISRC;a, b, c, d, e, f, g"),
    "formula-id.csv": CSV.replace("007", '="007"'),
    "plain.jsonl": jsonl(ROW),
    "wide.jsonl": jsonl(ROW).encode("utf-16"),
    "commented.jsonl": f"# songs\n\n{jsonl(ROW)}\n",
    "list-of-lines.jsonl": jsonl(ROW | {"lyrics": WORDS.split("\n"), "language": "Spanish"}),
    "pandas.jsonl": jsonl(ROW | {"artist": float("nan"), "work": None, "audio": ""}),
    "array.json": json.dumps([ROW], indent=2),
    "indented.json": json.dumps(ROW, indent=2),
    "fenced.json": f"```json\n{json.dumps([ROW], indent=2)}\n```",
    "commented.json": f"// songs\n{json.dumps([ROW], indent=2)}\n# the end\n",
    "last-comma.jsonl": jsonl(ROW).replace("}", ", }"),
    "no-extension": jsonl(ROW),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_manifest_gives_the_same_song_however_it_was_saved(read, name):
    assert read(name, SAVED[name]) == [SONG]


def test_an_accent_far_down_a_legacy_file_is_decoded(read):
    content = "id,lyrics\n" + "1,plain words\n" * 2000 + "2,la mañana\n"
    assert read("a.csv", content.encode("cp1252"))[-1].lyrics == "la mañana"


@pytest.mark.parametrize("encoding", ["cp949", "utf-8"])
def test_a_few_songs_among_many_english_ones_choose_the_encoding(read, encoding):
    korean = "종이배가 골목을 따라 흘러가네"
    english = "".join(f"{n},plain words of a song\n" for n in range(1000))
    content = f"id,lyrics\nk,{korean}\n{english}".encode(encoding)
    assert read("a.csv", content)[0].lyrics == korean


def test_the_words_around_a_lone_accent_help_to_choose_the_encoding(read):
    content = "id,title,artist,lyrics\n1,Déjà Vu,The Band,We fold our little paper boats\n"
    assert read("a.csv", content.encode("cp1252"))[0].title == "Déjà Vu"


def test_a_bad_byte_never_garbles_the_other_rows(read):
    good, bad = '{"id": "é"}\n'.encode(), b'{"id": "b", "lyrics": "\xff"}\n'
    [refused] = read("a.jsonl", good + bad + good)
    assert "mixes UTF-8 with another encoding" in str(refused.error)
    before, failed, after = read("a.jsonl", good + bad + good, encoding="utf-8")
    assert before == after == Source("é")
    assert str(failed.error).startswith("a.jsonl row 2: some bytes")


@pytest.mark.parametrize("row", [b'{"id": "b", "lyrics": 5}\n', '{"lyrics": "é"}\n'.encode()])
def test_the_first_bad_row_is_reported_before_the_rest_is_read(monkeypatch, row):
    stdin = io.BytesIO(row * 1_000_000)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stdin))
    assert "row 1:" in str(next(read_sources(["-"])).error)
    assert stdin.tell() < 3_000_000


def test_numbers_become_ids_and_other_fields_keep_their_types(read):
    extra = {"year": 1999, "tags": ["a", {"b": None}]}
    heard = [{"audio_sha256": "0", "model": "small", "lines": []}]
    heard[0] |= {"language": "en", "given_language": None}
    rows = jsonl({"id": 7, "work": 12.0, "transcripts": heard, **extra}, {"id": 0})
    assert read("a.jsonl", rows) == [
        Source("7", work="12", fields=extra, transcripts=heard),
        Source("0"),
    ]


def test_audio_is_relative_to_the_manifest(tmp_path):
    (tmp_path / "a.jsonl").write_text(jsonl({"id": "a", "audio": "takes\\a.mp3"}))
    [song] = read_sources([tmp_path / "a.jsonl"])
    assert (song.audio, song.file) == (tmp_path.resolve() / "takes" / "a.mp3", None)


def test_language_is_only_a_default(read):
    songs = read("a.csv", "id,language\na,de\nb,\n", language="ko")
    assert [song.language for song in songs] == ["de", "ko"]


def test_nuls_and_lone_surrogates_never_get_through(read):
    row = {"id": "a", "lyrics": "la\0\ud800", "x\udc80": ["\0\udfff"]}
    assert read("a.jsonl", jsonl(row)) == [Source("a", "la\ufffd", fields={"x\ufffd": ["\ufffd"]})]


def test_placeholders_and_missing_lyrics_leave_the_good_rows(read):
    lyrics = [WORDS, None, "[Instrumental]", "Lyrics not available", "Lyrics not available", WORDS]
    songs = read("a.jsonl", jsonl(*({"id": n, "lyrics": text} for n, text in enumerate(lyrics))))
    assert [len(parse_lyrics(song.lyrics or "").lines) for song in songs] == [2, 0, 0, 0, 0, 2]


BAD_ROWS = [
    ("jsonl", b'{"id": "b", ', "a.jsonl row 2", "not valid JSON"),
    ("jsonl", b'"words"', "a.jsonl row 2", "must be a JSON object"),
    ("jsonl", b'{"lyrics": "la"}', "a.jsonl row 2", "no `id`"),
    ("jsonl", b'{"id": true}', "a.jsonl row 2", "`id` must be text"),
    ("jsonl", b'{"id": "b\\nc"}', "a.jsonl row 2", "control character"),
    ("jsonl", b'{"id": "b", "ID": "c"}', "a.jsonl row 2", "same name"),
    ("jsonl", b'{"id": "b", "x": ' + b"[" * 9999, "a.jsonl row 2", "nested too deeply"),
    ("jsonl", b'{"id": "b", "lyrics": 5}', "b", "text or a list of lines"),
    ("jsonl", b'{"id": "b", "lyrics": "b.lrc"}', "b", "not the name of a file"),
    ("jsonl", b'{"id": "b", "language": "no such"}', "b", "unknown language"),
    ("jsonl", b'{"id": "b", "transcripts": "x"}', "b", "list of objects"),
    ("jsonl", b'{"id": "b", "lyrics": "%s"}' % (b"a" * 101), "b", "SINGABLE_MAX_LYRICS_BYTES"),
    ("jsonl", b'{"id": "%s"}' % (b"a" * 200_000), "a.jsonl row 2", "SINGABLE_MAX_LYRICS_BYTES"),
    ("csv", b"b,boats, rain", "a.csv row 3", "3 cells under 2 columns"),
    ("csv", b'b,"boats" and rain', "a.csv row 3", "quote"),
    ("csv", b"8.85E+11,boats", "a.csv row 3", "rounded the id"),
    ("csv", b"b,?? ??? ???? baby", "b", "lost 9 letters"),
    ("csv", b"b,%s" % (b"a" * 200_000), "a.csv row 3", "SINGABLE_MAX_LYRICS_BYTES"),
    ("csv", b'b,"%s"' % (b"a" * 200_000), "a.csv row 3", "SINGABLE_MAX_LYRICS_BYTES"),
    ("csv", b'b,"%s"' % (b'a ""b""\n' * 30_000), "a.csv row 3", "SINGABLE_MAX_LYRICS_BYTES"),
]


@pytest.mark.parametrize(
    ("format", "row", "query", "cause"), BAD_ROWS, ids=[f"{x[0]}: {x[3]}" for x in BAD_ROWS]
)
def test_a_bad_row_fails_alone_and_says_where_and_why(read, format, row, query, cause):
    good = '{"id": "é"}\n'.encode() if format == "jsonl" else "é,\n".encode()
    content = (b"id,lyrics\n" if format == "csv" else b"") + good + row + b"\n" + good
    before, bad, after = read(f"a.{format}", content, limits=Limits(max_lyrics_bytes=100))
    assert before == after == Source("é")
    assert bad.query == query
    assert str(bad.error).startswith(f"a.{format} row ")
    assert cause in str(bad.error)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "track,lyrics\n1,la\n", "no header row with a column named `id`"),
        ("a.csv", "id,Lyrics,lyrics\n1,a,b\n", "two columns named 'lyrics'"),
        ("a.csv", "id,lyrics\n", "has no rows"),
        ("a.csv", 'id,lyrics\n1,"open\n2,la\n3,la\n', "3 lines of the file were skipped"),
        ("a.jsonl", "", "has no rows"),
        ("a.xlsx", "PK\3\4", "is damaged, or is not an Excel workbook"),
    ],
    ids=lambda value: value[:20],
)
def test_a_manifest_that_cannot_be_read_is_one_failure(read, name, content, cause):
    [failure] = read(name, content)
    assert failure.query.startswith(name)
    assert cause in str(failure.error)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_read_a_song_at_a_time(read, indent):
    rows = [{"id": str(number), "lyrics": "la ] la " * 50} for number in range(1000)]
    songs = read("a.json", json.dumps(rows, indent=indent), limits=Limits(max_lyrics_bytes=500))
    assert songs == [Source(**row) for row in rows]


@pytest.mark.parametrize(
    ("rest", "cause"),
    [('{"id" 2}]', "not valid JSON"), ("", "not valid JSON"), ('{"id": "' + "a" * 10**6, "limit")],
    ids=["damaged", "cut short", "too long"],
)
def test_a_json_array_is_read_up_to_its_fault(read, rest, cause):
    good, bad = read("a.json", f'[{{"id": 1}}, {rest}', limits=Limits(max_lyrics_bytes=100))
    assert (good, bad.query) == (Source("1"), "a.json row 2")
    assert cause in str(bad.error)
    assert "the rest of the file was not read" in str(bad.error)


PIECES = [b"id", b"lyrics", b"audio", b'{"id":', b"}", b"[", b"]", b'"', b",", b";", b"\n", b"\r"]
PIECES += [b"1", b"1e999", b"\0", b"\xff\xfe", b"\xe9", b"\\ud800", b"id,audio\n", b" "]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a"])
@settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=15).map(b"".join))
def test_any_bytes_give_songs_or_failures_that_can_be_stored(read, name, content):
    items = read(name, content)
    assert items
    for item in items:
        text = f"{item.query}{item.error}" if isinstance(item, Failure) else item.id
        assert b"\0" not in text.encode()
        assert "\n" not in text


@pytest.mark.parametrize(
    "spelling",
    ["Café/Néon.MP3", "CAFÉ\\néon.mp3", "Cafe\u0301/Ne\u0301on.MP3", "café/../CAFÉ/NÉON.MP3"],
)
def test_audio_is_found_in_another_letter_case_or_unicode_form(read, tmp_path, spelling):
    (tmp_path / "Café").mkdir()
    (tmp_path / "Café" / "Ne\u0301on.MP3").write_text("sound")
    [song] = read("a.csv", f"id,audio\na,{spelling}\n")
    assert song.audio.read_text() == "sound"
    assert [song.id for song in read_sources([tmp_path])] == ["a"]


def test_a_path_that_fits_two_files_is_refused(read, tmp_path):
    for name in ("Rain.mp3", "RAIN.mp3"):
        (tmp_path / name).touch()
    if len(list(tmp_path.iterdir())) == 1:
        pytest.skip("this file system ignores letter case")
    exact, unclear = read("a.csv", "id,audio\na,Rain.mp3\nb,rain.mp3\n")
    assert exact.audio.name == "Rain.mp3"
    assert "could mean 'RAIN.mp3' or 'Rain.mp3'" in str(unclear.error)


def test_barcodes_are_unwrapped_and_rounded_ones_are_told_once(read, caplog):
    songs = read("a.csv", 'id;upc\na;"=""0042"""\nb;="8E+11"x\nc;8,85E+11\nd;9E+12\n')
    assert [song.fields["upc"] for song in songs] == ["0042", '="8E+11"x', "8,85E+11", "9E+12"]
    [warning] = caplog.messages
    assert warning.startswith("a.csv row 4: a spreadsheet rounded 'upc' to 8,85E+11")


CELLS = st.text("ab \"',;|\t\\{}[]#éñ紙배", min_size=1, max_size=12).map(lambda text: f"x{text}x")
ROWS = st.fixed_dictionaries(
    {"id": CELLS.filter(str.isprintable), "title": CELLS, "ISRC": CELLS}
    | {"lyrics": st.lists(CELLS, min_size=1, max_size=4).map("\n".join)}
)


def written(rows, form):
    if form == "jsonl":
        return jsonl(*rows)
    if form == "json":
        return json.dumps(rows, indent=1, ensure_ascii=False)
    table = csv.DictWriter(text := io.StringIO(), list(rows[0]), delimiter=form)
    table.writeheader()
    table.writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("form", [",", ";", "\t", "json", "jsonl"])
@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(ROWS, min_size=1, max_size=4), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_rows_written_in_any_form_come_back_the_same(read, form, rows, encoding):
    name = f"a.{form}" if form.isalpha() else "a.csv"
    assert read(name, written(rows, form).encode(encoding)) == [
        Source(row["id"], row["lyrics"], title=row["title"], fields={"ISRC": row["ISRC"]})
        for row in rows
    ]
