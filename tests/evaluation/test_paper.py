import json

import numpy as np
import pytest

from singable.evaluation.paper import PaperProtocol

LINES = {
    "A": "The harbour lights are burning low",
    "B": "My sister keeps a yellow bicycle",
    "C": "Nobody counted seven thousand pigeons",
    "D": "We painted every window in December",
    "E": "Forgive the thunder for its manners",
    "F": "Cold coffee waits beside the telephone",
    "-": "[Instrumental]",
    "o": "oh yeah",
}


@pytest.fixture
def evaluate(open_engine, tmp_path):
    """Songs are (id, work, a letter for each line)."""

    def write(name, songs):
        rows = [
            {"id": id, "work": work, "lyrics": "\n".join(LINES[letter] for letter in letters)}
            for id, work, letters in songs
        ]
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
        return str(tmp_path / name)

    def evaluate(songs, others=None):
        engine, failures = open_engine(tmp_path / "none"), []
        protocol = PaperProtocol(engine, others and write("o.jsonl", others), None, failures.append)
        figures = protocol.evaluate(write("songs.jsonl", songs))
        return figures | {"failed": [failure.query for failure in failures]}

    return evaluate


def test_a_worked_example(evaluate):
    songs = [
        ("short", "x", "AB"),
        ("long", "x", "ABCD"),
        ("hummed", "x", "-"),
        ("rival", "z", "ABBC"),
        ("first", "y", "EF"),
        ("second", "y", "FFE"),
    ]
    ranks = [
        [2, 5],  # short: rival shares more of its lines than long does, and hummed is last
        [2, 5],  # long: rival again, then short
        [4, 5],  # hummed is a miss, with both its versions last. rival has none, and asks nothing.
        [1],  # first and second find each other, and not themselves
        [1],
    ]
    precisions = [(1 / 2 + 2 / 5) / 2, (1 / 2 + 2 / 5) / 2, (1 / 4 + 2 / 5) / 2, 1, 1]
    assert evaluate(songs) == {
        "songs": 6,
        "queries": 6,
        "absent": 1,
        "no_lyrics": 1,
        "map": pytest.approx(np.mean(precisions), abs=1e-4),
        "mr1": np.mean([one[0] for one in ranks]),
        "top1": 2 / 5,
        "failed": [],
    }


def test_every_sung_line_counts_so_that_a_refrain_weighs_more(evaluate):
    query, refrain, verse = ("query", "x", "AAAAB"), ("refrain", "x", "A"), ("verse", "y", "B")
    assert evaluate([query], [refrain, verse])["top1"] == 1
    assert evaluate([("query", "x", "ABBBB")], [refrain, verse])["top1"] == 0


def test_songs_without_lyrics_do_not_find_each_other(evaluate):
    figures = evaluate([("a", "x", "-"), ("b", "x", "o"), ("c", "y", "-"), ("d", "y", "o")])
    assert (figures["no_lyrics"], figures["mr1"], figures["top1"]) == (4, 3, 0)


def test_a_catalogue_adds_candidates_but_never_the_query_again(evaluate):
    others = [("query", "x", "AB"), ("unlabelled", None, "ABC"), ("version", "x", "ADEF")]
    figures = evaluate([("query", "x", "AB")], others)
    assert (figures["songs"], figures["queries"], figures["mr1"]) == (3, 1, 2)


def test_a_repeated_or_unlabelled_row_is_reported_and_left_out(evaluate):
    figures = evaluate([("a", "x", "AB"), ("a", "x", "AB"), ("b", None, "CD")])
    assert (figures["failed"], figures["songs"], figures["map"]) == (["a", "b"], 1, None)
