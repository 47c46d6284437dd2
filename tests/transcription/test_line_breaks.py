import pytest

from singable.lyrics.model import RawLine
from singable.lyrics.words import split_words
from singable.models.segmenter.inference import segment_by_rule
from singable.transcription.heard_words import Word
from singable.transcription.line_breaks import break_into_lines, word_run

ENGLISH = [
    "we fold our little paper boats at dawn ",
    "and take them out into the morning rain ",
    "the water runs along the street so fast ",
    "it pulls them past the houses and away ",
    "we never know how far they will go ",
    "before they reach the open sea at last ",
]
CHINESE = [
    *("我们把纸折成小船", "带着它们走进雨里", "河水沿着街道奔跑"),
    *("经过一座一座房子", "不知还要漂多么远", "最后才能看见大海"),
]


def sung(lines, pause=1.0, probability=0.8):
    words, time = [], 0.0
    for line in lines:
        for text in split_words(line):
            words.append(Word(text, time, time + 0.4, probability))
            time += 0.4
        time += pause
    return words


def lines_of(windows, segmenter):
    judged = [(words, segmenter([word_run(words, words[0].start)])[0]) for words in windows]
    return break_into_lines(judged, segmenter)


@pytest.fixture(params=["rule", "model"])
def segmenter(request, runtime):
    return segment_by_rule if request.param == "rule" else runtime.models.segment


@pytest.mark.parametrize("lines", [ENGLISH, CHINESE], ids=["English", "Chinese"])
def test_48_words_with_a_pause_after_every_eighth_are_six_lines(lines, segmenter):
    words = sung(lines)
    assert len(words) == 48
    assert [line.text for line in lines_of([words], segmenter)] == [x.strip() for x in lines]


@pytest.mark.parametrize("edge", [20, 24], ids=["within a line", "between lines"])
def test_the_edge_of_a_window_moves_no_break(edge, segmenter):
    words = sung(ENGLISH)
    found = lines_of([words[:edge], words[edge:]], segmenter)
    assert [line.text for line in found] == [line.strip() for line in ENGLISH]


def test_a_long_rest_ends_even_a_short_line():
    found = lines_of([sung(["and ", "so "], pause=8)], segment_by_rule)
    assert [line.text for line in found] == ["and", "so"]


def test_a_line_has_its_words_times_and_their_mean_probability():
    words = [Word("Paper ", 1, 2, 0.9), Word("boats ", 2, 3.5, 0.5)]
    assert lines_of([words], segment_by_rule) == [RawLine("Paper boats", 1, 3.5, 0.7)]
