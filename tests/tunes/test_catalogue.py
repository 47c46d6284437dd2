"""Storing and searching tunes, on each database."""

import csv

import numpy as np
import pytest
from melodies import melody, played, recorded

from singable import SingableError, Source, write_answers
from singable.analysis.html import evidence_html
from singable.audio import SAMPLE_RATE, Recording
from singable.catalogue.schema import item_tunes, tunes
from singable.index import tunes as tune_index
from singable.sources.exports import write_export


def found(engine, audio, **options):
    answer = engine.identify(audio, signals="tune", **options)
    return [match.id for match in answer.matches if match.verdict != "no_match"]


def stored_tunes(engine, table=tunes):
    with engine.catalogue.database.transaction() as sql:
        return sorted(row[0] for row in sql.execute(table.select()))


def test_a_version_gets_review_with_its_spans_and_is_reported(tuned, recordings, tmp_path):
    answer = tuned.identify(recordings["version"], signals="tune", top=1)
    [match] = answer.matches
    assert (answer.verdict, answer.reason, answer.heard_by) == ("review", "same_tune", None)
    assert (match.id, match.relation, match.signals) == ("reel", "same_tune", ("tune",))
    assert (match.tune.semitones, match.fields) == (3, {"label": "Blue"})
    assert (answer.options["signals"], answer.options["top"]) == (["tune"], 1)
    assert answer.sha256 == Recording(recordings["version"]).sha256
    write_answers([answer], tmp_path / "answers.csv")
    [row] = csv.DictReader((tmp_path / "answers.csv").read_text("utf-8-sig").splitlines())
    assert (row["signals"], row["semitones"]) == ("tune", "3")
    assert f"{match.tune.spans[0].song_end:g}" in row["tune_spans"]

    assert found(tuned, recordings["version"], where={"label": "Red"}) == []
    assert found(tuned, tuned.song("reel")) == []
    absent = tuned.identify(recordings["air"], signals="tune")
    assert (absent.verdict, absent.reason) == ("no_match", "weak_evidence")


def test_an_instrumental_is_stored_and_found_by_default(engine, recordings):
    assert engine.add(recordings["reel"])[0].status == "added"
    assert engine.identify(recordings["version"]).reason == "same_tune"
    assert engine.identify(recordings["version"], signals="words").verdict == "no_lyrics"
    assert engine.identify(recordings["air"]).verdict == "no_lyrics"
    assert engine.add(recordings["jig"], signals="words")[0].error.code == "no_lyrics"


def test_both_signals_agree_on_a_cover_and_only_the_words_on_a_new_setting(
    engine, recordings, songs
):
    engine.add(Source("paper-boats", audio=recordings["reel"]), signals="tune")
    for name, signals in (("version", ("words", "tune")), ("air", ("words",))):
        sung = engine.prepare(Source("upload", songs["paper-boats"]))
        query = type(sung)(sung.source, sung.lyrics, Recording(recordings[name]))
        best = engine.identify(query).matches[0]
        assert (best.id, best.verdict, best.signals) == ("paper-boats", "match", signals)
        assert best.tune.agrees == (name == "version")


def test_a_stored_song_gains_keeps_and_loses_its_tune(tuned, recordings, songs):
    def status(source, **options):
        return tuned.add(source, **options)[0].status

    typed, given = Source("late", songs["night-train"]), Source("late", audio=recordings["air"])
    assert status(typed) == "added"
    assert (status(given, signals="words"), found(tuned, recordings["air"])) == ("unchanged", [])
    assert tuned.add(given, dry_run=True)[0].changes == ("tune",)
    assert (status(given), found(tuned, recordings["air"])) == ("updated", ["late"])
    assert status(given) == status(typed) == "unchanged"
    assert status(Source("late", title="Late")) == "updated"
    assert found(tuned, recordings["air"]) == ["late"]
    assert (status(typed, replace=True), found(tuned, recordings["air"])) == ("updated", [])


def test_a_song_with_only_a_tune_can_be_shown_relabelled_reindexed_and_grouped(tuned, recordings):
    assert tuned.lyrics(tuned.song("reel")).lines == ()
    assert tuned.add(Source("reel", title="A reel"))[0].status == "updated"
    tuned.reindex()
    assert {song.id for group in tuned.group() for song in group.songs} >= {"jig"}
    assert tuned.identify(recordings["version"], signals="tune").matches[0].title == "A reel"
    assert tuned.info()["tunes"] == 2


def test_a_recording_that_does_not_open_costs_a_song_only_its_tune(engine, songs, tmp_path, caplog):
    (broken := tmp_path / "broken.mp3").write_bytes(b"not sound" * 500)
    for audio in (broken, tmp_path / "missing.mp3"):
        [added] = engine.add(Source(audio.stem, songs["night-train"], audio))
        assert added.status == "added"
        assert f"{audio.stem} gets no tune" in caplog.text
    assert engine.add(Source("bare", audio=broken), signals="tune")[0].error.code == "unreadable"


def test_what_has_neither_signal_is_refused(engine, recordings, songs, tmp_path):
    silence = recorded(tmp_path / "silence.wav", np.zeros(5 * SAMPLE_RATE))
    assert "no tune found" in str(engine.add(silence, signals="tune")[0].error)
    engine.add(recordings["reel"], signals="tune")
    assert engine.identify(silence, signals="tune").reason == "no_tune"
    with pytest.raises(SingableError, match="has no recording"):
        engine.identify(Source("typed", songs["night-train"]), signals="tune")
    with pytest.raises(SingableError, match="not 'melody'"):
        engine.identify(silence, signals="melody")


def test_a_queued_upload_keeps_its_tune_until_the_takedown(tuned, recordings, songs):
    item = tuned.identify(recordings["version"], signals="tune", enqueue=True).item
    assert tuned.identify(recordings["air"], signals="tune", enqueue=True).item is None
    tuned.add(Source("twin", audio=recordings["version"]), signals="tune")
    assert [match["id"] for match in tuned.reviews.get(item).matches[:2]] == ["twin", "reel"]
    assert stored_tunes(tuned, item_tunes) == [item]

    tuned.remove("reel", block=True)
    assert (stored_tunes(tuned), stored_tunes(tuned, item_tunes)) == (["jig", "twin"], [])
    assert found(tuned, recordings["reel"]) == ["twin"]
    [again] = tuned.add(Source("other-id", audio=recordings["reel"]), signals="tune")
    assert again.error.code == "blocked"


def test_an_export_carries_the_tunes(tuned, open_engine, recordings, tmp_path):
    item = tuned.identify(recordings["version"], signals="tune", enqueue=True).item
    exported = (one.as_source() if hasattr(one, "id") else one for one in tuned.export())
    write_export(exported, str(tmp_path / "all.jsonl"))
    with open_engine(tmp_path / "restored") as restored:
        assert [one.status for one in restored.add(tmp_path / "all.jsonl")] == ["added"] * 2
        assert restored.catalogue.tunes.get(["reel", "jig"]) == tuned.catalogue.tunes.get(
            ["reel", "jig"]
        )
        assert restored.reviews.tune(item) == tuned.reviews.tune(item) is not None
        assert found(restored, recordings["version"]) == ["reel"]
        restored.add(tmp_path / "all.jsonl", replace=True)
        assert stored_tunes(restored) == ["jig", "reel"]


@pytest.mark.parametrize("lyrics", [None, "Words that were not used"])
def test_an_instrumental_that_was_listened_to_comes_back_from_an_export(
    open_engine, recordings, lyrics, tmp_path
):
    with open_engine(tmp_path / "first") as first, open_engine(tmp_path / "second") as second:
        first.add(Source("reel", lyrics, recordings["reel"]), use="audio")
        assert not first.song("reel").transcript.lines
        exported = (one.as_source() if hasattr(one, "id") else one for one in first.export())
        write_export(exported, str(tmp_path / "all.jsonl"))
        assert [one.status for one in second.add(tmp_path / "all.jsonl")] == ["added"]
        assert second.song("reel") == first.song("reel")
        assert found(second, recordings["version"]) == ["reel"]


def test_the_shortlist_and_the_blocks_of_the_index_keep_the_right_tune(
    runtime, tmp_path, monkeypatch
):
    monkeypatch.setattr(tune_index, "SHORTLISTED", 3)
    monkeypatch.setattr(tune_index, "TUNES_PER_BLOCK", 4)
    files = (recorded(tmp_path / f"{seed}.wav", played(melody(seed))) for seed in range(10))
    every = {file.stem: runtime.tune_model.tune_of(Recording(file)) for file in files}
    index = tune_index.TuneIndex()
    for name, tune in every.items():
        index = index.after({"2"} if name == "6" else set(), [[(name, tune.packed_segments)]])
    del every["2"]
    for name, tune in every.items():
        first, *others = index.ranked(tune)
        assert (first, {first, *others}) == (name, every.keys())


def test_a_report_needs_words_on_neither_side(tuned, recordings, songs):
    upload = Source("Upload", audio=recordings["version"])
    item = tuned.reviews.get(tuned.identify(upload, signals="tune", enqueue=True).item)
    for query in (tuned.queued(item), Source("typed", songs["night-train"])):
        for song_id in ("reel", "jig"):
            assert "ev-" in evidence_html(tuned.report(query, tuned.song(song_id)))
