"""What must hold for any bytes. `run.py` drives these with atheris; here they get their seeds."""

import json
import tempfile
import unicodedata
from contextlib import suppress
from pathlib import Path

import pytest

from singable.audio import decode_audio
from singable.errors import SingableError
from singable.limits import Limits
from singable.lyrics import decode_text, format_lyrics, parse_lyrics
from singable.lyrics.parsing import parse_lines
from singable.sources import Failure, Source, read_delivery, sidecar_lyrics
from singable.sources.kinds import kind_of_content

LIMITS = Limits(max_lyrics_bytes=4000, max_lyrics_lines=100, max_audio_minutes=0.1)


def well_formed(text):
    for line in parse_lines(text, limits=LIMITS):
        assert line.text == " ".join(line.text.split()) != ""
        assert not {"Cc", "Cs"} & set(map(unicodedata.category, line.text))
        assert line.end is None or 0 <= line.start <= line.end


def reader(name, opening="", closing=""):
    """A target whose frame leads every input to one format's reader."""

    def target(data):
        well_formed(opening + data.decode(errors="ignore") + closing)

    target.__name__ = name
    return target


def syllables(data):
    lyrics = parse_lyrics(data.decode(errors="ignore"), limits=LIMITS)
    assert all(line.syllables >= 0 for line in lyrics.lines)
    format_lyrics(lyrics, "lrc").encode()


def encodings(data):
    assert b"\0" not in decode_text(data, "song").encode()


def manifests(data):
    kind_of_content(data)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "songs.csv").write_bytes(data)
        items = list(read_delivery([path], limits=LIMITS))
    for item in items:
        if isinstance(item, Source):
            stored = [item.id, item.lyrics, item.title, item.work, item.fields, item.transcripts]
            json.dumps(stored, ensure_ascii=False, allow_nan=False).encode()
        elif isinstance(item, Failure):
            assert b"\n" not in f"{item.query}{item.error}".encode()


def recordings(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "song"
        path.write_bytes(data)
        list(read_delivery([path], limits=LIMITS))
        sidecar_lyrics(Source("song", audio=path), LIMITS)
        assert (abs(decode_audio(path, LIMITS)) <= 1.001).all()


def check(target, data):
    with suppress(SingableError):
        target(data)


def id3(name, body):
    frame = name + len(body).to_bytes(4) + b"\0\0" + body
    return b"ID3\3\0\0" + len(frame).to_bytes(4) + frame + (b"\xff\xfb\x10\xc4" + bytes(100)) * 9


def timed(*rows, pace=1):
    return "".join(f"[00:{n * pace:05.2f}]{row}\n" for n, row in enumerate(rows))


PAIRS = [("紙の舟", "纸船"), ("あさの雨", "晨雨"), ("かわの音", "河声"), ("よるの星", "夜星")]
PLAIN = [
    "[Verse 1: A]\nC G7\n1 They're 21st (x2)\n\n\n2 **cafÃ© a**\n> <b>きょう 紙(かみ)</b>\n사랑",
    """['a\\n', "b\\u00e9"]""",
    "Ich wollt' 1999 qu'une île, y el río\nдождь ¾ 我爱你 ६ สวัสดี שלום saranghae",
]
# For each reader: what stands before and after the input, and its seeds.
READERS = {
    "plain": (
        *("", ""),
        *PLAIN,
        "4 ContributorsA Lyrics b… Read More [Intro]\nAna: C\nBoth: D\n[Bo] E\nMixing: Al",
        "A\n\nVerse 1\nb\n\nAna\nCCLI Song # 123\n© 1\nHangul\n사랑\nRomaji\nb",
        "".join(f"{a} / {b}\n" for a, b in PAIRS),
        "하나 둘\nhana dul\none\n" * 4 + "Error 429: lyrics API",
    ),
    "lrc": (
        *("[ti:a]\n", "\n[0:59]"),
        "[ar:b]\n[offset:+5]\n[00:01.5]a - b\n[00:04:50][1:00:00.2]v1:<00:05.00>e\n[bg:x]",
        '{"t":0,"c":[{"tx":"a"}]}\n[0:1]监制 : 某人\n[0:2][tr:de]a\n[0:2][tt]<1,2>\n[9,100]a(1,2)',
        "".join(f"[0:{n}]{a}\n[0:{n}]{b}\n" for n, (a, b) in enumerate(PAIRS)),
        "".join(f"[0:{n}]{a}\n[0:{n}.99]{b}\n" for n, (a, b) in enumerate(PAIRS)),
        timed(*("1:/A ", "1:b-", "1:c ", "1:D ") * 3, pace=0.3),
    ),
    "subtitles": (
        *("", "\n\n0:9:0,0 --> 0:9:1,0\n"),
        "1\n00:00:01,000 --> 00:00:03,000\n{\\an8}<i>a</i>\n\n2\n0:0:3.000,0:0:5.000\n- b",
        "WEBVTT\n\nx\n00:01.000 --> 00:03.000\n<v A>a&nbsp;<00:02.000><c>b</c>\n\nNOTE c\n",
        "0:1 --> 0:2\n<u>a</u> b\n0:2 --> 0:3\na <u>b</u>\n0:3 --> 0:4\na b\nc\n0:4 --> 0:5\nc d",
        "".join(f"0:{n} --> 0:{n + 1}\n{a}\n{b}\n\n" for n, (a, b) in enumerate(PAIRS)),
    ),
    "substation": (
        *("[Script Info]\n", ""),
        "Dialogue: 0,0:00:01.00,0:00:03.00,D,,0,0,0,,{\\k5}a|<b{\\k5}#|c\\Nd{e}{\\p1}m 0{\\p0}",
        "Format: Start, End, Effect, Text\nComment: 0:1,0:2,karaoke,a\nDialogue: 0:1,0:2,fx,a",
    ),
    "ttml": (
        *("<tt", "</body></tt>"),
        ' frameRate="9"><body><p begin="1t" dur="2f"><span begin="1" end="0:3">a </span><br/></p>',
        ' xml:space="preserve"><body><p begin="1">a<i role="x-roman">b</i></p>'
        '<div xml:lang="de"><p begin="1">c</p></div>',
    ),
    "songs": (
        *("<song>", "</lyrics></song>"),
        '<lyrics><verse name="v" lang="en"><lines>a<br/>&eacute;</lines></verse>',
        "<presentation>C V1</presentation><lyrics>[V]\n.G\n1a_b|c\n;d\n[C]\n e",
    ),
    "services": (
        *("", ""),
        '{"lrc":{"lyric":"[0:1]a\\n[0:2]b"},"nolyric":false}',
        'f({"message":{"body":{"lyrics":{"lyrics_body":"a"}}}})',
        '<QrcInfos><a LyricContent="[1,100]a(1,2)\n"/>',
    ),
    "ultrastar": (
        *("#A:b\n", "\n: 9 1 1 a"),
        "#BPM:15,0\n#GAP:10\n#RELATIVE:yes\nP1\n: 0 1 5 a\n* 1 0 5 ~b \n- 2 3\nF 3 0 5 c\nE",
    ),
    "chordpro": ("{title: a}\n", "", "{sot}\ne|--0--2--|\n{eot}\n[G]a [Lam]b\n# c"),
    "timed_rows": ("0:00 a\n", "", "0:01 a\n[0:02 --> 0:03] b\n4.0\t5.0\tc"),
}
SEEDS = {
    **{
        reader(name, opening, closing): [seed.encode() for seed in seeds]
        for name, (opening, closing, *seeds) in READERS.items()
    },
    syllables: [text.encode() for text in PLAIN],
    encodings: [
        *("Süße café’s río".encode(page) for page in ("cp1252", "mac-roman", "utf-16", "utf-8")),
        *("дождь и я в пути".encode(page) for page in ("cp1251", "cp932", "euc-kr", "utf-16-be")),
        b"<?xml version='1.0' encoding='cp1250'?>\xf8",
    ],
    manifests: [
        b'Songs\nID;lyrics;audio;language\n="07";"a\n""b""";c\\d.mp3;es\n;;\n8.8E+11;\xe9;x;y;z',
        b'{"id": 1.0, "lyrics": ["a"], "artist": ["b"], "x": {"y": [NaN]}}\n# c\n{"id": "\\ud800"}',
        b'[{"id": "a", "transcripts": [{}], "audio": "b"},\n{"id": 2e3, "language": "ger"}]',
        "id\tlyrics\n1\ta".encode("utf-16"),
        b"ISRC,Track,ISWC,Language,File,File\nXX-A01-26-00001,a,T0345246801,en.,a.mp3\nTotal,,",
        b"<NewReleaseMessage><ResourceList><Video><VideoId><ISRC>a</ISRC></VideoId>"
        b"<TechnicalDetails><File><URI>a://b/%00</URI></File></TechnicalDetails></Video>"
        b"</ResourceList></NewReleaseMessage>",
    ],
    recordings: [
        id3(b"USLT", b"\0eng\0" + "[0:1]사랑해".encode("euc-kr")),
        id3(b"SYLT", b"\0eng\2\1\0" + b" La\0\0\0\1\0" * 9),
        b"RIFF\x64\0\0\0WAVEfmt \x10\0\0\0\1\0\2\0\x40\x1f\0\0\0\x7d\0\0\4\0\x10\0data\x40\0\0\0"
        + bytes(range(64)),
        b".snd\0\0\0\x18\0\0\0\x20\0\0\0\6\0\0\x1f\x40\0\0\0\2" + bytes(range(32)),
    ],
}


@pytest.mark.parametrize("target", SEEDS, ids=lambda target: target.__name__)
def test_the_seeds_are_read(target):
    for seed in SEEDS[target]:
        target(seed)
