import pytest

from singable.errors import InvalidInputError
from singable.lyrics import Line, Lyrics, format_lyrics

TIMED = Lyrics((Line("Boats & rain", "en", 3, 1.0, 2.5), Line("Home", "en", 1, 59.999, None)))
UNTIMED = Lyrics((Line("Boats", "en", 1),))

WRITTEN = {
    "txt": "Boats & rain\nHome\n",
    "lrc": "[00:01.00]Boats & rain\n[00:02.50]\n[01:00.00]Home\n",
    "srt": (
        "1\n00:00:01,000 --> 00:00:02,500\nBoats & rain\n\n"
        "2\n00:00:59,999 --> 00:01:03,999\nHome\n\n"
    ),
    "vtt": (
        "WEBVTT\n\n00:00:01.000 --> 00:00:02.500\nBoats &amp; rain\n\n"
        "00:00:59.999 --> 00:01:03.999\nHome\n\n"
    ),
}


@pytest.mark.parametrize("format", WRITTEN)
def test_each_format_is_written_as_players_expect(format):
    assert format_lyrics(TIMED, format) == WRITTEN[format]


@pytest.mark.parametrize(("format", "cause"), [("srt", "need a time"), ("doc", "unknown format")])
def test_what_cannot_be_written_is_refused(format, cause):
    with pytest.raises(InvalidInputError, match=cause):
        format_lyrics(UNTIMED, format)
