"""Folders of albums: their tags, their lyric files, their sheets, and the ids of their tracks."""

import shutil

import pytest
from mutagen import id3

from singable import Failure, Source
from singable.sources import read_delivery, read_sources

FERRY = "The ferry leaves at seven\nThe gulls are on the rail"
KITE = "A kite above the rooftops\nIs tugging at my hand"
OVEN = "The oven warms the kitchen\nAnd bread is on the board"
ISRC, OTHER_ISRC, ISWC = "XXA012600001", "XXA012600002", "T0345246801"


def outline(*paths):
    return [(song.id, song.lyrics, song.audio and song.audio.name) for song in read_delivery(paths)]


@pytest.mark.parametrize("kind", ["mp3", "flac", "opus", "m4a", "wma", "wv", "wav"])
def test_a_recording_keeps_its_tags(track, kind):
    tags = {"title": "Fähre", "artist": "The Quay", "album": "Harbour", "track": "3"}
    [song] = read_delivery([track(f"03 Ferry.{kind}", **tags)])
    assert (song.id, song.title, song.artist) == ("03 Ferry", "Fähre", "The Quay")
    assert song.fields == {"album": "Harbour", "track": "3"}


@pytest.mark.parametrize(("kind", "tag"), [("mp3", "TSRC"), ("flac", "ISRC")])
def test_the_codes_in_tags_are_normalised_and_the_iswc_is_the_work(track, kind, tag):
    path = track(f"a.{kind}", **{tag: "XX-A01-26-00001", "ISWC": "T-034.524.680-1"})
    [song] = read_delivery([path])
    assert (song.work, song.fields) == (ISWC, {"isrc": ISRC, "iswc": ISWC})
    assert next(read_sources([path])).fields == {}  # An upload's tags are not its labels.


def test_old_id3_tags_are_decoded(track):
    tags = id3.ID3()
    tags.add(id3.TIT2(encoding=0, text="Паром".encode("cp1251").decode("latin-1")))
    tags.add(id3.TCON(encoding=0, text="(17)"))
    tags.save(path := track("a.mp3"), v2_version=3)
    [song] = read_delivery([path], encoding="cp1251")
    assert (song.title, song.fields) == ("Паром", {"genre": "Rock"})


@pytest.mark.parametrize(
    "lyrics", ["Album/FERRY.LRC", "Album/Lyrics/Ferry.txt", "Album/Ferry.mp3.lrc"]
)
def test_a_lyric_file_is_paired_wherever_players_keep_it(folder, lyrics):
    folder({"Album/Ferry.mp3": b"", lyrics: FERRY})
    assert [song[1:] for song in outline(".")] == [(FERRY, "Ferry.mp3")]


def test_one_track_in_several_formats_is_one_song(folder):
    folder({"a.flac": b"1", "a.lrc": FERRY, "a.mp3": b"2", "a.txt": KITE})
    assert outline(".") == [("a", FERRY, "a.flac")]


@pytest.mark.parametrize("paths", [["."], ["z.csv"], ["Album", "z.csv"]])
def test_a_row_takes_the_lyric_file_beside_its_recording(folder, track, paths):
    track("Album/01 Ferry.mp3", FERRY, title="Track 1", artist="Unknown")
    folder({"z.csv": f"ISRC,Track Title,File Name\n{ISRC},Ferry,Album\\01 Ferry.mp3\n"})
    [song] = read_delivery(paths)
    assert (song.id, song.title, song.artist, song.lyrics) == (ISRC, "Ferry", None, FERRY)


@pytest.mark.parametrize(
    ("name", "tags", "file"),
    [
        (f"{ISRC}.mp3", {}, ""),
        ("0042_XX-A01-26-00001_master.mp3", {}, ""),
        ("0042_01_003.mp3", {"TSRC": ISRC}, ""),
        ("0042_01_003.mp3", {"title": "FERRY"}, ""),
        ("03 - Ferry.mp3", {}, ""),
        ("take 3.mp3", {}, "Take 3.MP3"),
    ],
)
def test_a_row_finds_its_files_by_code_title_or_name(folder, track, name, tags, file):
    track(f"Album/{name}", FERRY, **tags)
    folder({"a.csv": f"ISRC,Track Title,File Name\n{ISRC},Ferry,{file}\n"})
    assert outline(".") == [(ISRC, FERRY, name)]


@pytest.mark.parametrize(
    ("rows", "tags"),
    [(f"{OTHER_ISRC},Intro,Others\n", {}), ("", {"artist": "Others"}), ("", {"TSRC": OTHER_ISRC})],
)
def test_a_title_that_is_in_doubt_claims_no_file(folder, track, rows, tags):
    track("01 Intro.mp3", FERRY, **tags)
    folder({"a.csv": f"ISRC,Title,Artist\n{ISRC},Intro,The Quay\n{rows}"})
    assert outline(".")[:2] == [("01 Intro", FERRY, "01 Intro.mp3"), (ISRC, None, None)]


def test_a_row_may_name_a_lyric_file_but_only_below_its_sheet(folder):
    rows = "".join(f"{n},{name}\n" for n, name in enumerate(["w/a.txt", "../b.txt", "gone.txt"]))
    folder({"in/a.csv": f"id,Lyrics File\n{rows}", "in/w/a.txt": FERRY, "b.txt": KITE})
    song, *refused = read_delivery(["in"])
    assert (song.id, song.lyrics) == ("0", FERRY)
    assert [one.query for one in refused] == ["1", "2"]


@pytest.fixture
def add(open_engine, location):
    """Adds to a new catalogue, and gives each id's status or error code."""

    def add(*paths, **options):
        return {
            one.query if isinstance(one, Failure) else one.id: (
                one.error.code if isinstance(one, Failure) else one.status
            )
            for one in add.engine.add(*paths, **options)
        }

    with open_engine(location) as add.engine:
        yield add


sqlite_only = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def test_albums_that_share_a_name_are_all_added_and_keep_their_ids(add, track):
    track("music/Quay/Hits/01 Intro.mp3", FERRY, artist="The Quay")
    track("music/Quay/Hits/02 Oven.mp3", OVEN, artist="The Quay")
    track("music/Kites/Hits/01 Intro.mp3", KITE, artist="The Kites")
    ids = ["Kites/Hits/01 Intro", "Quay/Hits/01 Intro", "02 Oven"]
    assert add("music") == dict.fromkeys(ids, "added")
    revision = add.engine.catalogue.state().revision

    shutil.move("music", "moved")
    assert add("moved") == dict.fromkeys(ids, "unchanged")
    assert add("moved/Kites") == {ids[0]: "unchanged"}
    assert add.engine.catalogue.state().revision == revision

    track("moved/Quay/Live/02 Oven.mp3", OVEN, artist="The Quay", album="Live")
    assert add("moved") == dict.fromkeys(ids, "unchanged") | {"Live/02 Oven": "added"}


@sqlite_only
@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize(
    ("name", "other", "tags"),
    [
        ("01 Intro", "B", [{}, {}]),
        ("Intro", "B", [{"artist": "The Quay"}, {"artist": "The Kites"}]),
        ("Intro", "A", [{"TSRC": ISRC}, {"TSRC": OTHER_ISRC}]),
    ],
    ids=["numbered", "tagged", "in the same place"],
)
def test_a_later_album_never_overwrites_an_earlier_ones_track(
    add, track, name, other, tags, replace
):
    add(track(f"A/{name}.mp3", FERRY, **tags[0]).parent)
    track(f"{other}/{name}.mp3", KITE, **tags[1])
    assert add(other, replace=replace) == {f"{other}/{name}": "added"}
    assert add(other, replace=replace) == {f"{other}/{name}": "unchanged"}
    assert add.engine.song(name).lyrics == FERRY


@sqlite_only
def test_a_track_that_was_stored_under_its_bare_name_is_not_added_again(add, track):
    first = track("music/B/01 Intro.mp3", FERRY, artist="The Quay").resolve()
    add(Source("01 Intro", FERRY, file=first.with_suffix(".lrc")))
    track("music/A/01 Intro.mp3", FERRY, artist="A Cover Band")
    assert add("music") == {"A/01 Intro": "added", "01 Intro": "updated"}
    assert add.engine.song("01 Intro").artist == "The Quay"


@sqlite_only
@pytest.mark.parametrize(("album", "tags"), [("Hits", {}), ("Fixed", {"TSRC": ISRC})])
def test_the_next_delivery_corrects_a_track(add, track, album, tags):
    add(track("may/Hits/01 Intro.mp3", FERRY, **tags).parent)
    track(f"june/{album}/01 Intro.mp3", FERRY + " again", **tags)
    assert add("june") == {"01 Intro": "updated"}


@sqlite_only
def test_a_refusal_names_the_song_in_the_way_and_advises_no_overwriting(add, track):
    add(Source("Intro", FERRY, title="Intro", artist="The Quay"))
    [refused] = add.engine.add(track("B/Intro.mp3", KITE).parent)
    assert str(refused.error).endswith("is another song's (Intro by The Quay): rename the file")


@sqlite_only
def test_a_mistyped_isrc_does_not_overwrite_another_artists_song(add, folder):
    row = 'ISRC,Title,Artist,Lyrics\n{},{},{},"{}"\n'.format
    folder({"a.csv": row(ISRC, "Ferry", "Quay", FERRY), "b.csv": row(ISRC, "Kite", "Kites", KITE)})
    assert (add("a.csv"), add("b.csv")) == ({ISRC: "added"}, {ISRC: "id_taken"})


@sqlite_only
def test_a_sheet_updates_the_song_that_is_stored_under_its_isrc_with_hyphens(add, folder):
    add(Source("XX-A01-26-00001", FERRY))
    folder({"a.csv": f"ISRC,Title\n{ISRC},Ferry\n"})
    assert add("a.csv") == {"XX-A01-26-00001": "updated"}


@sqlite_only
def test_labels_and_words_in_two_sheets_make_one_song_the_first_time(add, folder):
    folder(
        {"in/a.csv": f"ISRC,Title\n{ISRC},Ferry\n", "in/b.csv": f'ISRC,Lyrics\n{ISRC},"{FERRY}"'}
    )
    add("in")
    assert (add.engine.song(ISRC).title, add("in")) == ("Ferry", {ISRC: "unchanged"})


@sqlite_only
def test_a_sheet_that_comes_after_its_recordings_names_their_songs(add, folder, track, caplog):
    add(track("in/01 Ferry.mp3", FERRY).parent)
    folder({"in/a.csv": f"ISRC,Title\n{ISRC},Ferry\n"})
    assert add("in") == {ISRC: "added"}
    assert caplog.messages == [f"{ISRC} is also stored as '01 Ferry': remove that one"]
