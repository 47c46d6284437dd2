import pytest

from singable import SingableError
from singable.annotation.model import AnnotationPair, Excerpt
from singable.annotation.pairs import read_annotated
from singable.annotation.tokenisation import text_of, tokens_of, usual_capitals
from singable_export.annotation.corpus import by_sentence, cleaned


def annotations(pairs):
    return [pair.annotation for pair in pairs]


def paired(*texts):
    return [AnnotationPair(Excerpt("a line"), text) for text in texts]


def test_links_alone_and_other_languages_are_dropped():
    kept, dropped = cleaned(
        paired(
            "https://example.org/clip",
            "Watch it here: www.example.org",
            "[this](https://example.org)",
            "Er meint, dass der Zug ohne ihn abgefahren ist und nicht wiederkommt.",
            "그는 기차가 떠났다고 말한다",
            "Money.",
            "He means [the night train](https://example.org) that left him. https://example.org",
        )
    )
    assert annotations(kept) == ["Money.", "He means the night train that left him."]
    assert dropped == {"only a link": 3, "not English": 2}


def test_each_sentence_becomes_a_pair():
    text = 'Dr. Tide met J. Boat in 1999. "It rained." Why? He paid 3.50 for it\nA new paragraph'
    assert annotations(by_sentence(paired(text))) == [
        "Dr. Tide met J. Boat in 1999.",
        '"It rained."',
        "Why?",
        "He paid 3.50 for it",
        "A new paragraph",
    ]


def test_no_song_is_in_two_parts_and_only_training_is_by_sentence(export, rows_file, tmp_path):
    note = "He is on the train. It is late."
    rows = [{"song": f"s{n // 3}", "lyric": f"line {n}", "annotation": note} for n in range(60)]
    shares = "--dev-share", 0.1, "--test-share", 0.2, "--sentences"
    command = "prepare-annotations", rows_file(rows), "--output", tmp_path / "out", *shares
    assert export(*command) == 0
    parts = [read_annotated(tmp_path / f"out/{name}.jsonl") for name in ("train", "dev", "test")]
    songs = [{pair.excerpt.song for pair in part} for part in parts]
    assert list(map(len, songs)) == [14, 2, 4] and len(set.union(*songs)) == 20
    assert list(map(len, parts)) == [14 * 3 * 2, 2 * 3, 4 * 3]
    assert export(*command) == 1


def test_neighbours_come_from_the_same_song(rows_file):
    songs = [("a", "one\ntwo"), ("a", "three\nfour"), ("b", "five")]
    path = rows_file({"song": song, "lyric": text, "annotation": "x"} for song, text in songs)
    around = [(pair.excerpt.before, pair.excerpt.after) for pair in read_annotated(path)]
    assert around == [("", "three"), ("two", ""), ("", "")]


def test_a_spreadsheet_is_read(tmp_path):
    (tmp_path / "p.csv").write_text('Lyric;Annotation;After\r\n"my; whip";his car;go\r\n', "utf-16")
    assert read_annotated(tmp_path / "p.csv") == [
        AnnotationPair(Excerpt("my; whip", after="go"), "his car")
    ]


@pytest.mark.parametrize("row", [{"lyric": "a"}, {"lyric": ["a"], "annotation": "b"}, "text"])
def test_a_bad_row_is_named(rows_file, row):
    with pytest.raises(SingableError, match="row 2"):
        read_annotated(rows_file([{"lyric": "a", "annotation": "b"}, row]))


def test_tokens_become_text_again():
    text = "She says \"I'm ridin' to Leeds\" (twice), for $3.50. 'Tis why."
    assert text_of(tokens_of(text), usual_capitals([text])) == text
