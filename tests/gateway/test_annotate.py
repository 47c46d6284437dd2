"""Annotate, through the clients and the command."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import pytest
from servers import until

from singable import Source
from singable.annotation.model import AnnotationPair, Excerpt
from singable.annotation.pairs import write_annotated
from singable.annotation.retrieval import save_retrieval
from singable_client import AsyncClient, RequestError, Song
from tests.cli.conftest import singable  # noqa: F401

MEANING = "He is [b]leaving :train: tonight."


@pytest.fixture
def line(engine):
    return engine.lyrics(engine.song("night-train")).lines[1].text


@pytest.fixture
def annotator(line, tmp_path):
    save_retrieval(
        [AnnotationPair(Excerpt(line, song="Night Train"), MEANING)], tmp_path / "annotator"
    )
    return str(tmp_path / "annotator")


def test_it_answers_as_the_engine_does(serve, annotator, line, songs):
    served = serve(annotator=annotator)
    client, engine = served.client(), served.gateway.engine
    wanted = list(map(asdict, engine.annotate(Source("a", songs["night-train"]), [2, 1])))
    assert [one["origin"] for one in wanted] == ["retrieved", "declined"]
    for song in ({"song": Song("a", songs["night-train"])}, {"song_id": "night-train"}):
        found = client.annotate(**song, lines=[2, 1])
        assert list(map(asdict, found.explanations)) == wanted
    assert "explain" in found.trace.stages

    async def ask():
        async with AsyncClient(served.address) as other:
            return await other.annotate(line)

    assert asyncio.run(ask()).explanations[0].retrieved_from == line
    for bad, code in [
        ({"song": line, "lines": [-1]}, "invalid"),
        ({"song": " "}, "no_lyrics"),
        ({"song": "la " * 400_000}, "limit_exceeded"),
        ({"song_id": "nothing"}, "song_not_found"),
    ]:
        with pytest.raises(RequestError) as refusal:
            client.annotate(**bad)
        assert refusal.value.code == code


def test_the_default_sends_its_glosses(serve):
    [one] = serve().client().annotate("She kicked the bucket at last").explanations
    assert (one.origin, one.text) == ("glossed", "She died at last")
    assert [(gloss.term, gloss.meaning) for gloss in one.glosses] == [("kicked the bucket", "died")]


def test_withheld_lines_are_neither_shown_nor_paraphrased(serve, annotator, line):
    client = serve(annotator=annotator, withhold_lyrics=True).client()
    [stored] = client.annotate(song_id="night-train", lines=[2]).explanations
    assert (stored.line, stored.text, stored.reason) == (None, None, "withheld")
    [own] = client.annotate(line).explanations
    assert (own.text, own.retrieved_from, own.retrieved_song) == (MEANING, None, "Night Train")


def test_it_needs_a_key_and_keeps_to_its_own_lane(serve, annotator, line, tmp_path):
    (tmp_path / "keys").write_text("me read 0123456789abcdef")
    lanes = {"annotation_queue": 0, "text_workers": 1, "text_queue": 0}
    served = serve(annotator=annotator, api_keys_file=tmp_path / "keys", **lanes)
    with pytest.raises(RequestError, match="API key"):
        served.client().annotate(line)
    client, release = served.client(api_key="0123456789abcdef"), served.hold("annotate")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(client.annotate, line)
        until(lambda: served.gateway.annotation.running)
        with pytest.raises(RequestError, match="annotation queue is full"):
            client.annotate(line)
        assert client.identify(line).matches
        release.set()
        assert first.result().explanations[0].origin == "retrieved"


def test_the_command_prints_the_same_here_and_through_a_gateway(
    singable,  # noqa: F811
    serve,
    annotator,
    line,
    recording,
    caplog,
):
    caplog.set_level("CRITICAL", "singable.gateway")
    served = serve(annotator=annotator)
    heard = recording, "no such file.txt", "--id", "night-train", "--line", 2, "--json"
    runs = []
    for arguments in ([line], heard):
        runs.append(singable("annotate", *arguments, "--annotator", annotator))
        assert singable("annotate", *arguments, "--server", served.address) == runs[-1]
    assert MEANING in runs[0].out and "Retrieved from" in runs[0].out
    take, missing, stored = runs[1].rows
    assert take["explanations"] == stored["explanations"] and runs[1].status == 1
    assert missing["error"]["code"] == "not_found"


def test_the_evaluation_scores_an_annotator_and_the_unchanged_input(singable, annotator, line):  # noqa: F811
    pairs = Path(annotator).with_name("test.jsonl")
    write_annotated([AnnotationPair(Excerpt(line), MEANING)], pairs)
    [own] = singable("evaluate", "annotation", pairs, "--annotator", annotator, "--json").rows
    [copy] = singable("evaluate", "annotation", pairs, "--unchanged", "--json").rows
    assert (own["bleu"], own["retrieved"], copy["length_ratio"]) == (100, 1, 1)
    assert copy["ibleu"] < 0
