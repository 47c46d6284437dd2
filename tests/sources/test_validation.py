"""One set of rules for a song, through `Engine` and whichever way the song is given."""

import json
from datetime import date

import pytest

from singable import Engine, Failure, Source
from singable.errors import LimitExceededError

WORDS = "Paper boats are sailing down the street\nMorning rain is falling on the town"


def heard(*lines):
    about = {"audio_sha256": "0", "model": "small", "language": "en", "given_language": None}
    return {"transcripts": [about | {"lines": list(lines), "used": True}]}


@pytest.fixture(params=["python", "manifest"])
def read(request, tmp_path):
    """What `Engine.read` makes of songs, given as `Source`s or as a manifest's rows."""

    def read(*songs):
        if request.param == "python":
            inputs = [Source(**song) for song in songs]
        else:
            rows = [{k: v for k, v in song.items() if k != "fields"} for song in songs]
            rows = [row | song.get("fields", {}) for row, song in zip(rows, songs, strict=True)]
            (file := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
            inputs = [file]
        with Engine.open(tmp_path / "catalogue") as engine:
            return list(engine.read(*inputs))

    return read


def test_ids_and_labels_have_one_normal_form(read):
    spellings = [" Hello ", "Cafe\u0301", "a\xa0b\n", 7, '="7"', "8.85E+11"]
    songs = read(*({"id": one, "title": one, "language": "German"} for one in spellings))
    normal = ["Hello", "Café", "a b", "7", '="7"', "8.85E+11"]
    assert songs == [Source(one, title=one, language="de") for one in normal]
    assert read(*({"id": one, "title": one, "language": "de"} for one in normal)) == songs


def test_a_file_gives_an_id_by_the_same_rule(tmp_path):
    (file := tmp_path / "Cafe\u0301 .txt").write_text(WORDS)
    with Engine.open(tmp_path / "catalogue") as engine:
        assert [song.id for song in engine.read(file)] == ["Café"]


BAD_SONGS = {
    "a line break in the id": ({"id": "a\nb"}, "control character"),
    "a NUL in the id": ({"id": "a\0"}, "control character"),
    "an id that is not UTF-8": ({"id": "caf\udce9"}, "not UTF-8"),
    "an id too long for PostgreSQL": ({"id": "가" * 667}, "2,000 bytes"),
    "an unknown language": ({"language": "no such"}, "unknown language"),
    "a long title": ({"title": "a" * 4097}, "`title` is longer"),
    "the export's key": ({"fields": {"Singable": "yes"}}, "reserved"),
    "a 7 MB field": ({"fields": {"notes": "a" * 7_000_000}}, "fields are over the limit"),
    "a confidence in text": (heard({"text": "la", "confidence": "NaN"}), "lines.0.confidence"),
    "a confidence of NaN": (heard({"text": "la", "confidence": float("nan")}), "confidence"),
    "a confidence over 1": (heard({"text": "la", "confidence": 1e30}), "confidence"),
    "an endless time": (heard({"text": "la", "start": 0, "end": "inf"}), "lines.0.end"),
    "a negative time": (heard({"text": "la", "start": -1}), "lines.0.start"),
    "times in reverse": (heard({"text": "la", "start": 2, "end": 1}), "ends before it starts"),
    "40,000 lines": (heard(*[{"text": "la"}] * 40_000), "SINGABLE_MAX_LYRICS_LINES"),
    "an endless line": (heard({"text": "la " * 290_000}), "SINGABLE_MAX_LYRICS_LINES"),
    "a long line": (heard({"text": "la " * 2000}), "4,096 characters"),
}


@pytest.mark.parametrize("name", BAD_SONGS)
def test_a_bad_song_fails_alone_with_its_cause(read, name):
    values, cause = BAD_SONGS[name]
    bad, good = read({"id": "bad", "lyrics": WORDS} | values, {"id": "good", "lyrics": WORDS})
    assert good == Source("good", WORDS)
    assert isinstance(bad, Failure)
    assert cause in str(bad.error)
    assert f"{bad.query}{bad.error}".isprintable()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"released": date(1999, 1, 1)}, "'released' holds a date"),
        ({"id": "b"}, "'id' is reserved"),
        ({" Lyrics": "la"}, "'Lyrics' is reserved"),
        ({1: "a"}, "names"),
    ],
)
def test_fields_that_an_export_could_not_hold_fail_alone(tmp_path, fields, cause):
    with Engine.open(tmp_path / "catalogue") as engine:
        bad, good = engine.read(Source("bad", WORDS, fields=fields), Source("good", WORDS))
    assert good == Source("good", WORDS)
    assert isinstance(bad, Failure)
    assert cause in str(bad.error)


def test_an_endless_line_is_refused_alike_whether_typed_or_given_alone(engine):
    line = "la " * 290_000
    with pytest.raises(LimitExceededError) as typed:
        engine.identify(Source("a", line))
    with pytest.raises(LimitExceededError) as alone:
        engine.embed([line])
    assert str(alone.value) == str(typed.value)
