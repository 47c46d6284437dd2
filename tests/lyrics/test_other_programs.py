"""One song, as the programs that people use really save it."""

import json
from itertools import pairwise

import pytest

from singable.errors import UnreadableInputError
from singable.lyrics import parse_lyrics
from singable.lyrics.parsing import parse_lines

EN = [
    "The ferry leaves at half past seven",
    "My sister carries all the maps",
    "We count the gulls and reach eleven",
    "While grandad in the cabin naps",
]
DE = [
    "Die Fähre geht um halb acht",
    "Meine Schwester trägt die ganzen Karten",
    "Wir zählen die Möwen und kommen auf elf",
    "Während der Opa in der Kabine schläft",
]
JA = ["七時の船に乗ろう", "妹は地図を持っている", "かもめを数えてみた", "祖父はまだ眠っている"]
ROMAJI = [
    "shichiji no fune ni norou",
    "imouto wa chizu wo motte iru",
    "kamome wo kazoete mita",
    "sofu wa mada nemutte iru",
]
ZH = ["坐上七点的渡船", "妹妹拿着地图", "我们数着海鸥", "外公还在睡觉"]
KO = ["일곱 시에 배가 떠나", "동생은 지도를 들고", "갈매기를 세어 보자", "할아버지는 잠이 들어"]
KO_LATIN = [
    "ilgop sie baega tteona",
    "dongsaengeun jidoreul deulgo",
    "galmaegireul seeo boja",
    "harabeojineun jami deureo",
]


def texts(source, language=None):
    return [line.text for line in parse_lines(source, language)]


def left_out(source):
    return [(one.text, one.reason) for one in parse_lyrics(source).left_out]


def stamp(time):
    return f"[{int(time // 60):02}:{time % 60:06.3f}]"


def lrc(*versions, later=0, first=10):
    return "".join(
        f"{stamp(first + 4 * n + later * bool(place))}{row}\n"
        for n, rows in enumerate(zip(*versions, strict=True))
        for place, row in enumerate(rows)
    )


def srt(cues, pace=4):
    def clock(n):
        return f"00:00:{n * pace:06.3f}".replace(".", ",")

    return "".join(
        f"{n + 1}\n{clock(n)} --> {clock(n + 1)}\n{cue}\n\n" for n, cue in enumerate(cues)
    )


def stacked(*versions):
    return ["\n".join(rows) for rows in zip(*versions, strict=True)]


def events(rows, kind="Dialogue", style="Main", effect=""):
    return "".join(
        f"{kind}: 0,0:00:{4 * n:02}.00,0:00:{4 * n + 4:02}.00,{style},,0,0,0,{effect},{row}\n"
        for n, row in enumerate(rows)
    )


def ass(*blocks):
    return "[Script Info]\nTitle: Ferry\n\n[Events]\n" + "".join(blocks)


def karaoke(rows):
    return ["".join(rf"{{\k20}}{word} " for word in row.split()) for row in rows]


def ttml(body, attributes=""):
    return f'<tt xmlns="http://www.w3.org/ns/ttml" {attributes}><body>{body}</body></tt>'


def div(rows, language, first=0):
    lines = (f'<p begin="{first + 4 * n}s" dur="4s">{row}</p>' for n, row in enumerate(rows))
    return f'<div xml:lang="{language}">{"".join(lines)}</div>'


def highlighted(rows, mark):
    for words in map(str.split, rows):
        for at, word in enumerate(words):
            yield " ".join([*words[:at], mark.format(word), *words[at + 1 :]])


def word_a_row(piece):
    return "".join(
        f"{stamp(5 * n + 0.3 * at)}{piece(word, at)}\n"
        for n, row in enumerate(EN)
        for at, word in enumerate(row.split())
    )


def each(form, rows, *others):
    return [form.format(*parts) for parts in zip(rows, *others, strict=True)]


CREW = [
    "作词 : 林某",
    "艺人统筹 : 陈某/何某",
    "视觉 : 某某某",
    "二胡：吴某",
    "总顾问 : 远山文化传媒",
]
NETEASE = '{"t":0,"c":[{"tx":"编曲: "},{"tx":"林某"}]}\n'
QRC = "".join(
    f"[{n}000,900]{''.join(f'{sign}({n}000,90)' for sign in row)}\n" for n, row in enumerate(ZH, 1)
)
SINGERS = ["Ida", "Ben", "Ida", "Both"]
VERSES = f"Verse 1\n{EN[0]}\n{EN[1]}\n\nChorus\n{EN[2]}\n{EN[3]}\n\n"
LICENCE = (
    "© 2021 Quay Music\nFor use solely with the SongSelect® Terms of Use.\nCCLI License #77123"
)
ABOUT = "“Ferry” opens the record. The singer wrote it on a crossing, with her family on board"

SAVED = {
    # Credits and names
    "a studio's credits first": (ZH, lrc([*CREW, *ZH])),
    "a studio's credits last": (ZH, lrc(ZH) + lrc(CREW, first=30)),
    "a caption above credits": (ZH, lrc(["渡船 - 林某", *CREW, *ZH])),
    "credits in English": (EN, lrc(["Mixing Engineer: Ida Rowe", "Cello: Ben Oak", *EN])),
    "credits of no known job": (EN, lrc([*EN, "Oboe: Ida Rowe", "Tea: Ben Oak", "Harp: Al Fry"])),
    "a duet between credits": (
        ZH,
        lrc([*CREW, *each("{}：{}", ["林某", "陈某"] * 2, ZH), "出品：远山"]),
    ),
    "singers in brackets": (EN, lrc(each("[{}] {}", SINGERS, EN))),
    "singers in brackets, untimed": (EN, "\n".join(each("[{} & Al]{}", SINGERS, EN))),
    "singers before a colon": (EN, srt(each("{}: {}", map(str.upper, SINGERS), EN))),
    "singers on rows of their own": (EN, "\n".join(each("{}:\n{}", SINGERS, EN))),
    "songselect": (EN, f"The Ferry\n\n{VERSES}CCLI Song # 7712345\nIda Rowe | Ben Oak\n{LICENCE}"),
    "songselect with the writer first": (
        EN,
        f"The Ferry\n\n{VERSES}Ida Rowe\nCCLI-Liednummer 7712345\n{LICENCE}",
    ),
    "genius with a long description": (
        EN,
        f"7 ContributorsTranslationsItalianoFerry Lyrics{ABOUT}… Read More\xa0[Intro]\n{VERSES}",
    ),
    "genius on several rows": (
        EN,
        f"7 Contributors\nTranslations\nEesti\nFerry Lyrics\n{ABOUT}.\n\nIt…\nRead More\n{VERSES}",
    ),
    "genius with a short description": (EN, f"1 ContributorFerry Lyrics{ABOUT}.[Intro]\n{VERSES}"),
    "a notice below the words": (
        EN,
        f"{VERSES}We are not licensed to display the rest of the lyrics in your region.",
    ),
    "credits without colons": (ZH, lrc(["作词 林某", "【作曲】陈某", "Mix, Master : oakmix", *ZH])),
    "credits in Japanese": (
        JA,
        lrc(["作詞：山田一", "歌：ひまわり楽団", "録音エンジニア：ケンタロウ", *JA]),
    ),
    "credits in Korean": (KO, lrc(["작사 : 김가나", "코러스 : 박마바", "드럼 : 최사아", *KO])),
    "thanks": (EN, lrc(["Producer : Ida Rowe", "Special Thanks : all at the quay", *EN])),
    "two unknown jobs": (ZH, lrc(["特邀嘉宾 : 林某", "文案 : 陈某", "【远山音乐人计划】", *ZH])),
    "a duet whose names come once": (
        ZH,
        lrc([CREW[0], f"林某：{ZH[0]}", ZH[1], f"合：{ZH[2]}", ZH[3]]),
    ),
    "bylines": (EN, "\n".join([*EN, "Mixed by Ida Rowe", "Recorded at Quay Studio"])),
    "no-break spaces": (EN, f"2 ContributorsFerry Lyrics{ABOUT}… Read\xa0More\n{VERSES}"),
    # Services
    "an answer in a fence": (EN, f"```json\n{json.dumps({'syncedLyrics': lrc(EN)})}\n```"),
    "netease's credits": (ZH, NETEASE + lrc(ZH)),
    "netease's answer": (
        JA,
        json.dumps({"tlyric": {"lyric": lrc(ZH)}, "lrc": {"lyric": NETEASE + lrc(JA)}}, indent=1),
    ),
    "lrclib's answer": (EN, json.dumps({"id": 3, "plainLyrics": VERSES, "syncedLyrics": None})),
    "musixmatch's answer": (
        EN,
        json.dumps({"message": {"body": {"lyrics": {"lyrics_body": VERSES}}}}),
    ),
    "qrc": (
        ZH,
        f'<?xml version="1.0"?>\n<QrcInfos><L LyricContent="[ar:A & "B"]\n{QRC}"/></QrcInfos>',
    ),
    "opensong": (
        EN,
        "<song><title>Ferry</title><presentation>V1 C V2</presentation><lyrics>[V]\n.D   A\n"
        f"1{EN[0].replace('ferry', 'fer__ry')}\n2{EN[3]}\n;slower\n[C]\n {EN[1]}|{EN[2]}\n---\n ||"
        "</lyrics></song>",
    ),
    # Translations and romanisations
    "a translation just before the next line": (JA, lrc(JA, ZH, later=3.99)),
    "a translation at the next line's time": (JA, lrc(JA, ZH, later=4)),
    "a translation just after its line": (JA, lrc(JA, EN, later=0.01)),
    "a late translation in the same script": (EN, lrc(EN, DE, later=3.95)),
    "two late rows": (JA, lrc(JA, ROMAJI, EN, later=3.99)),
    "a translation as a second block": (EN, lrc(EN) + lrc(ZH)),
    "a translation after credits": (JA, lrc(CREW[:2], first=0) + lrc(JA, ZH, later=3.99)),
    "three rows a stamp": (JA, lrc(JA, ROMAJI, EN)),
    "the romanisation first": (KO, lrc(KO_LATIN, KO, EN)),
    "a translation on the same row": (JA, lrc(each("{} / {}", JA, ZH))),
    "a translation in brackets": (EN, lrc(each("{}（{}）", EN, ZH))),
    "a translation after a thin space": (JA, lrc(each("{}\u2009{}", JA, ZH))),
    "lyricsx": (EN, lrc(EN, each("[tr:zh-Hans]{}", ZH), ["[tt]<0,0><900,4><1800>"] * 4)),
    "bilingual cues": (JA, srt(stacked(JA, ZH))),
    "bilingual cues in one script": (EN, srt(stacked(EN, DE))),
    "bilingual cues of four rows": (
        [row for pair in pairwise(KO) for row in pair],
        srt(stacked(KO[:3], KO[1:], EN[:3], EN[1:])),
    ),
    "a translated song with a hook": (
        [*KO, "Sail away", "Sail away"],
        srt([*stacked(KO, EN), "Sail away", "Sail away"]),
    ),
    "a style for each language": (JA, ass(events(EN, style="TL"), events(ROMAJI), events(JA))),
    "untimed rows in threes": (KO, "\n\n".join(stacked(KO, KO_LATIN, EN))),
    "untimed rows in twos": (JA, "\n".join(stacked(JA, ROMAJI))),
    "versions under headings": (
        KO,
        "\n".join(["Romanized", *KO_LATIN, "[Hangul]", *KO, "English Translation:", *EN]),
    ),
    "a second div": (EN, ttml(div(EN, "en") + div(DE, "de"))),
    # Captions
    "two rows rolling": (EN, srt([EN[0], *map("\n".join, pairwise(EN))])),
    "three rows rolling": (EN, srt(["\n".join(EN[max(0, n - 2) : n + 1]) for n in range(4)])),
    "a line sung twice, rolling": (
        [*EN, EN[3]],
        srt([EN[0], *map("\n".join, pairwise([*EN, EN[3]]))]),
    ),
    "underlined words": (EN, srt(highlighted(EN, "<u>{}</u>"), 0.5)),
    "a line sung twice, in colour": (
        [EN[0], *EN],
        srt(highlighted([EN[0], *EN], '<font color="#00ff00">{}</font>'), 0.5),
    ),
    "a line that starts as the last": (
        ["Row the boat", "Row the boat ashore"],
        srt(highlighted(["Row the boat", "Row the boat ashore"], "<u>{}</u>"), 0.5),
    ),
    "lines that grow": (
        EN,
        srt([row.rsplit(" ", n)[0] for row in EN for n in range(row.count(" "), -1, -1)], 0.5),
    ),
    "a word a cue": (EN, srt(" ".join(EN).split(), 0.4)),
    "a word a row": (EN, word_a_row(lambda word, at: f"2:{word} ")),
    "a word a row, with marked lines": (
        EN,
        word_a_row(lambda word, at: f"1:{'/' * (not at)}{word} "),
    ),
    "styles in braces": (EN, srt(each("{{b}}{{y:i}}{}{{/b}}", EN))),
    # SubStation
    "a karaoke template": (
        EN,
        ass(
            events([r"{\pos($x,$y)}", "n = 1"], "Comment", effect="template syl"),
            events(karaoke(EN), "Comment", effect="karaoke"),
            events(EN[0].split(), effect="fx"),
        ),
    ),
    "furigana": (
        ["妹は地図を"],
        ass(events([r"{\k9}妹|<い{\k9}#|もう{\k9}#|と{\k9}は{\k9}地|!ち{\k9}図｜ず{\k9}を"])),
    ),
    "notes, drawings and layers": (
        EN,
        ass(
            events(each("{{check this}}{}", EN)),
            events(each(r"{{\blur3}}{}", EN)),
            events([r"{\p1}m 0 0 l 9 0 9 9{\p0}"]),
            events(["an earlier try"], "Comment"),
        ),
    ),
    "other columns": (
        EN[:1],
        ass(
            "Format: Layer, Start, End, Style, Text\n", f"Dialogue: 0,0:00:01.0,0:00:02.0,A,{EN[0]}"
        ),
    ),
    # TTML
    "indented syllables": (
        ["The ferry leaves"],
        ttml(
            "<p>\n"
            + "".join(f'  <span begin="1">{s}</span>\n' for s in ("The ", "fer", "ry ", "leaves"))
            + "</p>"
        ),
    ),
    "indented words": (
        EN[:1],
        ttml("<p>" + "".join(f'\n <span begin="1">{s}</span>' for s in EN[0].split()) + "</p>"),
    ),
    "indented characters": (
        ZH[:1],
        ttml("<p>" + "".join(f'\n <span begin="1">{s}</span>' for s in ZH[0]) + "</p>"),
    ),
    "rolling paragraphs": (EN, ttml(div([EN[0], *map("<br/>".join, pairwise(EN))], "en"))),
    "preserved space": (
        ["row on", "to the quay"],
        ttml("<p>row on\nto the quay</p>", 'xml:space="preserve"'),
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_only_the_sung_lines_are_read(name):
    lines, source = SAVED[name]
    assert texts(source) == lines


TURNS = [row for pair in zip(KO, EN, strict=True) for row in pair]
ALL_SUNG = {
    "two languages in turn": (TURNS, "\n".join(TURNS)),
    "two languages in turn, timed": (TURNS, lrc(TURNS)),
    "two languages in turn, in cues": (TURNS, srt(TURNS)),
    "a hook in some cues": (
        [*KO, KO[0], EN[0], KO[1], EN[0]],
        srt(stacked([KO[0], KO[2], KO[0], KO[1]], [KO[1], KO[3], EN[0], EN[0]])),
    ),
    "a verse in each language": (KO + EN, ttml(div(KO, "ko") + div(EN, "en", first=16))),
    "two rows a cue": (EN * 2, srt(stacked(EN[::2] * 2, EN[1::2] * 2))),
    "one line four times": (EN[:1] * 4, srt(EN[:1] * 4)),
    "a chant": (["Row on"] * 8, srt(["Row on\nRow on"] * 4)),
    "lines of one word": (ROMAJI[0].split() * 2, lrc(ROMAJI[0].split() * 2)),
    "backing vocals": (rows := each("{} ({})", KO, EN), "\n".join(rows)),
    "colons": (
        rows := ["She said: come aboard", "Rule one: Hold tight", "他说：我们出发吧", *EN],
        lrc(["作词 : 林某", *rows]),
    ),
    "a line like a heading": (rows := [*EN[:2], "Translation", *EN[2:]], "\n".join(rows)),
    "a colon above a label": (
        ["My ship: True North", *EN],
        "\n".join(["My ship: True North", "[Verse: Ida]", *EN]),
    ),
    "a job's word in a sentence": (
        rows := ["船长说：起风啦！", "到处宣传：开船！", *ZH],
        "\n".join(rows),
    ),
    "an editor's word": (["And so we sail", *EN], "\n".join(["[And] so we sail", *EN])),
    "a song about lyrics": (
        rows := ["I wrote these lyrics on a train", "No licence for the way I feel", *EN],
        "\n".join(rows),
    ),
}


@pytest.mark.parametrize("name", ALL_SUNG)
def test_no_sung_line_is_lost(name):
    lines, source = ALL_SUNG[name]
    assert texts(source) == lines


@pytest.mark.parametrize(
    "source",
    [
        lrc(JA, ROMAJI, EN),
        lrc(JA, EN, later=3.99),
        lrc(JA, each("[tr:en]{}", EN)),
        srt(stacked(JA, EN)),
        ttml(div(JA, "ja") + div(EN, "en-GB")),
    ],
    ids=["three rows", "late", "lyricsx", "cues", "ttml"],
)
def test_the_language_asks_for_a_translation(source):
    assert (texts(source, "en"), texts(source, "ja"), texts(source, "fr")) == (EN, JA, JA)


@pytest.mark.parametrize(
    "name", ["underlined words", "lines that grow", "two rows rolling", "a word a cue"]
)
def test_a_line_lasts_while_it_is_shown(name):
    lines = parse_lines(SAVED[name][1])
    assert lines[0].start == 0
    assert all(before.start < before.end == after.start for before, after in pairwise(lines))


def test_an_untimed_row_among_timed_words_stands_alone():
    source = word_a_row(lambda word, at: f"{word} ").replace("seven \n", "seven \nHey \n")
    assert [(line.text, line.end) for line in parse_lines(source)][1] == ("Hey", None)


def test_a_singers_name_leaves_no_stray_space_or_bracket():
    assert texts("Ida: 20 gulls\nBoth:]") == ["20 gulls"]


def test_a_line_does_not_end_where_its_translation_is_stamped():
    first = parse_lines(lrc(JA, EN, later=0.01))[0]
    assert (first.start, first.end) == (10, 14)


@pytest.mark.parametrize(
    ("rates", "start"),
    [
        ('frameRate="25"', 4),
        ('frameRate="25" subFrameRate="2"', 2),
        ('tickRate="10"', 10),
        ("", 100),
    ],
)
def test_the_length_of_a_tick(rates, start):
    assert parse_lines(ttml('<p begin="100t">Row on</p>', rates))[0].start == start


NO_WORDS = [
    lrc([*CREW, "纯音乐，请欣赏"]),
    lrc(["渡船 - 林某", *CREW]),
    NETEASE * 2,
    "The Ferry\nComposer: Ida Rowe\nCello: Ben Oak",
    "Our agreement with the publishers does not let us display these lyrics.\n\n"
    "They may be available at https://words.example.net/ferry\n\n(Your player is working.)",
    "Due to copyright restrictions, this content is not available in your country.",
    "Die Liedtexte sind aus Lizenzgründen nicht verfügbar.",
    "因版权原因，暂时无法提供歌词",
    "권리사의 요청으로 가사를 제공하지 않습니다",
    "429 Too Many Requests\nPlease try again later.",
    "Error: invalid API key",
    "Something went wrong.\nPlease try again later.",
    "The rights holder has asked us to remove these lyrics from our website.\nWe are sorry.\nBye.",
    "<h1>502 Bad Gateway</h1><p>proxy/1.2</p>",
    '{"id": 5, "instrumental": true, "plainLyrics": null}',
]


@pytest.mark.parametrize("source", NO_WORDS, ids=lambda source: source[:24])
def test_credits_and_notices_are_no_lyrics(source):
    assert texts(source) == []


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ('{"code": 404, "message": "no such track"}', "JSON"),
        ('callback({"retcode": -1901})', "JSON"),
        ("{'error': 'no such track'}", "JSON"),
        (json.dumps([{"plainLyrics": EN[0]}, {"plainLyrics": EN[1]}]), "JSON"),
        ("<Error><Code>NoSuchKey</Code></Error>", r"XML \(<Error>\)"),
        ('<?xml version="1.0"?><song><title>Ferry</title></song>', "XML"),
        ("HDRPB000000042QUAY MUSIC   01.10\nGRHNWR0000102.10\nNWR00000000THE FERRY", "CWR"),
        ('REM GENRE Folk\nFILE "ferry.wav" WAVE\n  TRACK 01 AUDIO', "cue sheet"),
        ("7A1F" * 50, "encrypted"),
    ],
)
def test_another_kind_of_document_is_refused_by_name(source, name):
    with pytest.raises(UnreadableInputError, match=name):
        parse_lines(source)


def test_what_is_left_out_comes_with_its_reason():
    source = "[ti:Ferry]\n" + lrc(["作词 : 林某", "[Chorus]"], first=0)
    source += lrc(each("[Ida] {} (x2)", JA), ROMAJI, EN)
    assert set(left_out(source)) == {
        *(("[ti:Ferry]", "header"), ("作词 : 林某", "credit"), ("[Chorus]", "label")),
        *(("[Ida]", "singer"), ("(x2)", "label")),
        *((row, "romanisation") for row in ROMAJI),
        *((row, "translation") for row in EN),
    }


def test_what_is_left_out_does_not_make_lyrics_differ():
    assert parse_lyrics(VERSES) == parse_lyrics("\n".join(EN))
    assert left_out("\n".join(EN)) == []
