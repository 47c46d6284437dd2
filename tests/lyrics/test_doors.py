"""Lyric files through the commands and the engine."""
# ruff: noqa: F811

import json

import pytest

from singable import Source
from tests.cli.conftest import singable  # noqa: F401
from tests.gateway.conftest import serve, spool  # noqa: F401
from tests.lyrics.test_other_programs import CREW, EN, NETEASE, QRC, ZH, lrc, word_a_row

FILES = {
    "credits-first.lrc": NETEASE + lrc(ZH),
    "answer.lrc": json.dumps({"code": 200, "lrc": {"lyric": lrc(ZH)}}),
    "answer.json": json.dumps({"id": 3, "trackName": "Ferry", "syncedLyrics": lrc(ZH)}),
    "wrapped.qrc": f'<QrcInfos><Lyric_1 LyricContent="{QRC}"/></QrcInfos>',
}


@pytest.mark.parametrize("name", FILES)
def test_a_services_file_is_lyrics_and_not_a_manifest(singable, tmp_path, name):
    (tmp_path / name).write_text(FILES[name], encoding="utf-8")
    for run in (
        singable("lines", tmp_path / name, "--json"),
        singable("lines", "-", "--json", stdin=FILES[name]),
    ):
        assert [line["text"] for line in run.rows[0]["lines"]] == ZH


def test_lines_shows_what_was_left_out(singable):
    source = lrc(["Oboe by ear: Ida Rowe", "Composer: Ben Oak", *EN])
    [row] = singable("lines", "-", "--json", stdin=source).rows
    assert row["left_out"] == [
        {"text": "Oboe by ear: Ida Rowe", "reason": "credit"},
        {"text": "Composer: Ben Oak", "reason": "credit"},
    ]
    table = singable("lines", "-", stdin=source).out
    assert "credit Composer: Ben Oak" in " ".join(table.split())


not_lyrics = pytest.mark.parametrize(
    ("text", "cause"),
    [
        (lrc(CREW), "no lyrics"),
        (
            "These lyrics are unavailable.\n\nThe publisher has not licensed them to us.",
            "no lyrics",
        ),
        ('{"code": 404, "message": "no such track"}', "JSON"),
        ("<Error><Code>NoSuchKey</Code></Error>", "XML"),
        ("HDRPB000000042QUAY MUSIC   01.10\nGRHNWR0000102.10\nNWR00000000THE FERRY", "CWR"),
    ],
    ids=["credits", "notice", "json", "xml", "cwr"],
)


@not_lyrics
def test_what_is_not_lyrics_is_never_stored(engine, tmp_path, text, cause):
    file, manifest = tmp_path / "file.lrc", tmp_path / "rows.jsonl"
    file.write_text(text, encoding="utf-8")
    manifest.write_text(json.dumps({"id": "row", "lyrics": text}))
    before = [song.id for song in engine.songs()]
    results = engine.add(file, manifest, Source("given", lyrics=text))
    assert [cause in str(result.error) for result in results] == [True] * 3
    assert [song.id for song in engine.songs()] == before


@pytest.mark.slow
@not_lyrics
def test_a_gateway_does_not_store_it_either(singable, serve, tmp_path, text, cause):
    manifest, server = tmp_path / "rows.jsonl", ("--server", serve().address)
    manifest.write_text(json.dumps({"id": "row", "lyrics": text}))
    run = singable("add", manifest, *server)
    assert (run.status, cause in run.out + run.err) == (1, True)
    assert singable("show", "row", *server).status == 1


@pytest.mark.slow
def test_what_was_left_out_is_shown_through_a_gateway(singable, serve):
    source = lrc([*CREW, *ZH])
    [row] = singable("lines", "-", "--json", "--server", serve().address, stdin=source).rows
    assert [one["text"] for one in row["left_out"]] == CREW


MARKED = """تَخْرُجُ السَّفِينَةُ عِنْدَ الْفَجْرِ
وَأُخْتِي تَحْمِلُ الْخَرَائِطَ
نَعُدُّ الطُّيُورَ فَوْقَ الْمَاءِ
وَجَدِّي نَائِمٌ فِي الْغُرْفَةِ
تَبْتَعِدُ الْبُيُوتُ الْبَيْضَاءُ
وَالرِّيحُ تَلْعَبُ بِالشِّرَاعِ"""
OTHER_MARKED = """اِشْتَرَى الطَّبِيبُ قُبَّعَةً جَدِيدَةً
ثُمَّ نَسِيَهَا فِي الْقِطَارِ
يَبِيعُ الْوَلَدُ التُّفَّاحَ وَالْعِنَبَ
وَالسُّوقُ مُزْدَحِمٌ كُلَّ خَمِيسٍ
كَتَبَتِ الْمُعَلِّمَةُ دَرْسًا طَوِيلًا
فَانْكَسَرَ الْقَلَمُ الْأَحْمَرُ"""
ONE_TEXT = {
    "arabic": (MARKED, "".join(sign for sign in MARKED if not "\u064b" <= sign <= "\u0652")),
    "chinese": (
        "七点的渡船离开码头\n妹妹带着旧地图\n我们数着飞过的海鸥\n爷爷在舱里睡觉\n远处的灯塔还亮着\n风吹乱了头发",
        "七點的渡船離開碼頭\n妹妹帶著舊地圖\n我們數著飛過的海鷗\n爺爺在艙裡睡覺\n遠處的燈塔還亮著\n風吹亂了頭髮",
    ),
    "serbian": (
        "Брод полази у седам сати\nСестра носи старе мапе\nБројимо галебове над водом\n"
        "Деда спава у кабини\nСветионик још увек гори\nВетар нам мрси косу",
        "Brod polazi u sedam sati\nSestra nosi stare mape\nBrojimo galebove nad vodom\n"
        "Deda spava u kabini\nSvetionik još uvek gori\nVetar nam mrsi kosu",
    ),
    "hindi": (
        "सात बजे नाव चलती है\nबहन के हाथ में नक्शा है\nहम पंछी गिनते जाते हैं\n"
        "दादा कमरे में सोते हैं\nदूर किनारे दीपक जलता\nठंडी हवा बाल उड़ाती",
        "Saat baje naav chalti hai\nBehen ke haath mein naksha hai\nHum panchhi ginte jaate hain\n"
        "Dada kamre mein sote hain\nDoor kinare deepak jalta\nThandi hawa baal udaati",
    ),
    "a word a row": ("\n".join(EN), word_a_row(lambda word, at: f"1:{word} ")),
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", ONE_TEXT)
def test_one_text_written_two_ways_is_the_same_text(engine, name, order):
    stored, query = ONE_TEXT[name][::order]
    engine.add(Source("ferry", lyrics=stored))
    best = engine.identify(Source("upload", lyrics=query)).matches[0]
    assert (best.id, best.verdict, best.relation) == ("ferry", "match", "same_text")


@pytest.mark.parametrize(
    ("stored", "query"),
    [(MARKED, OTHER_MARKED), (OTHER_MARKED, ONE_TEXT["hindi"][1])],
    ids=["vowel marks", "another script"],
)
def test_a_way_of_writing_makes_no_songs_alike(engine, stored, query):
    engine.add(Source("ferry", lyrics=stored))
    assert engine.identify(Source("upload", lyrics=query)).verdict == "no_match"
