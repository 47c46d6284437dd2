import io
import os
import sys
from pathlib import Path

import pytest

from singable.errors import InvalidInputError
from singable.limits import Limits
from singable.sources import Failure, Source, read_sources

WORDS = "Paper boats\nMorning rain\n"
WAV = b"RIFF\x24\0\0\0WAVEfmt "


def outline(*paths, **options):
    """Each song's id, lyric file and recording; each failure's query and code."""
    return [
        (item.query, item.error.code)
        if isinstance(item, Failure)
        else (item.id, item.lyrics, item.audio and item.audio.name)
        for item in read_sources(paths, **options)
    ]


@pytest.mark.parametrize("paths", [["."], ["song.mp3", "song.lrc"], ["song.lrc", "./song.mp3"]])
def test_a_recording_and_the_lyric_file_beside_it_are_one_song(folder, paths):
    root = folder({"song.mp3": b"", "song.lrc": WORDS})
    assert list(read_sources(paths, language="English")) == [
        Source("song", WORDS, root / "song.mp3", language="en", file=root / "song.lrc")
    ]


def test_a_folder_is_walked_in_order_without_unrelated_files(folder):
    clutter = ["cover.jpg", "rip.log", "README.txt", ".hidden.txt", ".git/a.txt", "list.m3u"]
    folder(dict.fromkeys(clutter, WORDS))
    folder({"b/Two.TXT": WORDS, "a.v2.FLAC": b"", "c": WAV, "album.xml": "<album/>"})
    folder({"a.info.json": '{"id": "a", "title": "A"}'})
    assert outline(".") == [("a.v2", None, "a.v2.FLAC"), ("Two", WORDS, None), ("c", None, "c")]


def test_namesakes_in_other_folders_and_spare_lyric_files_are_all_given(folder):
    folder({"a/x.mp3": b"", "a/x.lrc": "timed", "a/x.txt": "plain", "b/x.txt": "other"})
    assert outline(".") == [("x", "timed", "x.mp3"), ("x", "plain", None), ("x", "other", None)]


def test_audio_that_a_manifest_names_is_not_given_twice(folder):
    folder({"a.mp3": b"", "sub/b.mp3": b"", "z.csv": "id,audio\n1,sub\\b.mp3\n"})
    assert outline(".") == [("a", None, "a.mp3"), ("1", None, "b.mp3")]


def test_audio_of_a_bad_row_is_not_given_under_its_own_name(folder):
    folder({"a.mp3": b"", "z.csv": "id,audio,language\n1,a.mp3,no such\n"})
    assert outline(".") == [("1", "invalid")]


@pytest.mark.skipif(sys.platform != "linux", reason="needs long paths")
def test_a_folder_may_be_deeper_than_python_can_recurse(folder):
    folder({})
    levels = [Path("d/" * depth) for depth in range(1, 1101)]
    for level in levels:
        level.mkdir()
    (song := levels[-1] / "deep.txt").write_text(WORDS)
    try:
        assert outline("d") == [("deep", WORDS, None)]
    finally:  # pytest's own cleaning recurses.
        song.unlink()
        for level in reversed(levels):
            level.rmdir()


def test_ids_are_composed(folder):
    folder({"cafe\u0301.txt": WORDS, "Mr. Blue": WORDS})
    assert [song[0] for song in outline("cafe\u0301.txt", "Mr. Blue")] == ["café", "Mr. Blue"]


def test_a_bad_input_is_reported_in_its_place_and_the_rest_are_read(folder):
    folder({"empty.txt": "", "art/cover.jpg": b"", "big.txt": "la" * 99, "good.txt": WORDS})
    paths = ["gone.mp3", "empty.txt", "art", "", "big.txt", "good.txt"]
    assert outline(*paths, limits=Limits(max_lyrics_bytes=100)) == [
        ("gone.mp3", "not_found"),
        ("empty.txt", "empty"),
        ("art", "empty"),
        ("", "invalid"),
        ("big.txt", "limit_exceeded"),
        ("good", WORDS, None),
    ]


def test_a_bad_lyric_file_does_not_hide_its_recording(folder):
    folder({"song.mp3": b"", "song.lrc": ""})
    assert outline(".") == [("song.lrc", "empty"), ("song", None, "song.mp3")]


def test_files_are_read_only_when_their_turn_comes(folder):
    folder({"a.txt": WORDS, "b.txt": "before"})
    sources = read_sources(["."])
    next(sources)
    folder({"b.txt": "after"})
    assert next(sources).lyrics == "after"


@pytest.mark.skipif(sys.platform != "linux", reason="needs links and names in any bytes")
def test_loops_broken_links_and_undecodable_names(folder):
    root = folder({os.fsdecode(b"caf\xe9.txt"): WORDS, os.fsdecode(b"e\n\xff.txt"): ""})
    (root / "loop").symlink_to(root)
    (root / "gone.txt").symlink_to("nowhere")
    assert outline(".") == [
        ("caf\ufffd", WORDS, None),
        ("e\ufffd\ufffd.txt", "empty"),
        ("gone.txt", "not_found"),
    ]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        pytest.param(WORDS.encode("utf-16"), [("-", WORDS, None)], id="lyrics"),
        pytest.param(
            b'{"id": "a", "lyrics": "la"}\n' * 9, [("a", "la", None)] * 9, id="a long manifest"
        ),
        pytest.param(b"", [("-", "empty")], id="nothing"),
        pytest.param(WAV, [("-", "invalid")], id="audio"),
        pytest.param(b"la\n" * 99, [("-", "limit_exceeded")], id="too much"),
    ],
)
def test_standard_input(monkeypatch, data, expected):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert outline("-", limits=Limits(max_lyrics_bytes=100)) == expected


@pytest.mark.parametrize("option", ["language", "encoding"])
def test_an_option_that_would_fail_every_input_raises_at_once(option):
    with pytest.raises(InvalidInputError, match="no such thing"):
        read_sources([], **{option: "no such thing"})


def test_a_title_may_begin_with_dots(tmp_path, caplog):
    caplog.set_level("INFO")
    songs = [
        "...And Then.txt",
        "..Again.txt",
        ". . . Soon.txt",
        ".38 Boats.txt",
        "...Live/Rain.txt",
    ]
    hidden = ["._...And Then.txt", ".git/a.txt", "..data/b.txt", "..2026_01_02.345/c.txt", ".d.txt"]
    for path in (tmp_path / name for name in songs + hidden):
        path.parent.mkdir(exist_ok=True)
        path.write_text("We fold our paper boats")
    found = {
        song.file.relative_to(tmp_path.resolve()).as_posix() for song in read_sources([tmp_path])
    }
    assert found == set(songs)
    assert caplog.messages == [
        f"{tmp_path / '.d.txt'} is hidden, so it is read only if it is named"
    ]
