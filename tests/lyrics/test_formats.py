import pytest

from singable.errors import LimitExceededError, UnreadableInputError
from singable.limits import Limits
from singable.lyrics import decode_text, parse_lyrics, read_text
from singable.lyrics.parsing import parse_lines


def timed(source):
    return [(line.text, line.start, line.end) for line in parse_lines(source)]


def texts(source, language=None):
    return [line.text for line in parse_lines(source, language)]


TIMED = {
    "lrc": "[ti:Boats]\n[00:01.00]Paper boats\n[00:03.00]Morning rain\n[00:05.00]",
    "lrc out of order, with an offset": (
        "[offset:+500]\n[00:03.50]Morning rain\n[00:05.50]\n[00:01.50]Paper boats"
    ),
    "enhanced lrc": (
        "[00:01.00]v1:<00:01.00>Pa<00:01.50>per <00:02.00>boats\n"
        "[00:03.00]Morning [00:04.00]rain\n[00:05.00]♪"
    ),
    "lrc on one row": "[ti:Boats][00:01.00]Paper boats [00:03.00]Morning rain[00:05.00]",
    "lrc typed in Chinese": "【00:01.00】Paper boats\n[00：03.00]Morning rain\n[00.05.00]",
    "lrc with a caption and NetEase's credits": (
        '{"t":0,"c":[{"tx":"Ana"}]}\n[ti:Boats]\n[ar:Ana]\n[-00:01.00]Boats - Ana\n'
        "[00:01.00]Paper boats\n[00:03.00]Morning rain\n[00:05.00]"
    ),
    "lrc in milliseconds": (
        "[1000,2000]Paper (1000,500)boats(1500,500)\n[3000,2000](3000,500,0)Morning rain\n"
        "[5000,100]"
    ),
    "sbv": "0:00:01.000,0:00:03.000\nPaper boats\n\n0:00:03.000,0:00:05.000\nMorning rain",
    "whisper": "[00:01.000 --> 00:03.000]  Paper boats\n[00:03.000 --> 00:05.000]  Morning rain",
    "audacity": "1.000000\t3.000000\tPaper boats\n3.000000\t5.000000\tMorning rain",
    "srt": (
        "1\r\n00:00:01,000 --> 00:00:03,000\r\n{\\an8}<i>Paper boats</i>\r\n\r\n"
        "2\r\n00:00:03,000 --> 00:00:05,000\r\n- Morning rain\r\n"
    ),
    "webvtt with notes and cue names": (
        "WEBVTT\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nfirst\n"
        "00:01.000 --> 00:03.000 align:start\n<v Ana>Paper&nbsp;boats\n\nNOTE check this\n\n"
        "second cue\n00:03.000 --> 00:05.000\nMorning <00:04.000>rain\n\nNOTE the end\n"
    ),
    "scrolling captions": (
        "WEBVTT\n\n00:01.000 --> 00:03.000\n \nPaper<00:02.000><c> boats</c>\n\n"
        "00:03.000 --> 00:03.010\nPaper boats\n \n\n"
        "00:03.000 --> 00:05.000\nPaper boats\nMorning<00:04.000><c> rain</c>\n"
    ),
    "substation": (
        "[Script Info]\nTitle: Boats\n[Events]\n"
        "Dialogue: 0,0:00:01.00,0:00:03.00,Default,,0,0,0,,{\\k50}Pa{\\k50}per boats\n"
        "Dialogue: 0,0:00:03.00,0:00:05.00,Default,,0,0,0,,Morning rain"
    ),
    "ttml": (
        '<tt xmlns="http://www.w3.org/ns/ttml" xmlns:m="urn:m"><body><div>'
        '<p begin="1s" dur="2000ms"><span>Pa</span><span>per</span>\n boats'
        '<span m:role="x-translation">Barcos</span></p>'
        '<p><span begin="0:03.0">Morning</span> <span begin="4" end="00:00:05">rain</span></p>'
        "</div></body></tt>"
    ),
    "ultrastar": (
        "#BPM:15,0\n#GAP:1000\n: 0 1 5 Pa\n* 1 0 5 per\n: 1 1 5  boats\n- 2\n"
        ": 2 1 5 Morning \nF 3 0 5 ra\n: 3 1 5 ~in\nE\n: 9 1 5 after the end"
    ),
    "ultrastar with relative beats": (
        "#BPM:15\n#RELATIVE:yes\n: 1 2 5 Paper boats\n- 3 3\n: 0 2 5 Morning rain\nE"
    ),
    "ultrastar duet in sung order": (
        "#BPM:15\nP1\n: 3 2 5 Morning rain\nP2\n: 1 2 5 Paper boats\n- 3\n: 3 2 5 Morning rain\nE"
    ),
}
UNTIMED = {
    "chordpro": (
        "{title: Boats}\n# a note\n{soc}\n[G]Paper [*Rit.]boats\n{eoc}\n"
        "{start_of_tab}\nriff here\n{end_of_tab}\n{comment: softly}\nMor[Em]ning rain"
    ),
    "openlyrics": (
        "<song><properties><verseOrder>c v1</verseOrder></properties><lyrics>"
        '<verse name="v1"><lines><comment>softly</comment>Mor<chord name="G"/>ning rain</lines>'
        '</verse><verse name="c"><lines><line>Paper boats</line></lines></verse></lyrics></song>'
    ),
    "ultrastar whose spaces were trimmed": (
        "#TITLE:Boats\n: 0 1 5 Paper\n: 1 1 5 boats\n- 2\n: 2 1 5 Morning\n: 3 1 5 rain"
    ),
    "times typed by hand": "0:01 Paper boats\n(0:03) Morning rain",
    "xml copied from a page": (
        '<!DOCTYPE tt SYSTEM "tt.dtd"><tt><body><p\xa0begin="1s">Paper&nbsp;boats</p>'
        "<p>Morning rain</p></body></tt>"
    ),
    "untimed row in lrc": "[00:01.00]Paper boats\nMorning rain",
    "backing vocals in lrc": "[00:01.00]Paper boats\n[bg:<00:02.00>Morning rain]",
    "two rows in a cue": "1\n00:00:01,000 --> 00:00:03,000\nPaper boats\nMorning rain",
    "words before the first cue": "Paper boats\n00:00:01,000 --> 00:00:03,000\nMorning rain",
}


@pytest.mark.parametrize("source", TIMED.values(), ids=TIMED)
def test_every_timed_format_gives_the_same_lines_and_times(source):
    assert timed(source) == [("Paper boats", 1, 3), ("Morning rain", 3, 5)]


@pytest.mark.parametrize("source", UNTIMED.values(), ids=UNTIMED)
def test_every_other_form_gives_the_same_lines(source):
    assert texts(source) == ["Paper boats", "Morning rain"]


def test_lrc_with_a_byte_order_mark_and_crlf():
    data = b"\xef\xbb\xbf[00:01.00]Paper boats\r\n[00:03.00]Morning rain\r\n"
    lines = parse_lyrics(decode_text(data, "song.lrc")).lines
    assert [(line.text, line.start) for line in lines] == [("Paper boats", 1), ("Morning rain", 3)]


def test_lrc_stamps_in_every_spelling():
    source = (
        "[ar:X]\n[00:01.5]a\n[00:02.50]b\n[00:03.500]c\n[00:04:50]d\n"
        "[00:05.00][00:09.00]<00:05.00>e\n[1:00:00.25]f"
    )
    starts = [(text, start) for text, start, _ in timed(source)]
    assert starts == list(zip("abcdeef", [1.5, 2.5, 3.5, 4.5, 5, 9, 3600.25], strict=True))


@pytest.mark.parametrize(
    ("language", "line"), [(None, "Barcos"), ("en", "Boats"), ("de", "Barcos")]
)
def test_language_picks_among_openlyrics_translations(language, line):
    source = (
        '<song><lyrics><verse name="v1" lang="es"><lines>Barcos</lines></verse>'
        '<verse name="v1" lang="en-GB"><lines>Boats</lines></verse></lyrics></song>'
    )
    assert texts(source, language) == [line]


@pytest.mark.parametrize(("language", "kept"), [(None, 0), ("zh", 1)])
def test_an_lrc_translation_is_left_out_unless_it_is_asked_for(language, kept):
    rows = [("The boats you love", "纸船"), ("And the rain that falls", "晨雨")]
    source = "".join(f"[00:0{n}.00]{row}\n" for n, pair in enumerate(rows) for row in pair)
    assert texts(source, language) == [pair[kept] for pair in rows]


def test_two_singers_under_one_stamp_are_both_kept():
    rows = ["The boats you love", "And the rain that falls", "You know that I will", "But not now"]
    assert texts("".join(f"[00:0{n // 2}.00]{row}\n" for n, row in enumerate(rows))) == rows


@pytest.mark.parametrize(
    "source",
    [
        '<!DOCTYPE tt [<!ENTITY a SYSTEM "secret.txt">]><tt><body><p>&a;</p></body></tt>',
        '<!DOCTYPE tt SYSTEM "secret.dtd"><tt><body><p>&a;</p></body></tt>',
        '<?xml version="1.0"?><!--<!DOCTYPE a>--><!DOCTYPE tt [<!ENTITY a "b">]><tt>&a;</tt>',
    ],
)
def test_no_entity_is_expanded(tmp_path, monkeypatch, source):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "secret.txt").write_text("Paper boats")
    (tmp_path / "secret.dtd").write_text('<!ENTITY a "Paper boats">')
    with pytest.raises(UnreadableInputError, match="entit"):
        parse_lines(source)


REFUSED = {
    "entities": '<!DOCTYPE tt [<!ENTITY a "boats">]><tt><body><p>&a;</p></body></tt>',
    "damaged": "<tt><body><p>Paper boats",
    "neither TTML nor OpenLyrics": "<?xml version='1.0'?><album/>",
    "nested too deeply": f"<tt><body><p>{'<span>' * 5000}{'</span>' * 5000}</p></body></tt>",
    "RTF": r"{\rtf1\ansi Paper boats}",
    "web page": "<!DOCTYPE html><html><body>Paper boats</body></html>",
    "JSON": '{"lyrics": "Paper boats"}',
    "playlist": "#EXTM3U\nsong.mp3",
    "a playlist": "one.mp3\nMusic/two.flac\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_other_documents_are_refused_with_their_cause(cause):
    with pytest.raises(UnreadableInputError, match=cause):
        parse_lyrics(REFUSED[cause])


@pytest.mark.parametrize(
    ("source", "setting"),
    [
        pytest.param("é" * 501, "SINGABLE_MAX_LYRICS_BYTES", id="bytes, not characters"),
        pytest.param("la la\n" * 4, "SINGABLE_MAX_LYRICS_LINES", id="rows"),
        pytest.param("[00:01]" * 4 + "la", "SINGABLE_MAX_LYRICS_LINES", id="repeated stamps"),
        pytest.param("la " * 200, "SINGABLE_MAX_LYRICS_LINES", id="one paragraph"),
    ],
)
def test_a_limit_names_its_setting(source, setting):
    with pytest.raises(LimitExceededError, match=setting):
        parse_lyrics(source, limits=Limits(max_lyrics_bytes=1000, max_lyrics_lines=3))


def test_labels_do_not_count_towards_the_line_limit():
    assert len(parse_lines("[Chorus]\nla la\n\n" * 3, limits=Limits(max_lyrics_lines=3))) == 3


# File: how many lines it has, when the first starts, and a word that shows the right decoding.
SAMPLES = {
    "Amazing Grace.xml": (8, None, "Amazing"),
    "Hava Nagila.xml": (16, None, "נגילה"),
    "Mám zde přítele - cp1250.xml": (30, None, "přítele"),
    "bom-utf16-test.lrc": (2, 18.8, "rules"),
    "bom-utf16-test.ttml": (2, 18.8, "UTF16"),
    "frenchsong_captions_fr.vtt": (55, 1.772, "française"),
    "lrc_gbk.lrc": (5, 0, "中文"),
    "mollymalone.cho": (12, None, "fever"),
    "pasted-verse-chorus.txt": (28, None, "sunset"),
    "test-metadata.ttml": (2, 1, "こんにちは"),
    "ultrastar-OChristmasTree.txt": (20, 4.007, " tree"),
    "ultrastar-duet.txt": (2, None, "Second"),
    "ultrastar-windows1252.txt": (1, 0.3, "Süße"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_files_saved_by_other_programs(data, name):
    count, start, word = SAMPLES[name]
    lines = parse_lines(read_text(data / "formats" / name))
    assert (len(lines), lines[0].start) == (count, start)
    assert any(word in line.text for line in lines)


@pytest.mark.parametrize("suffix", ["elrc", "srt", "ttml"])
def test_one_song_saved_four_ways(data, suffix):
    def read(suffix):
        source = read_text(data / "formats" / f"auld-lang-syne.{suffix}")
        return [(line.text, line.start) for line in parse_lines(source)]

    assert read(suffix) == read("lrc")
    assert len(read(suffix)) == 24
