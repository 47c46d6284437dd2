import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from singable.errors import InvalidInputError
from singable.lyrics.assemble import assemble
from singable.lyrics.model import Line, Lyrics, RawLine

ENGLISH = ["Paper boats are sailing in the morning rain", "I will wait for you beside the river"]
SPANISH = ["Los barcos de papel navegan con la lluvia", "Yo te espero junto al río, mi corazón"]
KOREAN = ["종이배가 아침 비에 떠가네", "강가에서 너를 기다려"]
JAPANESE = ["紙の舟が朝の雨に流れる", "川辺で君を待っている"]
ROMANISED = ["jongibaega achim bie tteogane", "ganggaeseo neoreul gidaryeo, naneun neol saranghae"]


def test_keeps_text_order_times_and_confidence():
    heard = [RawLine("Paper boats", 1.0, 2.5, 0.8), RawLine("Morning"), RawLine("Paper boats", 4.0)]
    assert assemble(iter(heard), "English", heard_by="whisper-small") == Lyrics(
        (
            Line("Paper boats", "en", 3, 1.0, 2.5, 0.8),
            Line("Morning", "en", 2),
            Line("Paper boats", "en", 3, 4.0),
        ),
        "en",
        "whisper-small",
    )


def test_no_lines_have_no_language():
    assert assemble([]) == Lyrics((), "und")


def test_an_unknown_language_is_refused():
    with pytest.raises(InvalidInputError, match="Elvish"):
        assemble(map(RawLine, ENGLISH), "Elvish")


@pytest.mark.parametrize(
    ("texts", "given_language", "expected"),
    [
        pytest.param(SPANISH, None, "es", id="detected when not given"),
        pytest.param(SPANISH, "und", "es", id="detected when undetermined"),
        pytest.param(SPANISH, "gl-ES", "gl", id="the given language wins"),
        pytest.param(ROMANISED, None, "ko-Latn", id="romanised Korean is recognised"),
        pytest.param(ROMANISED, "ko", "ko-Latn", id="also when given as Korean"),
        pytest.param(ROMANISED, "jv", "jv", id="but not against another given language"),
        pytest.param(["Мы идём по полю"], "cv", "cv", id="a rare language keeps its script"),
        pytest.param(["Ja te čekam pored reke"], "sr", "sr", id="Serbian may be in Latin letters"),
    ],
)
def test_song_language_reaches_every_line(texts, given_language, expected):
    lyrics = assemble(map(RawLine, texts), given_language)
    assert {lyrics.language, *(line.language for line in lyrics.lines)} == {expected}


@pytest.mark.parametrize(
    ("song", "text", "expected"),
    [
        pytest.param(KOREAN, "Stay with me", "en", id="an English line in K-pop switches"),
        pytest.param(KOREAN, "Baby, you know I love you 정말", "ko", id="a mixed line stays"),
        pytest.param(KOREAN, "La la la, oh", "ko", id="vocables stay Korean"),
        pytest.param(ENGLISH, "사랑해", "ko", id="a Hangul line switches"),
        pytest.param(ENGLISH, "La la la la la la", "en", id="vocables stay English"),
        pytest.param(ENGLISH, "La li la di lo le lei", "en", id="scat stays"),
        pytest.param(ENGLISH, "Mi amor", "en", id="a short foreign phrase stays"),
        pytest.param(ENGLISH, SPANISH[0], "es", id="a long Spanish line switches"),
        pytest.param(ENGLISH, "Whither goest thou, fayre mayden", "en", id="archaic English stays"),
        pytest.param(ENGLISH, "Gin ye gang doun yon burn sae braw", "en", id="Scots stays"),
        pytest.param(ENGLISH, "Wait for mе by the river", "en", id="a stray Cyrillic e stays"),
        pytest.param(ENGLISH, "1, 2, 3", "en", id="digits stay"),
        pytest.param(JAPANESE, "永遠", "ja", id="a line of kanji stays Japanese"),
        pytest.param(ROMANISED, "You know that I love you", "en", id="English amid romanised"),
    ],
)
def test_a_line_switches_only_on_strong_evidence(song, text, expected):
    *others, last = assemble(map(RawLine, [*song, text])).lines
    assert last.language == expected
    assert {line.language for line in others} == {assemble(map(RawLine, song)).language}


def test_alternating_verses_each_keep_their_language_and_rules():
    lyrics = assemble(map(RawLine, [*ENGLISH, *SPANISH, "Noche estrellada", "Morning light"]), "en")
    assert [line.language for line in lyrics.lines] == ["en", "en", "es", "es", "es", "en"]
    assert lyrics.lines[4].syllables == 5


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.text(), max_size=5))
def test_any_text_assembles_and_its_language_can_be_given_back(texts):
    lyrics = assemble(map(RawLine, texts))
    assert [line.text for line in lyrics.lines] == texts
    assert assemble(map(RawLine, texts), lyrics.language) == lyrics


def test_old_ballads_stay_english_throughout(data):
    with (data / "covers" / "dev" / "ballads.jsonl").open(encoding="utf-8") as file:
        songs = [assemble(map(RawLine, json.loads(row)["lyrics"].splitlines())) for row in file]
    languages = [line.language for song in songs for line in song.lines]
    assert languages.count("en") / len(languages) > 0.995
