"""The queue in SQL, on each database."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import text

from singable.catalogue import Catalogue, Song, StoredTranscript
from singable.catalogue.database import Database
from singable.errors import InvalidInputError, SongNotFoundError
from singable.review.conflicts import conflict_with
from singable.review.queue import ReviewQueue
from singable.review.records import Choice, ConflictError, Decision, ItemNotFoundError, Upload

LINES = [{"text": "the tide has turned", "confidence": 1.0}]
MINUTE = 60


def stocked(location):
    catalogue = Catalogue.open(location, create=True)
    heard = StoredTranscript("hash of c", "model", "en", None, ())
    songs = Song("a", work="work-a"), Song("b"), Song("c", transcript=heard)
    catalogue.put([(None, song, None) for song in songs], None)
    return catalogue


@pytest.fixture
def catalogue(location):
    with closing(stocked(location)) as catalogue:
        yield catalogue


@pytest.fixture
def store(catalogue):
    return ReviewQueue(catalogue.database)


def put(store, name, sha256="hash", verdict="review", mp3=None, likely="a"):
    query = Upload(name, sha256, False, "夜", None, {"isrc": 7}, "en", None, verdict, "tie", "f", 1)
    matches = [
        {"id": song_id, "verdict": verdict, "score": 9.0, "confidence": 0.5}
        for song_id, verdict in {likely: "review", "b": "no_match"}.items()
    ]
    return store.put(query, matches, LINES, mp3)


def test_reviewers_on_several_replicas_never_get_the_same_item(catalogue, store, location):
    queued, revision = [put(store, f"q{n}") for n in range(12)], catalogue.state().revision

    def work(reviewer):
        taken = []
        with closing(Catalogue.open(location)) as replica:
            while item := ReviewQueue(replica.database).take(reviewer, 10 * MINUTE):
                taken.append(item.id)
                ReviewQueue(replica.database).decide(item.id, reviewer, Choice.UNSURE)
        return taken

    with ThreadPoolExecutor(4) as pool:
        taken = [item for own in pool.map(work, "wxyz") for item in own]
    assert sorted(taken) == sorted(queued)
    assert catalogue.state().revision == revision


def test_a_lease_keeps_others_out_until_it_is_given_back_or_lapses(store):
    one, two, three = (put(store, name) for name in ("one", "two", "three"))
    assert [store.take(name, MINUTE).id for name in "xyx"] == [one, two, one]
    for refused in (lambda: store.hold(one, "y", 1), lambda: store.decide(one, "y", Choice.REJECT)):
        with pytest.raises(ConflictError, match="x is reviewing one"):
            refused()
    store.release(one, "y")
    assert store.get(one).held_by == "x"

    assert store.take("x", MINUTE, after=one).id == three
    assert store.take("x", 0.01, after=three).id == one
    time.sleep(0.02)
    assert [store.take(name, MINUTE).id for name in "zx"] == [one, three]
    assert store.take("w", MINUTE) is None
    store.release(two, "y")
    assert store.take("w", MINUTE).id == two


def test_decisions_survive_a_rerun_and_are_undone_in_turn(store):
    item_id = put(store, "one")
    unsure = store.decide(item_id, "x", Choice.UNSURE, note="ask y").decision
    with pytest.raises(ConflictError, match="x has changed"):
        store.decide(item_id, "y", Choice.REJECT)
    accepted = store.decide(item_id, "y", Choice.ACCEPT, song_id="a", replaces=unsure.id).decision
    assert (accepted.reviewer, accepted.work, accepted.shown["score"]) == ("y", "work-a", 9)

    assert put(store, "one", verdict="match") == item_id
    item = store.get(item_id)
    assert (item.state, item.verdict, item.decision) == ("accept", "match", accepted)
    assert store.take("z", MINUTE) is None

    with pytest.raises(ConflictError, match="only y"):
        store.undo(item_id, accepted.id, "x", MINUTE)
    assert store.undo(item_id, accepted.id, "y", MINUTE).decision == unsure
    store.release(item_id, "y")
    item = store.undo(item_id, unsure.id, "x", MINUTE)
    assert (item.state, item.held_by) == ("pending", "x")
    assert [bool(one.undone_at) for one in item.decisions] == [True, True]
    assert put(store, "one", "other words") != item_id


def test_a_decision_must_make_sense(store):
    item_id = put(store, "one")
    for choice, details in (
        (Choice.ACCEPT, {}),
        (Choice.ACCEPT, {"song_id": "c"}),
        (Choice.OTHER, {}),
        (Choice.OTHER, {"song_id": "c", "work": "w"}),
        (Choice.REJECT, {"song_id": "a"}),
    ):
        with pytest.raises(InvalidInputError, match=f"`{choice}` takes"):
            store.decide(item_id, "x", choice, **details)
    with pytest.raises(SongNotFoundError):
        store.decide(item_id, "x", Choice.OTHER, song_id="gone")
    with pytest.raises(ItemNotFoundError):
        store.decide("no\0such", "x", Choice.REJECT)
    assert store.counts()["pending"] == 1


def test_a_takedown_by_any_release_erases_the_queries_that_may_hold_the_words(store, location):
    untouched, chosen = put(store, "one", mp3=b"sound"), put(store, "chosen")
    store.decide(chosen, "x", Choice.OTHER, song_id="c")
    alike = put(store, "alike", mp3=b"sound", likely="c")
    withdrawn = alike, put(store, "c"), put(store, "same recording", "hash of c")
    with closing(Database.open(location)) as database, database.transaction(writes=True) as sql:
        sql.execute(text("DELETE FROM songs WHERE id IN ('b', 'c')"))

    for item_id in (*withdrawn, chosen):
        assert (store.lines(item_id), store.audio(item_id)) == (None, None)
    assert tuple(item.id for item in store.items("withdrawn")) == withdrawn
    assert (store.get(chosen).state, store.get(chosen).decision.song_id) == ("other", "c")
    assert (store.lines(untouched), store.audio(untouched)) == (LINES, b"sound")
    assert [match["id"] for match in store.get(untouched).matches] == ["a"]
    assert [store.take(name, MINUTE) is None for name in "xy"] == [False, True]
    # Its search ran before the takedown, and it is stored after.
    assert store.lines(put(store, "late", likely="c")) is None


def test_the_queue_moves_between_databases(store, tmp_path):
    first, second = put(store, "one", mp3=b"\0\xff"), put(store, "two")
    undone = store.decide(first, "x", Choice.REJECT).decision
    store.undo(first, undone.id, "x", MINUTE)
    store.decide(first, "x", Choice.OTHER, work="w", note="夜")
    rows = json.loads(json.dumps(list(store.rows())))
    with closing(stocked(str(tmp_path / "other"))) as other:
        for _ in range(2):
            ReviewQueue(other.database).restore(rows)
        assert list(ReviewQueue(other.database).items(page=1)) == list(store.items())
        for item_id in (first, second):
            store.drop(item_id)
        assert not any(store.counts().values())
        store.restore(ReviewQueue(other.database).rows())
    assert list(store.rows()) == rows
    with pytest.raises(InvalidInputError, match="not as it was exported"):
        store.restore([{"query": "half"}])


def candidate(song_id, verdict, reason="uncertain", work=None):
    return {"id": song_id, "work": work, "verdict": verdict, "reason": reason}


@pytest.mark.parametrize(
    ("choice", "new", "returns"),
    [
        (Choice.REJECT, candidate("a", "review"), False),
        (Choice.REJECT, candidate("b", "review", work="work-a"), False),
        (Choice.REJECT, candidate("a", "match"), True),
        (Choice.REJECT, candidate("b", "review"), True),
        (Choice.UNSURE, candidate("b", "match"), True),
        (Choice.ACCEPT, candidate("b", "match", work="work-a"), False),
        (Choice.ACCEPT, candidate("b", "review"), False),
        (Choice.ACCEPT, candidate("b", "review", "tie"), True),
        (Choice.ACCEPT, candidate("b", "match"), True),
    ],
)
def test_only_what_the_reviewer_did_not_see_overturns_a_decision(choice, new, returns):
    shown = {"verdict": "review", "candidates": [candidate("a", "review", work="work-a")]}
    chosen = ("a", "work-a") if choice == Choice.ACCEPT else (None, None)
    decision = Decision("id", "item", choice, *chosen, None, "x", "then", None, shown)
    assert bool(conflict_with(decision, [new])) == returns


def test_a_returned_item_and_an_unmatched_one_move_as_they_are(store, tmp_path):
    item_id = put(store, "one")
    store.decide(item_id, "x", Choice.REJECT)
    put(store, "one", likely="c")
    kept = Upload("two", "other", False, None, None, {}, "en", None, "no_match", "weak", "f", 1)
    store.put(kept, [], LINES, screening={"version": "1"}, unmatched=True)
    assert (store.backlog()[0], store.get(item_id).returned.song_id) == (1, "c")
    with closing(stocked(str(tmp_path / "other"))) as other:
        moved = ReviewQueue(other.database)
        moved.restore(json.loads(json.dumps(list(store.rows()))))
        for state in ("pending", "unmatched"):
            assert list(moved.items(state)) == list(store.items(state)) != []
