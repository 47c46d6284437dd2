import pytest

from singable.lyrics.model import RawLine
from singable.transcription.hallucinations import limit_repeats, remove_hallucinations
from singable.transcription.segments import Segment

VERSE = ["We fold our little paper boats", "And take them out into the rain"]


def clean(texts):
    kept = remove_hallucinations([Segment(text, 0, 1) for text in texts])
    return [line.text for line in limit_repeats([RawLine(segment.text) for segment in kept])]


@pytest.mark.parametrize(
    "text",
    [
        "Music",
        "BGM",
        "🎵 Outro Music 🎵",
        "Music Music Music",
        "¡Música!",
        "音楽",
        "...",
        "වවවවවවවව",
        "న్న్న్న్న్",
        "Thank you so much for watching!",
        "Thanks for watching, and I'll see you next time. Bye!",
        "Don't forget to subscribe",
        "Subtitles by the Amara.org community",
        "Sous-titrage Société Radio-Canada",
        "Untertitel im Auftrag des ZDF, 2020",
        "Субтитры сделал кто-то",
        "ご視聴ありがとうございました",
        "시청해 주셔서 감사합니다.",
        "謝謝觀看",
    ],
)
def test_an_invention_goes_and_its_neighbours_stay(text):
    assert clean([VERSE[0], text, VERSE[1]]) == VERSE


@pytest.mark.parametrize(
    "text",
    [
        "Thank you for the morning rain",
        "Thank you",
        "Thank you for watching over me",
        "The music plays all night",
        "I'll see you next time the river floods",
        "Gracias por ver lo bueno en mí",
        "La la la",
        "我爱你",
        "사랑해",
        "बारिश में कागज़ की नाव",
    ],
)
def test_sung_words_stay(text):
    assert clean([*VERSE, text]) == [*VERSE, text]


@pytest.mark.parametrize("texts", [["you"], ["Thank you.", "Thank you."], ["Oh, oh, oh"], []])
def test_a_word_or_two_alone_in_a_window_go(texts):
    assert clean(texts) == []


def test_a_repeated_credit_goes_and_a_fourfold_chorus_stays():
    sung = [*VERSE, *["Sail on, my paper boat"] * 4]
    assert clean(["Captions by the night shift"] * 12 + sung) == sung


def test_a_line_is_kept_four_times_in_a_row_at_most():
    assert clean([VERSE[0]] * 9 + VERSE[::-1]) == [VERSE[0]] * 4 + VERSE[::-1]


@pytest.mark.parametrize(
    ("text", "shortened"),
    [
        ("Sail on" + ", oh" * 30 + "!", "Sail on, oh, oh, oh, oh!"),
        ("go home now " * 9 + "tonight", "go home now " * 4 + "tonight"),
        ("小船" + "啦" * 20 + "走了", "小船啦啦啦啦走了"),
    ],
)
def test_a_stutter_is_shortened(text, shortened):
    assert clean([text]) == [shortened]
