"""A dry run says what `add` would do, and does none of it."""

import pytest

from singable import Engine, Failure, Source
from singable.catalogue import StoredTranscript
from singable.files import file_digest
from singable.lyrics import RawLine

FERRY = "The ferry leaves at seven\nThe gulls are on the rail"
ROWS = f"""id,Title,Publisher,Lyrics
new,Ferry,,"{FERRY}"
new,,Quay Songs,
night-train,The Night Train,Quay Songs,
paper-boats,Paper Boats,,
silent,,,[Instrumental]
unknown,Kite,,
"""


def outcomes(results):
    return [one.error.code if isinstance(one, Failure) else one.status for one in results]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def no_models(tmp_path):
    """Settings with a model cache that is not there, and that opening any model would make."""
    return {"cache": tmp_path / "no-models"}


def test_it_foretells_each_result_and_writes_nothing(engine, catalogue, folder, no_models):
    folder({"a.csv": ROWS})
    before = files_in(catalogue)
    with Engine.open(catalogue, **no_models) as dry:
        planned = dry.add("a.csv", dry_run=True)
    assert files_in(catalogue) == before
    assert not no_models["cache"].exists()
    assert outcomes(planned) == ["added", "updated", "updated", "unchanged", "no_lyrics", "invalid"]
    assert [one.changes for one in planned[:4]] == [(), ("Publisher",), ("title", "Publisher"), ()]
    assert outcomes(engine.add("a.csv")) == outcomes(planned)


def test_it_counts_only_the_listening_that_is_needed(track, tmp_path, no_models):
    track("in/heard.flac", seconds=2)
    track("in/same sound.flac", seconds=2)
    track("in/tagged.flac", LYRICS=FERRY)
    track("in/with a file.flac", FERRY)
    (tmp_path / "in" / "z.mp3").write_text("not audio")
    with Engine.open(tmp_path / "new", **no_models) as engine:
        *planned, refused = engine.add("in", dry_run=True)
    assert [one.listening_seconds for one in planned] == [2, 0, 0, 0]
    assert refused.error.code == "unreadable"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in"]


def test_a_recording_that_was_heard_before_needs_no_listening(engine, track):
    path = track("a.flac", seconds=1)
    heard = StoredTranscript(
        file_digest(path), engine.listening_model, "en", None, (RawLine(FERRY),)
    )
    engine.catalogue.put_transcript(heard)
    assert [one.listening_seconds for one in engine.add(path, dry_run=True)] == [0]


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_blocked_track_stays_out_but_leaves_its_name_to_other_albums(
    engine, track, songs, dry_run
):
    engine.add(track("A/01 Intro.mp3", FERRY).parent)
    engine.remove("01 Intro", block=True)
    track("B/01 Intro.mp3", songs["spare-key"], seconds=0.2)
    results = [*engine.add("A", dry_run=dry_run), *engine.add("B", dry_run=dry_run)]
    results += engine.add(Source("01 Intro", songs["spare-key"]), dry_run=dry_run)
    assert outcomes(results) == ["blocked", "added", "blocked"]
    assert results[1].id == "B/01 Intro"
