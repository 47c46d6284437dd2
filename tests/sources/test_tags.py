import zlib

import av
import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from logs import warnings_in
from mutagen import File, id3
from mutagen.apev2 import APEv2

from singable.limits import DEFAULT_LIMITS, Limits
from singable.lyrics.parsing import parse_lines
from singable.sources import Source, read_sources, sidecar_lyrics

WORDS = "Un barco de papel\nPor la mañana"
LRC = "[00:01.00]Un barco de papel\n[00:03.00]Por la mañana"
ENGLISH = "We fold the paper boats\nAnd you take them to the river"
CODECS = {"wav": "pcm_s16le", "aiff": "pcm_s16be", "wv": "wavpack"}
CODECS |= {"mp3": "libmp3lame", "m4a": "aac", "flac": "flac", "opus": "libopus", "wma": "wmav2"}


def recording(path, **tags):
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 4800), np.float32), "flt", "mono")
    frame.rate, frame.pts = 48_000, 0
    untagged = path.suffix == ".mp3" and not tags
    with av.open(path, "w", options={"id3v2_version": "0" if untagged else "4"}) as container:
        container.metadata.update(tags)
        stream = container.add_stream(CODECS[path.suffix[1:]], rate=48_000, layout="mono")
        stream.bit_rate = 64_000
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def uslt(text, encoding="utf-16", language=b"eng", about="about"):
    if encoding == "utf-16":
        return b"USLT", b"\1" + language + f"{about}\0".encode(encoding) + text.encode(encoding)
    return b"USLT", b"\0eng\0" + text.encode(encoding)


def sylt(*entries, unit=2, content=1):
    timed = (text.encode("utf-16") + b"\0\0" + time.to_bytes(4) for text, time in entries)
    return b"SYLT", b"\1eng%c%c\xff\xfe\0\0" % (unit, content) + b"".join(timed)


def seven_bits(size):
    return bytes(size >> shift & 127 for shift in (21, 14, 7, 0))


def with_id3(path, tag, version=3, flags=0):
    header = b"ID3" + bytes([version, 0, flags]) + seven_bits(len(tag))
    path.write_bytes(header + tag + recording(path).read_bytes())
    return path


@pytest.fixture
def mp3(tmp_path):
    """An MP3 with these ID3v2.3 frames."""

    def mp3(*frames):
        tag = b"".join(name + len(body).to_bytes(4) + b"\0\0" + body for name, body in frames)
        return with_id3(tmp_path / "song.mp3", tag)

    return mp3


def found(path, limits=DEFAULT_LIMITS, **options):
    [source] = read_sources([path], **options)
    return sidecar_lyrics(source, limits)


def timed(text):
    return [(line.text, line.start) for line in parse_lines(text)]


@pytest.mark.parametrize(
    ("name", "field"),
    [
        *[("a.m4a", "lyrics"), ("a.flac", "LYRICS"), ("a.flac", "UNSYNCEDLYRICS")],
        *[("a.opus", "LYRICS"), ("a.mp3", "lyrics-eng"), ("a.wma", "WM/Lyrics")],
    ],
)
def test_each_kind_of_tag_is_read_whatever_the_file_is_named(tmp_path, name, field):
    path = recording(tmp_path / name, **{field: WORDS, "LYRICIST": "Ana"})
    assert found(path.rename(tmp_path / "misnamed.wav")) == WORDS


def test_id3_lyrics_are_read(mp3):
    assert found(mp3(uslt(WORDS))) == WORDS
    assert found(mp3(uslt(f"eng||{WORDS}"))) == WORDS


@pytest.mark.parametrize(
    "frame", [uslt(LRC), sylt(("Un barco de papel", 1000), ("\nPor la mañana", 3000))]
)
def test_timed_lyrics_beat_plain_ones(mp3, frame):
    assert timed(found(mp3(uslt(WORDS), frame))) == timed(LRC)


def test_karaoke_syllables_are_joined_or_yield_to_whole_lines(mp3):
    syllables = ["Un", " bar", "co", " de", " pa", "pel", "", "", "\nPor", " la", " ma", "ñana"]
    karaoke = sylt(*((text, 1000 + 250 * place) for place, text in enumerate(syllables) if text))
    assert timed(found(mp3(karaoke))) == timed(LRC)
    assert found(mp3(karaoke, uslt(WORDS))) == WORDS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *[(WORDS, "latin-1"), (WORDS, "utf-8"), ("It’s a paper boat, and it won’t sink", "cp1252")],
        *[("사랑해\n너의 곁에 있어줄게", "euc-kr"), ("纸船顺着小巷漂流\n穿过清晨的雨", "gbk")],
        *[("Бумажный кораблик плывёт", "cp1251"), ("紙の舟が流れてゆく", "shift-jis")],
    ],
)
def test_old_tags_in_a_local_code_page_are_not_garbled(mp3, text, encoding):
    assert found(mp3(uslt(text, encoding))) == text


def test_the_option_settles_a_tag_too_short_to_tell(mp3):
    path = mp3(uslt("雨", "gbk"))
    assert found(path, encoding="gbk") == "雨"
    assert found(mp3(uslt(WORDS)), encoding="gbk") == WORDS


@pytest.mark.parametrize(
    "text", [" ", "[Instrumental]", "Lyrics not available", "Get more free music at example.com!"]
)
def test_a_placeholder_or_advert_is_not_lyrics(mp3, caplog, text):
    assert found(mp3(uslt(text))) is None
    assert found(mp3(uslt(text), uslt(WORDS))) == WORDS
    assert not warnings_in(caplog)


def test_a_lyric_file_beside_the_recording_beats_its_tag(mp3, tmp_path):
    path = mp3(uslt(WORDS))
    (tmp_path / "song.lrc").write_text("[00:00.00]No lyrics")
    assert found(path) == WORDS
    (tmp_path / "song.TXT").write_text("Paper boats")
    assert found(path) == "Paper boats"
    assert sidecar_lyrics(Source("an upload", audio=path), DEFAULT_LIMITS) == WORDS


@pytest.mark.parametrize("setting", ["max_lyrics_bytes", "max_lyrics_lines"])
def test_the_limits_hold_for_tags(mp3, caplog, setting):
    assert found(mp3(uslt(WORDS)), Limits(**{setting: 1})) is None
    assert setting.upper() in caplog.text


@pytest.mark.parametrize("content", [b"", b"ID3\3\0\0\x7f\x7f\x7f\x7fUSLT\0\0\0\x09\0\0", b"text"])
def test_a_damaged_file_has_no_lyrics(tmp_path, content):
    (tmp_path / "a.mp3").write_bytes(content)
    assert found(tmp_path / "a.mp3") is None


def unsynchronised(content):
    return content.replace(b"\xff", b"\xff\0")


def frame(body, version, flags=0):
    size = seven_bits(len(body)) if version == 4 else len(body).to_bytes(4)
    return b"USLT" + size + flags.to_bytes(2) + body


BODY = uslt(WORDS)[1]
LAYOUTS = {
    "2.2": (b"ULT" + len(BODY).to_bytes(3) + BODY, 2, 0),
    "2.3 unsynchronised": (unsynchronised(frame(BODY, 3)), 3, 0x80),
    "2.3 extended": (b"\0\0\0\6" + bytes(6) + frame(BODY, 3), 3, 0x40),
    "2.3 extended, checksum": (b"\0\0\0\x0a\x80" + bytes(9) + frame(BODY, 3), 3, 0x40),
    "2.3 both": (unsynchronised(b"\0\0\0\6" + bytes(6) + frame(BODY, 3)), 3, 0xC0),
    "2.3 compressed": (frame(len(BODY).to_bytes(4) + zlib.compress(BODY), 3, 0x80), 3, 0),
    "2.4 unsynchronised": (frame(seven_bits(len(BODY)) + unsynchronised(BODY), 4, 3), 4, 0x80),
    "2.4 extended": (b"\0\0\0\6\1\0" + frame(BODY, 4), 4, 0x40),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_of_id3_is_read(tmp_path, caplog, layout):
    assert found(with_id3(tmp_path / "a.mp3", *LAYOUTS[layout])) == WORDS
    assert not warnings_in(caplog)


def test_a_compressed_tag_is_not_inflated_past_the_limit(tmp_path, caplog):
    body = bytes(4) + zlib.compress(b"\0eng" + b"d" * 10**6 + b"\0la")
    path = with_id3(tmp_path / "a.mp3", frame(body, 3, 0x80))
    assert found(path, Limits(max_lyrics_bytes=1000)) is None
    assert "SINGABLE_MAX_LYRICS_BYTES" in caplog.text


@pytest.mark.parametrize("name", ["a.wav", "a.aiff"])
def test_id3_inside_another_format_is_read(tmp_path, name):
    file = File(recording(tmp_path / name))
    file.add_tags()
    file.tags.add(id3.USLT(1, "spa", "", WORDS))
    file.save()
    assert found(tmp_path / name) == WORDS


def test_an_ape_tag_is_read(tmp_path):
    tags = APEv2()
    tags["Lyrics"] = WORDS
    tags.save(recording(tmp_path / "a.wv"))
    assert found(tmp_path / "a.wv") == WORDS


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("declared", [b"spa", b"SPA", b"XXX", b"eng"])
def test_the_tag_in_the_given_language_is_chosen(mp3, order, declared):
    path = mp3(*[uslt(ENGLISH), uslt(WORDS, language=declared)][::order])
    assert found(path, language="es") == WORDS
    assert found(path, language="en") == ENGLISH


def test_without_a_language_the_other_tags_choose_or_a_warning_is_given(mp3, caplog):
    spanish = uslt(WORDS, language=b"spa")
    assert found(mp3(uslt(ENGLISH), spanish, (b"TLAN", b"\0spa"))) == WORDS
    assert found(mp3(uslt(ENGLISH, about="Translation"), uslt(WORDS))) == WORDS
    assert not warnings_in(caplog)
    assert found(mp3(uslt(ENGLISH), spanish)) == ENGLISH
    assert "has lyric tags in en and es" in caplog.text


def with_values(path, values):
    file = File(recording(path))
    file["©lyr" if path.suffix == ".m4a" else "LYRICS"] = values
    file.save()
    return path


@pytest.mark.parametrize("name", ["a.flac", "a.opus", "a.m4a"])
def test_a_field_for_each_line_gives_them_all_with_their_repeats(tmp_path, name):
    lines = [*WORDS.split("\n"), "", *WORDS.split("\n")]
    assert found(with_values(tmp_path / name, lines)) == "\n".join(lines)


def test_a_field_for_each_verse_is_joined_but_not_one_for_each_version(tmp_path):
    path, verse = tmp_path / "a.flac", "They sail with the rain\nAnd you know where they have gone"
    assert found(with_values(path, [ENGLISH, verse])) == f"{ENGLISH}\n{verse}"
    assert found(with_values(path, [WORDS, LRC])) == LRC
    assert found(with_values(path, [ENGLISH, WORDS]), language="es") == WORDS


@pytest.mark.parametrize("content", range(3, 9))
def test_timed_trivia_and_chords_are_not_lyrics(mp3, content):
    trivia = sylt(("Recorded in a barn", 1000), ("The drummer was late", 3000), content=content)
    assert found(mp3(trivia, uslt(WORDS))) == WORDS
    assert found(mp3(trivia)) is None


def test_syllables_timed_in_mpeg_frames_become_timed_lines(mp3):
    syllables = ["un", " bar", "co", " de", " pa", "pel", "\npor", " la", " ma", "ñana"]
    karaoke = sylt(*((text, 125 * place) for place, text in enumerate(syllables)), unit=1)
    assert timed(found(mp3(karaoke))) == [("un barco de papel", 0), ("por la mañana", 18)]


@pytest.mark.parametrize(
    ("pieces", "lines"),
    [
        ("Бумажный |кораблик\r|плывёт |далеко", ["Бумажный кораблик", "плывёт далеко"]),
        ("纸|船|漂|流|\n穿|过|晨|雨", ["纸船漂流", "穿过晨雨"]),
        ("We|fold|the|boats|And|I|let|go", ["We fold the boats", "And I let go"]),
        ("We |meet |Ann |at |six\n|and |we |go", ["We meet Ann at six", "and we go"]),
    ],
)
def test_timed_words_are_broken_where_the_tag_breaks_them(mp3, pieces, lines):
    karaoke = sylt(*((text, 500 * place) for place, text in enumerate(pieces.split("|"))))
    assert [text for text, _ in timed(found(mp3(karaoke)))] == lines


SUNG_WORDS = st.sampled_from(["paper", "boats", "mañana", "größer", "кораблик", "종이배", "won’t"])
SUNG_LINES = st.lists(
    st.lists(SUNG_WORDS, min_size=3, max_size=6).map(" ".join), min_size=2, max_size=8
)


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    SUNG_LINES,
    st.sampled_from(["USLT", "SYLT", "words", "TXXX"]),
    st.integers(1, 3),
    st.integers(3, 4),
)
def test_lines_written_to_id3_come_back_the_same(tmp_path, lines, kind, encoding, version):
    words = [
        f"{' ' if at else chr(10)}{word}" for line in lines for at, word in enumerate(line.split())
    ]
    pieces = [(text, 4000 * at) for at, text in enumerate(words if kind == "words" else lines)]
    frames = {
        "USLT": id3.USLT(encoding, "XXX", "", "\n".join(lines)),
        "TXXX": id3.TXXX(encoding, "LYRICS", "\n".join(lines)),
    }
    tags = id3.ID3()
    tags.add(frames.get(kind, id3.SYLT(encoding, "XXX", 2, 1, "", pieces)))
    tags.save(recording(tmp_path / "a.mp3"), v2_version=version)
    assert [row.rpartition("]")[2] for row in found(tmp_path / "a.mp3").split("\n")] == lines


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(SUNG_LINES, st.sampled_from(["a.flac", "a.opus", "a.m4a"]), st.booleans())
@example(["boats mañana mañana", "paper paper größer"], "a.flac", False)
def test_lines_written_to_fields_come_back_the_same(tmp_path, lines, name, a_field_a_line):
    text = "\n".join(lines)
    assert found(with_values(tmp_path / name, lines if a_field_a_line else [text])) == text
