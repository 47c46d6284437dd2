"""The generator on the real server, beside the same graph in this process."""

from contextlib import closing

import numpy as np
import pytest

from singable import Engine, SingableError, Source
from singable.annotation.instruction import DEFAULT_MODEL, Setup
from singable.models.cache import ModelCache
from singable.models.triton.connection import TritonConnection
from singable_export.serving.repository import write_generator
from tests.annotation.conftest import tiny_chat_model  # noqa: F401

pytestmark = pytest.mark.slow

SONG = Source("song", "I sold her whip\nI want my crib")


def test_a_repository_has_no_generator_unless_asked(triton):
    with (
        Engine.open(annotator=DEFAULT_MODEL, triton=triton.url) as engine,
        pytest.raises(SingableError, match="--generator"),
    ):
        engine.annotate(SONG)


def test_triton_writes_what_this_process_does(
    repository,
    triton_process,
    tiny_chat_model,  # noqa: F811
    runtime,
    eventually,
    tmp_path,
):
    model, cache = str(tiny_chat_model()), tmp_path / "cache"
    write_generator(ModelCache(cache, runtime.profile), Setup(model), tmp_path / "models")
    triton_process.serve(tmp_path / "models")
    here = Engine.open(annotator=model, cache=cache).annotate(SONG)
    assert [one.origin for one in here] == ["generated"] * 2 and here[0].text != here[1].text

    with Engine.open(annotator=model, triton=triton_process.url, cache=tmp_path / "none") as engine:
        assert eventually(lambda: engine.annotate(SONG)) == here
    assert not list(tmp_path.glob("none/generator-*"))  # The gateway builds no generator.

    other = Engine.open(annotator=DEFAULT_MODEL, triton=triton_process.url)
    with other, pytest.raises(SingableError, match="of another annotator"):
        other.annotate(SONG)
    endless = {
        "turns": np.array([b"a", b""], object),
        "decoding": np.array([0, 10**6, 0], np.int32),
    }
    connection = TritonConnection(triton_process.url)
    with closing(connection), pytest.raises(SingableError, match="refused the input"):
        connection.infer("generator", [endless])
