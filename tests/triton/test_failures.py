"""`TritonModels` when the server is absent, frozen, or not the one that it first met."""

import os
import signal
import socket
import sys
from contextlib import closing, contextmanager

import numpy as np
import pytest

from singable.errors import CancelledError, InvalidInputError, ModelUnavailableError
from singable.lyrics import Line
from singable.models.segmenter.inference import segment_by_rule
from singable.models.segmenter.word_runs import WordRun
from singable.models.triton import TritonModels
from singable.models.triton import connection as triton_connection
from singable.stages import Trace, tracing

LINES = [Line("Paper boats in the rain", "en", 6)]
RUNS = [WordRun(["Paper ", "boats. ", "Morning ", "rain"])]


@contextmanager
def frozen(triton):
    triton.send(signal.SIGSTOP)
    os.waitpid(triton.process.pid, os.WUNTRACED)  # Until then, some threads may still answer.
    try:
        yield
    finally:
        triton.send(signal.SIGCONT)


def connect(url):
    return TritonModels(url, has_whisper=lambda name: True)


def every_call(models):
    return [lambda: models.encode(LINES), lambda: models.segment(RUNS), models.check_ready]


@pytest.mark.parametrize("url", ["", "triton", "http://127.0.0.1:8000", "127.0.0.1:1/v2"])
def test_an_address_of_the_wrong_form_is_explained(url):
    with pytest.raises(ModelUnavailableError, match="give HOST:PORT"):
        connect(url)


@pytest.mark.parametrize("scheme", ["", "grpc://", "grpcs://"])
def test_an_absent_server_is_named(scheme):
    with socket.socket() as closed:  # Bound but not listening, so that it refuses.
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ModelUnavailableError, match=f"Triton at {address} is unavailable"):
            connect(scheme + address)


def test_a_missing_tritonclient_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tritonclient.grpc", None)
    with pytest.raises(ModelUnavailableError, match="`triton` extra"):
        connect("127.0.0.1:0")


@pytest.mark.slow
def test_half_a_character_is_bad_input_not_an_outage(models):
    with pytest.raises(InvalidInputError, match="UTF-8"):
        models.encode([Line("\ud83c", "en", 1)])


@pytest.mark.slow
def test_waiting_ends_when_the_work_is_cancelled(triton, models):
    answers = iter([False, False, False, True])
    with (
        frozen(triton),
        tracing(Trace(cancelled=lambda: next(answers))),
        pytest.raises(CancelledError),
    ):
        models.encode(LINES)
    assert len(models.encode(LINES)) == 1


@pytest.mark.slow
def test_a_frozen_server_is_unavailable(triton, models, monkeypatch):
    monkeypatch.setattr(triton_connection, "PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr(triton_connection, "CONTROL_SECONDS", 0.1)
    with frozen(triton):
        for call in every_call(models):
            with pytest.raises(ModelUnavailableError, match="Deadline"):
                call()


@pytest.mark.slow
def test_another_recipe_is_refused_until_the_first_is_back(
    triton, models, repository, other_repository, eventually
):
    before = models.encode(LINES)
    triton.kill()
    for call in every_call(models):
        with pytest.raises(ModelUnavailableError, match="is unavailable"):
            call()

    triton.serve(other_repository)
    with closing(eventually(lambda: connect(triton.url))) as other:
        other.check_ready()
        assert not np.allclose(other.encode(LINES), before, atol=1e-3)
        assert other.segment(RUNS)[0] == pytest.approx(segment_by_rule(RUNS)[0])
    for call in every_call(models):
        with pytest.raises(ModelUnavailableError, match=f"now serves .* {other.recipe.name}"):
            call()

    triton.serve(repository)
    eventually(models.check_ready)
    assert models.encode(LINES) == pytest.approx(before)
