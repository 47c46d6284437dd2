import json
import re
import unicodedata

import pytest

from singable.lyrics import decode_text, parse_lyrics
from singable.lyrics.parsing import parse_lines

SONG = ["Paper boats", "Morning rain"]


def texts(source):
    return [line.text for line in parse_lines(source)]


UNSUNG = {
    "labels": [
        *("[Verse 1: Both]", "Chorus:", "(x2)", "[후렴]", "CHORUS", "(Bridge)", "Verse II", "2."),
        *("**Pre-Chorus**", "[Guitar Solo]", "Repeat chorus x2", "【副歌】", "Припев:", "1절"),
        *("[Chorus: Ana, [Bo], All]", "[ANA]", "Estribillo:", "Hook:", "[Verse 2 - Ana]"),
        *("Ref.:", "R:", "V1", "Nakarat:", "Припев 2 раза", "※くり返し", "(Instrumental break)"),
        *('[Letra de "Barcos de papel"]', "[Verse 1 Ana and Bo together]", "(repeat to fade)"),
    ],
    "chords": ["C   G   Am   F", "| D7 | G/B | F#m7b5 | x2", "Bbmaj7", "e|--0--2h3--|"],
    "other chords": ["C(add9) G7(b9)", "C...G...Am", "Do Sol Lam Fa", "RE LA7", "Key of G"],
    "other credits": ["词曲：某人", "编曲 Arranger: 某人", "Słowa: Ana", "[Produced by Ana & Bo]"],
    "adverts": ["Advertisement", "Downloaded from example.com", "Visit example.org for more hits"],
    "credits": ["Lyrics by: A. Writer", "作词 : 某人", "작곡: 아무개", "© 2020 Label", "Capo 2"],
    "leftovers": [
        *("You might also like", "https://example.org/song", "12Embed", "(1409617829201)"),
        "******* This Lyrics is NOT for Commercial use *******",
    ],
    "decoration": ["♪ ♪", "-----", "1:05", "[Instrumental]"],
}


@pytest.mark.parametrize(
    "row", [pytest.param(row, id=f"{kind}: {row}") for kind in UNSUNG for row in UNSUNG[kind]]
)
def test_what_is_not_sung_is_not_a_line(row):
    assert texts(f"Paper boats\n{row}\nMorning rain") == SONG


@pytest.mark.parametrize(
    "row",
    [
        *("Break", "Solo", "Repeat, repeat", "(break down)", "Bridge over the gutter", "A", "Am"),
        *("A B C", "1, 2, 3, 4", "1999", "4:44 in the morning", "Written by Thy hand", "None"),
        *("Words: they never come easy", "Father divine:", "Chorus of the morning birds"),
        *("You might also like the rain", "I <3 you", "rock&notes", "می\u200cخواهم"),
        *("Do Re Mi", "La La La", "Sim Sim", "(A) little rain", "Error", "2 Boats", "NÃO É… só"),
        *("Met you on example.com last night", "What??? Really??", "Ježíš… „Süß“", "*sigh*"),
    ],
)
def test_sung_lines_that_look_unsung_stay(row):
    assert texts(f"Paper boats\n{row}\nMorning rain") == ["Paper boats", row, "Morning rain"]


DRESSED = {
    "label before words": "Chorus: Paper boats\n[Verse 2]Morning rain",
    "verse numbers": "1. Paper boats\n2) Morning rain",
    "repeat marks": "|: Paper boats :|\nMorning rain (x2)",
    "inline chords": "[G]Paper [D7/F#]boats\nMor[Am]ning rain",
    "lone chord in a chord sheet": "C  G\nPaper boats\nA\nMorning rain",
    "optional verse in brackets": "[Paper boats\nMorning rain]",
    "bylines at the edges": "Boats Lyrics\nPaper boats\nMorning rain\nWritten by A. Writer",
    "scraped page": "3 ContributorsBoats Lyrics[Intro]\nPaper boats\nMorning rain41Embed",
    "html": "<p><i>Paper</i>&nbsp;boats<br/>Morning&#32;rain</p>",
    "invisible characters": "\ufeffPa\xadper\u200b boats\0\u2028Morning\xa0 rain\ud800",
    "colour codes": "\x1b[32mPaper boats\x1b[0m\rMorning rain",
    "escaped line breaks": r"Paper boats\r\nMorning rain",
    "escaped html": "Paper boats&lt;br&gt;Morning rain",
    "scripts and pictures": 'Paper boats<script>ad()</script><br><img src="a.png">Morning rain',
    "forum markup": "[tab][ch]C[/ch] [ch]G[/ch]\n[b]Paper[/b] boats[/tab]\nMorning rain",
    "chords in round brackets": "(G)Paper (D7)boats\nMorning rain",
    "sheet in solfège": "Do Lam\nPaper boats\nFa Sol\nMorning rain",
    "quoted in an e-mail": "> Paper boats\n>> Morning rain",
    "markdown": "- Paper boats\n**Morning rain**",
    "hymnal numbers": "1 Paper boats\n\n\n2 Morning rain\n\n",
    "a data frame's list": """['Paper boats', "Morning rain"]""",
    "music notes": "♪ Paper boats ♪\n♫Morning rain",
}


@pytest.mark.parametrize("source", DRESSED.values(), ids=DRESSED)
def test_words_are_freed_from_what_surrounds_them(source):
    assert texts(source) == SONG


@pytest.mark.parametrize(
    "source",
    [
        *("", " \n", "[Instrumental]", "Lyrics not available", "Sorry, no lyrics found.", "N/A"),
        *("This song is an instrumental", "[00:00.00]纯音乐，请欣赏", "(연주곡)", "null"),
        *("This track has no lyrics.", "Instrumental (no vocals)", "#REF!", "\\N", "Sem letra"),
        *("등록된 가사가 없습니다.", "More hits at www.example.com!\nRipped by Ana"),
        "Lyrics for this song have yet to be released.\nPlease check back later.",
    ],
)
def test_a_placeholder_has_no_lines(source):
    assert parse_lyrics(source).lines == ()


@pytest.mark.parametrize(
    ("line", "written", "misread"),
    [
        ("It’s a café", "utf-8", "cp1252"),
        ("Voilà la forêt", "utf-8", "latin-1"),
        ("너의 곁에 있어줄게", "utf-8", "latin-1"),
        ("Бумажный кораблик", "utf-8", "cp1251"),
        ("Der Zug fährt früh", "utf-8", "mac-roman"),
        ("It’s a boat", "cp1252", "latin-1"),
    ],
)
def test_text_that_another_program_garbled_is_mended(line, written, misread):
    garbled = line.encode(written).decode(misread)
    assert texts(f"{garbled}\nMorning rain") == [line, "Morning rain"]


@pytest.mark.parametrize("source", ["紙(かみ)の舟（ふね）", "<ruby>紙<rt>かみ</rt></ruby>の舟"])
def test_readings_of_kanji_are_not_sung_twice(source):
    assert texts(source) == ["紙の舟"]


@pytest.mark.parametrize(("form", "encoding"), [("NFD", "utf-8"), ("NFC", "euc-kr")])
def test_korean_gives_the_same_lines_and_syllables_however_it_is_saved(form, encoding):
    song = "사랑해\n너의 곁에 있어줄게"
    lyrics = parse_lyrics(decode_text(unicodedata.normalize(form, song).encode(encoding), "a"))
    assert lyrics == parse_lyrics(song)
    assert [line.syllables for line in lyrics.lines] == [3, 8]


def test_real_songs_lose_next_to_nothing_but_labels_and_singers(data):
    def letters(text):
        return re.sub(r"\W", "", text)

    rows = (data / "covers" / "catalogue.jsonl").read_text(encoding="utf-8").split("\n")
    written, lost = 0, []
    for song in (json.loads(row)["lyrics"] for row in rows[:-1:12]):
        kept = letters("".join(texts(song)))
        lines = [line for line in song.split("\n") if not line.startswith("[")]
        lines = [re.sub("^(?:Sisters|Brothers|Everyone): ", "", line) for line in lines]
        written += len(lines)
        lost += [line for line in lines if letters(line) not in kept]
    assert len(lost) < written / 2000, lost
