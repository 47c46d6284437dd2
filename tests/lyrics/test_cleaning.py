import json
import re
import unicodedata

import pytest

from singable.lyrics import parse_lyrics
from singable.lyrics.parsing import parse_lines

SONG = ["Paper boats", "Morning rain"]


def texts(source):
    return [line.text for line in parse_lines(source)]


UNSUNG = {
    "labels": [
        *("[Verse 1: Both]", "Chorus:", "(x2)", "[후렴]", "CHORUS", "(Bridge)", "Verse II", "2."),
        *("**Pre-Chorus**", "[Guitar Solo]", "Repeat chorus x2", "【副歌】", "Припев:", "1절"),
        *("[Chorus: Ana, [Bo], All]", "[ANA]", "Estribillo:", "Hook:", "[Verse 2 - Ana]"),
    ],
    "chords": ["C   G   Am   F", "| D7 | G/B | F#m7b5 | x2", "Bbmaj7", "e|--0--2h3--|"],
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
        "Lyrics for this song have yet to be released.\nPlease check back later.",
    ],
)
def test_a_placeholder_has_no_lines(source):
    assert parse_lyrics(source).lines == ()


def test_decomposed_korean_gives_the_same_lines_and_syllables():
    song = "사랑해\n너의 곁에 있어줄게"
    lyrics = parse_lyrics(unicodedata.normalize("NFD", song))
    assert lyrics == parse_lyrics(song)
    assert [line.syllables for line in lyrics.lines] == [3, 8]


def test_real_songs_lose_next_to_nothing_but_bracketed_labels(data):
    def letters(text):
        return re.sub(r"\W", "", text)

    rows = (data / "covers" / "catalogue.jsonl").read_text(encoding="utf-8").split("\n")
    written, lost = 0, []
    for song in (json.loads(row)["lyrics"] for row in rows[:-1:12]):
        kept = letters("".join(texts(song)))
        lines = [line for line in song.split("\n") if not line.startswith("[")]
        written += len(lines)
        lost += [line for line in lines if letters(line) not in kept]
    assert len(lost) < written / 2000, lost
