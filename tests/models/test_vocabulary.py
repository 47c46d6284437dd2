"""The index of the vocabulary must give the very ids that the whole tokenizer does."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models

from singable.lyrics import Line
from singable.models.embedded import EmbeddedModels
from singable.models.repository import RECIPE, TOKENIZER, VOCABULARY
from singable.models.tokens import LineTokenizer
from singable.models.vocabulary import look_up, write_index

LINES = [Line("PAPER BOATS ARE SAILING", "en", 6), Line("비가 내리는 아침 " * 40, "ko", 7)]


@pytest.fixture(scope="module")
def repository(runtime, tmp_path_factory):
    """The real one, without its index."""
    built, folder = runtime.cache.built_repository(), tmp_path_factory.mktemp("repository")
    for name in ("line_encoder", RECIPE):
        (folder / name).symlink_to(built / name)
    return folder


@pytest.fixture(scope="module")
def first_run(repository):
    encoder = EmbeddedModels(repository, threads=1)
    encoder.encode(LINES)
    return encoder


@pytest.fixture(scope="module")
def whole(repository):
    return LineTokenizer(repository / TOKENIZER).whole


def test_a_later_run_gives_the_same_vectors_without_the_whole_tokenizer(
    repository, first_run, monkeypatch
):
    monkeypatch.delattr("singable.models.embedded.LineTokenizer")
    later = EmbeddedModels(repository, threads=1)
    np.testing.assert_array_equal(later.encode(LINES), first_run.encode(LINES))


@settings(derandomize=True, database=None, deadline=None, max_examples=10)
@given(st.lists(st.text(max_size=60) | st.text("aoh!. ▁é夜ー", max_size=60), max_size=30))
@example(["", " ", "Ooooooooh.......", "ﬁｎｅ ①", "a\0b", "𓀀𓀁 x𓀂", "e\u0301\u200d", "\\u0041\"'"])
def test_any_text_gets_the_same_ids(repository, first_run, whole, texts):
    expected = [whole.encode(text).ids for text in texts]
    assert look_up(repository / VOCABULARY, texts) == expected


def test_special_tokens_are_left_to_the_whole_tokenizer(repository, first_run):
    assert look_up(repository / VOCABULARY, ["a</s>b"]) is None


def test_so_is_everything_if_the_index_is_missing_damaged_or_of_no_use(tmp_path):
    index = tmp_path / VOCABULARY
    assert look_up(index, ["a"]) is None
    assert not index.exists()
    index.write_text("damaged")
    assert look_up(index, ["a"]) is None
    write_index(Tokenizer(models.WordLevel({"a": 0}, "a")), index)
    assert look_up(index, ["a"]) is None
