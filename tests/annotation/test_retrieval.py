import math

import pytest

from singable import Engine, SingableError, Source
from singable.annotation.model import AnnotationPair, Excerpt
from singable.annotation.retrieval import Examples


def test_the_cosine_worked_by_hand():
    examples = Examples(
        [AnnotationPair(Excerpt(text), "x") for text in ("Night, night train!", "day train")]
    )
    night, train, unseen = 1 + math.log(3 / 2), 1, 1 + math.log(3)
    cosine = 2 * night * night / math.hypot(2 * night, train) / math.hypot(night, unseen)
    assert examples.similarities("night owl").tolist() == pytest.approx([cosine, 0])
    assert examples.similarities("?!").tolist() == [0, 0]


@pytest.fixture(scope="module")
def folder(export, pairs_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("retrieval")
    assert export("train-annotator", "retrieval", pairs_file, "--output", folder) == 0
    return folder


def test_each_line_is_retrieved_or_declined_with_its_reason(folder):
    text = "I want my crib back\nThe tide has turned the boats around\n비가 내리는 아침"
    with Engine.open(annotator=str(folder)) as engine:
        near, far, korean = engine.annotate(Source("song", text))
    assert (near.origin, near.text) == ("retrieved", "He want my house.")
    assert near.retrieved_from == "I want my crib" and "I want my crib" in near.provenance
    assert (far.origin, far.reason, far.text) == ("declined", "nothing_near", None)
    assert (korean.number, korean.reason) == (3, "not_english")


def test_a_few_words_are_not_taken_for_another_language(folder):
    [one] = Engine.open(annotator=str(folder)).annotate(Source("line", "I want her"))
    assert one.origin == "retrieved"


def test_lines_are_chosen_by_number(folder):
    song = Source("song", "I want my crib\nI sold her whip")
    with Engine.open(annotator=str(folder)) as engine:
        assert [one.text for one in engine.annotate(song, [2])] == ["He sold her car."]
        for number in (0, 3):
            with pytest.raises(SingableError, match=f"no line {number}"):
                engine.annotate(song, [number])


def test_a_trained_annotator_is_not_overwritten(export, pairs_file, folder, capsys):
    assert export("train-annotator", "phrases", pairs_file, "--output", folder) == 1
    assert "is taken" in capsys.readouterr().err


@pytest.mark.parametrize("manifest", ["{", '{"format": 2}', '{"format": 1, "kind": "phrases"}'])
def test_a_damaged_annotator_is_named(tmp_path, manifest):
    (tmp_path / "annotator.json").write_text(manifest)
    with pytest.raises(SingableError, match="train it again"):
        Engine.open(annotator=str(tmp_path)).annotate(Source("song", "I want my crib"))
