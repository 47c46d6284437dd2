"""A worker's part of a job, in this process."""
# ruff: noqa: F811

import os
import shutil
from contextlib import closing

import pytest

from singable import Failure, Progress, Source
from singable.bulk.inputs import Batches, Repeat, StoredId, Survey, rereadable
from singable.bulk.workers import Adder, Identifier
from singable.errors import ModelUnavailableError
from tests.cli.conftest import heard_recording, share_models  # noqa: F401


@pytest.fixture
def work(catalogue, tmp_path, runtime, monkeypatch):
    """Runs one batch on a new worker, with a checkpoint."""
    share_models(runtime, monkeypatch)

    def work(kind, *batch, use=None, signals=None, settings=(), **options):
        settings = {"catalogue": str(catalogue), **dict(settings)}
        worker = kind(settings, use, options, str(tmp_path / "done"), signals)
        with closing(worker.engine):
            return worker(batch)

    return work


@pytest.fixture
def snapshot(catalogue, tmp_path):
    """Backs the catalogue up, and gives the function that restores it."""

    def snapshot():
        backup = shutil.copytree(catalogue, tmp_path / "backup")
        return lambda: (shutil.rmtree(catalogue), shutil.copytree(backup, catalogue))

    return snapshot


def test_batches_end_at_a_recording_and_leave_repeats_to_the_command(tmp_path):
    rows = ["a,la,,", "b,,b.mp3,", "c,la,c.mp3,", ",la,,", "a,,,Later", "c,li,,"]
    (tmp_path / "all.csv").write_text("\n".join(["id,lyrics,audio,title", *rows]))
    worker = Adder({}, None, {}, None, "words")
    read = rereadable(worker.read, [str(tmp_path / "all.csv")], ["e"])
    survey = Survey.of(Batches(read, 4, worker.is_heard, 1), Progress())
    assert (survey.items, survey.batches) == (7, 3)
    batches = Batches(read, 4, worker.is_heard, 1, survey.repeated)
    assert [list(map(type, batch)) for batch in batches] == [
        [Source, Source],
        [Source, Failure, Repeat, Failure],
        [StoredId],
    ]


def test_a_checkpoint_answers_until_the_query_or_a_song_in_the_answer_changes(work, engine, songs):
    def revisions(top=1, **texts):
        queries = (Source(*query) for query in texts.items())
        return [answer.revision for answer in work(Identifier, *queries, top=top)]

    queries = {"a": songs["paper-boats"], "b": songs["night-train"]}
    [first, _] = revisions(**queries)
    second = engine.remove("night-train")
    assert revisions(**queries) == [first, second]
    assert revisions(a=queries["a"] + "\nOne more line") == revisions(2, a=queries["a"]) == [second]


@pytest.mark.parametrize("withhold", [False, True])
def test_a_kept_answer_is_whole_though_the_checkpoint_holds_no_words(
    work, engine, songs, examples, tmp_path, withhold
):
    one, two, *rest = filter(None, songs["spare-key"].splitlines())
    queries = (
        Source("translated", (examples / "paper-boats.ko.txt").read_text("utf-8")),
        Source("two lines as one", "\n".join([f"{one} {two}", *rest])),
    )
    engine.add(Source("spare-key", fields={"first_line": one}))
    settings = {"withhold_lyrics": withhold}
    answers = work(Identifier, *queries, settings=settings)
    assert answers[1].matches[0].lines[0].song.last_line == 2

    kept = "".join(file.read_text() for file in (tmp_path / "done").rglob("*.json"))
    lines = [line for text in songs.values() for line in text.splitlines() if line]
    assert kept.isascii() and "\\u" not in kept
    assert [line for line in lines if line in kept] == []
    engine.add(Source("later", "A song that raises the revision"))
    assert work(Identifier, *queries, settings=settings) == answers


def test_a_recordings_answer_is_replayed_without_the_recording(work, engine, heard_recording):
    query = Source("upload", audio=heard_recording)
    [answer] = work(Identifier, query)
    assert answer.matches[0].lines[0].query.text
    engine.add(Source("later", "A song that raises the revision"))
    status = heard_recording.stat()
    heard_recording.write_bytes(bytes(status.st_size))
    os.utime(heard_recording, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert work(Identifier, query) == [answer]


def test_an_answer_from_before_a_restore_is_not_replayed(
    work, open_engine, catalogue, snapshot, songs
):
    query, restore = Source("upload", songs["spare-key"]), snapshot()
    with open_engine(catalogue) as engine:
        revision = engine.remove("spare-key")
    assert work(Identifier, query)[0].verdict == "no_match"
    restore()
    with open_engine(catalogue) as engine:
        assert (
            engine.add(Source("later", "The same revision of another history"))[0].revision
            == revision
        )
    assert work(Identifier, query)[0].verdict == "match"


def test_a_song_that_a_restore_lost_is_added_again(work, snapshot, heard_recording):
    song, restore = Source("new", audio=heard_recording), snapshot()
    assert [work(Adder, song)[0].status for _ in range(2)] == ["added", "unchanged"]
    restore()
    assert work(Adder, song)[0].status == "added"


def test_a_checkpoint_does_not_hide_a_changed_sidecar(work, engine, songs, heard_recording):
    song = Source("new", audio=heard_recording, file=heard_recording)
    sidecar = heard_recording.with_suffix(".txt")
    sidecar.write_text(songs["spare-key"], "utf-8")
    assert work(Identifier, song, use="lyrics")[0].matches[0].id == "spare-key"
    sidecar.write_text("Words that no stored song has\nAnd nobody has ever sung", "utf-8")
    assert work(Identifier, song, use="lyrics")[0].verdict == "no_match"

    assert [work(Adder, song)[0].status for _ in range(2)] == ["added", "unchanged"]
    sidecar.write_text(songs["paper-boats"], "utf-8")
    assert work(Adder, song)[0].status == "updated"
    assert engine.song("new").lyrics.split() == songs["paper-boats"].split()


def test_a_worker_with_other_models_stops_the_job(work, engine):
    engine.remove(*(song.id for song in engine.songs()))
    engine.catalogue.activate("another", None)
    with pytest.raises(ModelUnavailableError, match="singable reindex"):
        work(Adder, Source("a", "Some words"))


def test_a_job_by_tunes_resumes_from_its_checkpoint(work, engine, recordings, songs):
    [added] = work(Adder, Source("reel", audio=recordings["reel"]), signals="tune")
    upload = Source("upload", audio=recordings["version"])
    [first] = work(Identifier, upload, signals="tune")
    assert (first.reason, first.revision) == ("same_tune", added.revision)
    engine.add(Source("later", songs["spare-key"]))
    assert work(Identifier, upload, signals="tune") == [first]
