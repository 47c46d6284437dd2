import av
import numpy as np
import pytest

from singable.limits import DEFAULT_LIMITS, Limits
from singable.lyrics.parsing import parse_lines
from singable.sources import Source, read_sources, sidecar_lyrics

WORDS = "Un barco de papel\nPor la mañana"
LRC = "[00:01.00]Un barco de papel\n[00:03.00]Por la mañana"
CODECS = {"mp3": "libmp3lame", "m4a": "aac", "flac": "flac", "opus": "libopus", "wma": "wmav2"}


def recording(path, **tags):
    frame = av.AudioFrame.from_ndarray(np.zeros((1, 4800), np.float32), "flt", "mono")
    frame.rate, frame.pts = 48_000, 0
    with av.open(path, "w", options={"id3v2_version": "4" if tags else "0"}) as container:
        container.metadata.update(tags)
        stream = container.add_stream(CODECS[path.suffix[1:]], rate=48_000, layout="mono")
        stream.bit_rate = 64_000
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def uslt(text, encoding="utf-16"):
    if encoding == "utf-16":
        return b"USLT", b"\1eng" + "about\0".encode(encoding) + text.encode(encoding)
    return b"USLT", b"\0eng\0" + text.encode(encoding)


def sylt(*entries):
    timed = (text.encode("utf-16") + b"\0\0" + time.to_bytes(4) for text, time in entries)
    return b"SYLT", b"\1eng\2\1\xff\xfe\0\0" + b"".join(timed)


@pytest.fixture
def mp3(tmp_path):
    """An MP3 with these ID3v2.3 frames."""

    def mp3(*frames):
        path = recording(tmp_path / "song.mp3")
        tag = b"".join(name + len(body).to_bytes(4) + b"\0\0" + body for name, body in frames)
        size = bytes(len(tag) >> shift & 127 for shift in (21, 14, 7, 0))
        path.write_bytes(b"ID3\3\0\0" + size + tag + path.read_bytes())
        return path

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
    assert not caplog.records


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
