import logging
from dataclasses import replace
from itertools import accumulate

import pytest

from singable.lyrics import parse_lyrics
from singable.lyrics.splitting import LONGEST_PIECE, fits
from singable.lyrics.words import split_words
from singable.models.embedded import EmbeddedModels
from singable.models.segmenter.heads import head_for
from singable.models.segmenter.paragraphs import paragraph_splitter
from singable.models.segmenter.word_runs import WordRun


@pytest.fixture(scope="module")
def split(runtime):
    return paragraph_splitter(lambda: runtime.models)


def no_models():
    raise AssertionError("the models were loaded")


def texts(lyrics, split):
    return [line.text for line in parse_lyrics(lyrics, split=split).lines]


def breaks(lines):
    return set(accumulate(len(line.split()) for line in lines))


def test_a_song_as_one_paragraph_gets_its_lines_back(split, songs):
    lines = texts(songs["paper-boats"], None)
    found = texts(" ".join(lines), split)
    assert " ".join(found) == " ".join(lines)
    assert len(breaks(found) ^ breaks(lines)) <= 2


def test_words_alone_find_more_lines_than_the_rule(split, songs):
    errors = {split: 0, None: 0}
    for song in songs.values():
        lines = [line.lower().replace(",", "") for line in texts(song, None)]
        for splitter in errors:
            errors[splitter] += len(breaks(texts(" ".join(lines), splitter)) ^ breaks(lines))
    assert errors[split] < 0.75 * errors[None]


@pytest.mark.parametrize(
    "text",
    [
        "我们把报纸折成船放在门前的小河上" * 12,
        "あめがふるよるにきみをまっている、「ずっと」ー" * 6,
        "ฝนตกลงมาทั้งคืนฉันยังรอเธออยู่ตรงนี้" * 8,
        "비가 내리는 아침 종이배를 접어요 " * 10,
        "la " * 700,
        "a" * 300,
    ],
    ids=["Chinese", "Japanese", "Thai", "Korean", "one word", "no spaces"],
)
def test_nothing_is_lost_or_added_and_every_line_fits(split, text):
    lines = list(split(text, LONGEST_PIECE))
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(line in text and fits(line, LONGEST_PIECE) for line in lines)


@pytest.mark.parametrize("joint", ["\n", " / ", " | ", ""])
def test_breaks_that_can_be_seen_need_no_model(joint):
    lines = ["Paper boats are sailing down the rain,", "Nobody is home", "Call me in the morning"]
    assert texts(joint.join(lines * 2), paragraph_splitter(no_models)) == lines * 2


def test_the_shipped_head_serves_its_own_backbone_only(runtime, tmp_path):
    own_parts = replace(runtime.profile, parts=tmp_path)
    assert head_for(own_parts, runtime.models.recipe.backbone)
    assert head_for(own_parts, "another backbone's digest") is None


def test_without_a_head_the_rule_stands_in_and_says_so(runtime, caplog):
    models = EmbeddedModels(runtime.cache.built_repository())
    with caplog.at_level(logging.WARNING):
        [found] = models.segment([WordRun(split_words("It rains. We sail on"))])
    assert found.argmax() == 1
    assert "pauses and punctuation" in caplog.text
