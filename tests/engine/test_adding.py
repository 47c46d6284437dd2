import datetime
import json
import shutil
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from singable import Failure, Source


def outcomes(results):
    return [r.error.code if isinstance(r, Failure) else r.status for r in results]


@pytest.fixture
def unrelated(examples):
    return (examples / "unrelated.txt").read_text("utf-8")


def test_a_rerun_changes_nothing(engine, examples):
    revision = engine.info()["revision"]
    assert outcomes(engine.add(examples / "catalogue.jsonl")) == ["unchanged"] * 6
    assert engine.info()["revision"] == revision


def test_placeholders_are_reported_one_by_one_and_the_run_finishes(engine, tmp_path, unrelated):
    texts = [
        unrelated,
        None,
        "[Instrumental]",
        *["Lyrics not available"] * 2,
        "Rain on the tin roof",
    ]
    manifest = tmp_path / "songs.jsonl"
    manifest.write_text("\n".join(json.dumps({"id": n, "lyrics": t}) for n, t in enumerate(texts)))
    assert outcomes(engine.add(manifest)) == ["added", "invalid", *["no_lyrics"] * 3, "added"]
    assert engine.info()["songs"] == 8


def test_adding_an_id_again_updates_only_the_fields_given(engine, songs):
    engine.add(Source("night-train", artist="The Sleepers", fields={"isrc": "X1"}))
    engine.add(Source("night-train", fields={"licensor": "North"}))
    song = engine.song("night-train")
    assert (song.artist, song.lyrics) == ("The Sleepers", songs["night-train"])
    assert song.fields == {"isrc": "X1", "licensor": "North"}
    assert engine.identify(Source("q", songs["night-train"])).matches[0].fields == song.fields


def test_one_id_twice_in_a_run_is_merged_in_order(engine, unrelated):
    results = engine.add(Source("a", unrelated, title="First"), Source("a", work="w"))
    assert outcomes(results) == ["added", "updated"]
    assert (engine.song("a").title, engine.song("a").work) == ("First", "w")


def test_a_placeholder_never_overwrites_stored_words(engine, songs):
    assert outcomes(engine.add(Source("night-train", "[Instrumental]"))) == ["no_lyrics"]
    assert engine.song("night-train").lyrics == songs["night-train"]


def test_another_file_takes_an_id_only_with_replace(engine, tmp_path, unrelated, songs):
    file = tmp_path / "night-train.txt"
    file.write_text(unrelated, encoding="utf-8")
    assert outcomes(engine.add(file)) == ["id_taken"]
    assert engine.song("night-train").lyrics == songs["night-train"]

    assert outcomes(engine.add(file, replace=True)) == ["updated"]
    assert engine.song("night-train").title is None
    assert engine.identify(Source("old", songs["night-train"])).verdict == "no_match"


def test_an_edited_or_moved_file_is_the_same_song(engine, tmp_path, unrelated):
    file = tmp_path / "mine.txt"
    file.write_text(unrelated, encoding="utf-8")
    engine.add(file)
    file.write_text(unrelated + "\nOne more line to end the song", encoding="utf-8")
    assert outcomes(engine.add(file)) == ["updated"]
    (tmp_path / "elsewhere").mkdir()
    assert outcomes(engine.add(shutil.move(file, tmp_path / "elsewhere"))) == ["unchanged"]


def test_lyrics_beside_audio_are_used_and_the_audio_is_not_decoded(engine, tmp_path, unrelated):
    folder = tmp_path / "album"
    folder.mkdir()
    (folder / "song.mp3").write_bytes(b"would fail if it were decoded")
    (folder / "song.txt").write_text(unrelated, encoding="utf-8")
    assert outcomes(engine.add(folder)) == ["added"]
    assert outcomes(engine.add(folder, use="audio")) == ["unreadable"]


def test_two_songs_with_one_id_in_a_manifest_are_refused(engine, tmp_path, unrelated, songs):
    rows = [{"id": "a", "lyrics": unrelated}, {"id": "a", "lyrics": songs["night-train"]}]
    manifest = tmp_path / "songs.jsonl"
    manifest.write_text("\n".join(map(json.dumps, rows)))
    assert outcomes(engine.add(manifest)) == ["added", "id_taken"]
    assert outcomes(engine.add(manifest, replace=True)) == ["unchanged", "id_taken"]
    assert engine.song("a").lyrics == unrelated


@pytest.mark.parametrize(
    "fault",
    [
        {"language": "Klingonese"},
        {"fields": {"released": datetime.date(2020, 1, 1)}},
        {"fields": {"id": "b", "lyrics": "other words"}},
        {"id": " "},
    ],
    ids=str,
)
def test_a_bad_song_fails_alone(engine, unrelated, fault):
    bad = Source(**{"id": "bad", "lyrics": unrelated} | fault)
    assert outcomes(engine.add(Source("good", unrelated), bad)) == ["added", "invalid"]


def test_an_id_is_found_in_either_unicode_form(engine, unrelated):
    engine.add(Source("café", unrelated))
    engine.remove(unicodedata.normalize("NFD", "café"))
    assert engine.info()["songs"] == 6


def test_the_first_failure_is_reported_before_the_rest_is_read(engine, tmp_path):
    manifest = tmp_path / "bad.jsonl"
    manifest.write_text('{"title": "no id"}\n' * 20_000)

    def append_a_song_at_first(result):
        if not seen:
            with manifest.open("a") as file:
                file.write('{"id": "late", "lyrics": "Rain on the old tin roof"}')
        seen.append(result)

    seen = []
    assert outcomes(engine.add(manifest, on_result=append_a_song_at_first))[-1] == "added"


def tagged(path, lyrics):
    with av.open(path, "w") as file:
        file.metadata["LYRICS"] = lyrics
        stream = file.add_stream("flac", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), layout="mono")
        frame.sample_rate = 8000
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize("as_row", [False, True], ids=["a file", "a manifest's row"])
def test_a_corrected_tag_updates_its_lyrics_but_never_typed_ones(
    engine, tmp_path, unrelated, songs, as_row
):
    def add_with_tag(lyrics):
        path = tagged(tmp_path / "song.flac", lyrics)
        return outcomes(engine.add(Source("song", audio=path) if as_row else path))

    corrected = unrelated.strip() + "\nOne more line to end the song"
    assert add_with_tag(unrelated) == ["added"]
    assert add_with_tag(corrected) == ["updated"]
    assert add_with_tag(corrected) == ["unchanged"]
    assert engine.song("song").lyrics == corrected

    engine.add(Source("song", songs["night-train"]))
    assert add_with_tag(unrelated) == ["updated"]  # The tune's file, and not the words.
    assert engine.song("song").lyrics == songs["night-train"]


def test_a_takedown_reaches_a_translation_that_was_queued_before_the_song_came(
    engine, examples, songs
):
    engine.remove("paper-boats")
    items = [
        engine.enqueue(query := engine.prepare(path), engine.search(query), everything=True)
        for path in (examples / "paper-boats.ko.txt", examples / "unrelated.txt")
    ]
    engine.add(Source("boats", songs["paper-boats"]))
    engine.remove("boats")
    assert [engine.reviews.get(item).has_words for item in items] == [False, True]


def test_a_limit_names_its_setting_and_spares_what_is_stored(open_engine, catalogue, unrelated):
    with open_engine(catalogue, max_lyrics_lines=3) as engine:
        [failure] = engine.add(Source("long", unrelated))
        assert "SINGABLE_MAX_LYRICS_LINES" in str(failure.error)
        assert len(engine.lyrics(engine.song("night-train")).lines) > 3


def test_two_writers_make_one_new_catalogue_and_lose_nothing(open_engine, tmp_path, songs):
    def write(writer):
        with open_engine(tmp_path / "new") as engine:
            return engine.add(*(Source(f"{writer}-{name}", text) for name, text in songs.items()))

    with ThreadPoolExecutor() as pool:
        results = [result for batch in pool.map(write, "ab") for result in batch]
    assert outcomes(results) == ["added"] * 12
    assert open_engine(tmp_path / "new").info()["songs"] == 12


def test_remove_leaves_no_word_in_any_file(engine, catalogue, songs):
    line = songs["paper-boats"].splitlines()[0].encode()
    assert any(line in file.read_bytes() for file in catalogue.iterdir())
    engine.remove("paper-boats")
    assert not any(line in file.read_bytes() for file in catalogue.iterdir())
    assert engine.identify(Source("q", songs["paper-boats"])).verdict == "no_match"
