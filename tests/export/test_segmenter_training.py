import json

import numpy as np
import pytest
from typer.testing import CliRunner

from singable.engine.runtime import Runtime
from singable.errors import EmptyInputError, InvalidInputError
from singable.lyrics.words import split_words
from singable.models.segmenter.cues import plain_words
from singable.models.segmenter.heads import recipe_of
from singable.models.segmenter.word_runs import WordRun, line_ends
from singable.settings import Settings
from singable.sources import Source
from singable_export.cli import app
from singable_export.segmenter.labels import UNKNOWN, labelled_lyrics, labels_for, read_songs
from singable_export.segmenter.noise import as_heard, as_pasted, misheard

LYRICS = "We fold our little paper boats (ooh)\nAnd take them out, into the rain\n雨が降る"
SONG = labelled_lyrics(Source("boats", LYRICS))


def test_heard_words_take_their_labels_from_the_lyrics():
    heard = split_words("Thanks for our little paper goats, ooh, and take them out")
    assert labels_for(heard, SONG).tolist() == [UNKNOWN, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0]


def test_line_times_are_shared_among_the_words():
    times = labelled_lyrics(
        Source("a", "[00:01.00]one two\n[00:03.00]six ten\n[00:05.00]")
    ).run.times
    assert times == pytest.approx(np.array([[1, 2], [2, 3], [3, 4], [4, 5]]))


def test_a_word_with_no_time_is_left_out_and_its_line_still_ends():
    sung = split_words("we fold our little paper boats and take them out")
    words = [{"text": text, "start": at, "end": at + 1} for at, text in enumerate(sung)]
    passage = labelled_lyrics(Source("boats", LYRICS, fields={"words": words}))
    assert "".join(passage.run.words) == "We fold our little paper boats And take them out, "
    assert np.flatnonzero(passage.labels).tolist() == [5, 9]


def test_bad_training_data_is_named(tmp_path):
    with pytest.raises(InvalidInputError, match=r"boats: `words` must be"):
        labelled_lyrics(Source("boats", LYRICS, fields={"words": ["we", "fold"]}))
    (tmp_path / "song.txt").write_text("Only one line")
    with pytest.raises(EmptyInputError, match="broken into lines"):
        read_songs([str(tmp_path)])


@pytest.mark.parametrize("manner", [as_pasted, as_heard])
def test_noise_never_changes_what_the_backbone_read(manner):
    chance = np.random.default_rng(0)
    for _ in range(50):
        passage = misheard(SONG, chance)
        run = manner(passage, chance)
        assert plain_words(run.words) == plain_words(passage.run.words)
        assert run.times is None or (np.diff(run.times.ravel()) >= -1e-9).all()


@pytest.mark.slow
def test_one_command_trains_a_head_that_then_serves(tiny_backbone, examples, songs, tmp_path):
    rows = [{"id": name, "lyrics": lyrics, "language": "en"} for name, lyrics in songs.items()]
    sung = next(row for row in rows if row["id"] == "night-train")
    sung["audio"] = str(examples / "night-train.ogg")
    manifest, parts = tmp_path / "songs.jsonl", tmp_path / "parts"
    manifest.write_text("\n".join(map(json.dumps, rows)))
    command = ["train-segmenter", manifest, "--output", parts, "--backbone", tiny_backbone]
    result = CliRunner().invoke(app, [*map(str, command), "--steps", "60"])
    assert result.exit_code == 0, result.exception

    recipe = recipe_of(parts / "segmenter.safetensors")
    assert (recipe.backbone, recipe.whisper) == (str(tiny_backbone), "openai/whisper-small")
    settings = Settings(backbone=str(tiny_backbone), trained_parts=parts, cache=tmp_path / "cache")
    words = split_words("the wind is in the trees Nobody waits for me at home The night is long")
    [found] = Runtime(settings).models.segment([WordRun(words)])
    assert line_ends(words, found) == [6, 12, 16]
    assert list(settings.cache.glob("segmenter-*/line_segmenter/1/model.onnx"))
