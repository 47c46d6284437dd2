import json
import shutil
from concurrent.futures import ThreadPoolExecutor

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
