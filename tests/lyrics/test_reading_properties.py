import html
import json
import time
import unicodedata
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from singable.errors import SingableError
from singable.lyrics import Line, Lyrics, decode_text, format_lyrics
from singable.lyrics.parsing import parse_lines

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

WORDS = ["paper", "Boats,", "it's", "café", "(oh)", "R&B", "<3", "사랑해", "夜", "дождь", "rain?"]
sung_lines = st.lists(st.sampled_from(WORDS), min_size=1, max_size=8).map(" ".join)
hundredths = st.integers(1, 90_000)

SYNTAX = [
    *("[00:01.00]", "[9:99:99]", "<00:02.5>", "[offset:-9]", "00:00:01,000 --> 00:00:00,500"),
    *("WEBVTT", "NOTE", "[Script Info]", "Dialogue: 0,0:0:1,0:0:2,,,,,,,", "{t:x}", "{sot}"),
    *("#BPM:0", "#BPM:9", "#RELATIVE:yes", ": 1 -5 1 ", "- 4", "P1", "E", "<tt><body>"),
    *('<p begin="1t">', "</p>", "</body></tt>", "&#0;", "&#xD800;", "&#10;", "&#27;", "<br>"),
    *("0:01 ", "0:02 ", "[1000,200]", "Ã", "©", "['a', '\\0", "']", "> ", "*"),
    *("[Chorus]", "[", "]", "C G", "\n", "\n", "\n\n", " ", "la", "e", "\u0301", "\0", "夜" * 70),
]


@pytest.mark.parametrize("format", ["txt", "lrc", "srt", "vtt"])
@settings(seeded, max_examples=40)
@given(st.lists(st.tuples(sung_lines, hundredths, hundredths), max_size=6))
def test_writing_then_reading_gives_the_same_lines(format, rows):
    lines, clock = [], 0
    for text, pause, length in rows:
        start, clock = clock + pause + 1, clock + pause + 1 + length
        times = (None, None) if format == "txt" else (start / 100, clock / 100)
        lines.append(Line(text, "en", 1, *times))
    read = parse_lines(format_lyrics(Lyrics(tuple(lines)), format))
    assert [(x.text, x.start, x.end) for x in read] == [(x.text, x.start, x.end) for x in lines]


def timed(form, opening="", closing=""):
    """A writer that fills `form` with each line and its second, as `n` and `m` (the next)."""

    def write(lines, escape=str):
        rows = (form.format(text=escape(x), n=5 * at, m=5 * at + 4) for at, x in enumerate(lines))
        return opening + "".join(rows) + closing

    return write


def in_xml(write):
    return lambda lines: write(lines, html.escape)


def ultrastar(lines):
    notes = ("".join(f": {at} 1 0 {word} \n" for word in x.split()) for at, x in enumerate(lines))
    return "#BPM:2\n" + "- 0\n".join(notes) + "E"


lrc = timed("[00:{n:02}.00]{text}\n")
WRITERS = {
    "enhanced lrc": timed("[00:{n:02}.00]<00:{n:02}.00>{text}<00:{m:02}.00>\n"),
    "lyricsx": timed("[00:{n:02}.000]{text}\n[00:{n:02}.000][tr:de]Boote\n"),
    "qrc": timed("[{n}000,4000]{text}({n}000,4000)\n", '<QrcInfos><L LyricContent="', '"/>'),
    "netease": lambda lines: json.dumps({"lrc": {"lyric": lrc(lines)}}),
    "lrclib": lambda lines: json.dumps({"plainLyrics": "\n".join(lines)}),
    "sbv": timed("0:00:{n:02}.000,0:00:{m:02}.000\n{text}\n\n"),
    "substation": timed("Dialogue: 0,0:00:{n:02}.00,0:00:{m:02}.00,,,,,,,{text}\n", "[Events]\n"),
    "ttml": in_xml(timed('<p begin="{n}s">{text}</p>\n', "<tt><body>", "</body></tt>")),
    "openlyrics": in_xml(
        timed("{text}<br/>", "<song><lyrics><verse><lines>", "</lines></verse></lyrics></song>")
    ),
    "opensong": in_xml(timed(".G\n {text}\n", "<song><lyrics>[V1]\n", "</lyrics></song>")),
    "chordpro": timed("[G]{text}\n", "{title: Boats}\n"),
    "ultrastar": ultrastar,
    "whisper": timed("[00:{n:02}.000 --> 00:{m:02}.000] {text}\n"),
    "audacity": timed("{n}.0\t{m}.0\t{text}\n"),
}


@pytest.mark.parametrize("format", WRITERS)
@settings(seeded, max_examples=40)
@given(st.lists(sung_lines, min_size=2, max_size=10))
def test_lines_come_back_from_every_format_that_is_only_read(format, lines):
    assert [line.text for line in parse_lines(WRITERS[format](lines))] == lines


def assert_well_formed(source):
    for line in parse_lines(source):
        assert line.text == " ".join(line.text.split()) != ""
        assert unicodedata.is_normalized("NFC", line.text)
        assert not {"Cc", "Cs"} & set(map(unicodedata.category, line.text))
        assert line.end is None or 0 <= line.start <= line.end


@seeded
@given(st.binary(max_size=200) | st.text(max_size=200).map(str.encode))
def test_any_bytes_give_lines_or_a_typed_error(data):
    with suppress(SingableError):
        assert_well_formed(decode_text(data, "song"))


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from(SYNTAX), max_size=20).map("".join))
def test_any_jumble_of_syntax_gives_lines_or_a_typed_error(source):
    with suppress(SingableError):
        assert_well_formed(source)


@pytest.mark.parametrize(
    ("opening", "unit"),
    [
        *[("", unit) for unit in ("[", "<a ", "1", "a\n", "C ", "[Verse: ", "la ", "\u0301\u0316")],
        *[("a", " "), ("a", "\n"), ("a", " /"), ("{t:x}\n{", "a"), ("#a:b\n: 1 ", " ")],
        *[("", "[0:1]"), ("[0:1]a\n[a:", "]["), ("WEBVTT\n0:1 --> 0:2\n", "<b"), ("{t:x}\n", "[")],
        *[("", unit) for unit in ("0:1 a\n", "a.mp3\n", "Ã© ", "> ", "<rt>", "C...", "Do ")],
        *[("", "[ti:a]"), ("[0:1]", "a [0:1]"), ("['a'", ", 'a'"), ("[0:1]a", " "), ("*", "a")],
        *[("1 Contributor", "Lyrics"), ("CCLI 123\n", "A "), ("", "A: B\n"), ("", "夜 / ")],
        *[("[Events]\nDialogue: 0,0:1,0:2,,,,,,,", "{\\k1}a|"), ('<QrcInfos LyricContent="', '" ')],
        pytest.param("[0:1]" * 9000, "[Intro]", id="one long row under many stamps"),
    ],
)
def test_a_long_run_of_anything_takes_linear_time(opening, unit):
    source = opening + unit * (250_000 // len(unit.encode()))
    started = time.process_time()
    with suppress(SingableError):
        parse_lines(source)
    assert time.process_time() - started < 5  # Quadratic work would take minutes.
