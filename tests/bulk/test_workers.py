from contextlib import closing

import pytest

from singable import Failure, Progress, Source
from singable.bulk.inputs import Batches, Repeat, StoredId, Survey, reader
from singable.bulk.workers import Adder, Identifier
from singable.errors import ModelUnavailableError
from singable.limits import DEFAULT_LIMITS


def test_batches_end_at_a_recording_and_leave_repeats_to_the_command(tmp_path):
    rows = ["a,la,", "b,,b.mp3", "c,la,c.mp3", ",la,", "a,li,", "d,la,"]
    (tmp_path / "all.csv").write_text("\n".join(["id,lyrics,audio", *rows]))
    read = reader([str(tmp_path / "all.csv")], ["e"], None, None, DEFAULT_LIMITS)
    is_heard = Adder({}, {"use": None}, None).is_heard
    survey = Survey.of(Batches(read, frozenset(), 4, is_heard, 1), Progress())
    assert (survey.items, survey.batches) == (7, 3)
    assert [list(map(type, one)) for one in Batches(read, survey.repeated, 4, is_heard, 1)] == [
        [Source, Source],
        [Source, Failure, Repeat, Source],
        [StoredId],
    ]


def test_a_checkpoint_answers_until_the_query_or_a_song_in_the_answer_changes(
    engine, catalogue, songs, runtime, tmp_path
):
    def revisions(top=1, **texts):
        options = {"use": None, "top": top}
        worker = Identifier({"catalogue": str(catalogue)}, options, str(tmp_path / "done"))
        with closing(worker.runtime):
            worker.runtime.models.encode = runtime.models.encode
            return [one.revision for one in worker([Source(*query) for query in texts.items()])]

    queries = {"a": songs["paper-boats"], "b": songs["night-train"]}
    [first, _] = revisions(**queries)
    second = engine.remove("night-train")
    assert revisions(**queries) == [first, second]
    assert revisions(a=queries["a"] + "\nOne more line") == revisions(2, a=queries["a"]) == [second]


def test_a_worker_with_other_models_stops_the_job(engine, catalogue):
    store = engine._runtime.catalogue()
    engine.remove(*(song.id for song in engine.songs()))
    store.activate("another", None)
    with pytest.raises(ModelUnavailableError, match="singable reindex"):
        Adder({"catalogue": str(catalogue)}, {"use": None}, None)([Source("a", "Some words")])
