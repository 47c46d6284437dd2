"""Songs that share an id within one `add`."""

import json

import pytest

from singable.sources import Failure, Source, read_delivery


@pytest.fixture
def deliver(tmp_path, monkeypatch):
    """Writes files, and gives the id of each song in them or the message of its failure."""
    monkeypatch.chdir(tmp_path)

    def deliver(files, *more):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            is_rows = isinstance(content, list)
            (tmp_path / name).write_text(
                "\n".join(map(json.dumps, content)) if is_rows else content
            )
        items = read_delivery([".", *more])
        return [str(one.error) if isinstance(one, Failure) else one.id for one in items]

    return deliver


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"lyrics": "other"}, "lyrics"),
        ({"title": "Other"}, "title"),
        ({"isrc": "X2"}, "field 'isrc'"),
        ({"audio": "other.mp3"}, "audio"),
    ],
)
def test_a_row_that_contradicts_an_earlier_one_is_refused_with_both_places(deliver, change, name):
    row = {"id": "a", "lyrics": "la", "title": "A", "isrc": "X1", "audio": "a.mp3"}
    *songs, refusal, again = deliver({"x.jsonl": [{"id": "b"}, row, {"id": "a "} | change, row]})
    assert [*songs, again] == ["b", "a", "a"]
    assert refusal.startswith("x.jsonl row 3: the id 'a' is also given by x.jsonl row 2")
    assert f"different {name}" in refusal


def test_a_label_is_compared_with_the_input_that_gave_it(deliver):
    files = {"a.txt": "la", "b.jsonl": [{"id": "a", "lyrics": "la", "title": "A"}]}
    *songs, refusal = deliver(files, Source("a", "la", title="B"))
    assert songs == ["a", "a"]
    assert refusal.startswith("input 2: the id 'a' is also given by b.jsonl row 1")


def test_files_of_one_name_are_one_song_unless_their_content_differs(deliver):
    files = {"a/x.flac": "1", "b/x.flac": "1", "c/x.flac": "2", "c/x.lrc": "la", "c/x.mp3": "3"}
    assert deliver(files) == ["a/x", "a/x", "c/x"]


@pytest.mark.parametrize("replace", [False, True])
def test_add_keeps_the_first_of_two_songs_with_one_id(engine, songs, tmp_path, replace):
    rows = [{"id": "a", "lyrics": songs[name]} for name in ("paper-boats", "night-train")]
    (file := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    _, second = engine.add(file, replace=replace)
    assert engine.song("a").lyrics == songs["paper-boats"]
    assert second.error.code == "id_taken"
