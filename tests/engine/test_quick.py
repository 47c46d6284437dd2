"""`quick`: a recording is heard only as far as its verdict needs."""
# ruff: noqa: F811

import shutil
from dataclasses import replace

import numpy as np
import pytest
from sounds import write

from singable import Source, Verdict
from singable.audio import SAMPLE_RATE, decode_audio
from singable.bulk.workers import Identifier
from singable.engine.stopping import is_settled
from singable.lyrics import RawLine, assemble
from singable.stages import Trace, tracing
from tests.cli.conftest import share_models, singable  # noqa: F401
from tests.gateway.conftest import serve, spool  # noqa: F401
from tests.review.conftest import Api

TINY = "openai/whisper-tiny"
SECONDS = 100


@pytest.fixture(scope="module")
def recording(examples, tmp_path_factory):
    """The example twice over."""
    samples = np.tile(decode_audio(examples / "night-train.ogg"), 2)
    return write(tmp_path_factory.mktemp("quick") / "long.wav", [samples], SAMPLE_RATE)


@pytest.fixture(scope="module")
def heard_in_part(recording, open_engine, example_catalogue, tmp_path_factory):
    """A catalogue that has identified the recording quickly, and its answer."""
    folder = shutil.copytree(example_catalogue, tmp_path_factory.mktemp("quick") / "catalogue")
    with open_engine(folder, whisper=TINY, threads=1) as engine:
        return folder, engine.identify(recording, language="en", quick=True)


@pytest.fixture
def catalogue(heard_in_part, tmp_path, monkeypatch):
    monkeypatch.setenv("SINGABLE_WHISPER", TINY)
    monkeypatch.setenv("SINGABLE_THREADS", "1")
    return shutil.copytree(heard_in_part[0], tmp_path / "catalogue")


@pytest.fixture
def tiny(open_engine, catalogue):
    with open_engine(catalogue, whisper=TINY, threads=1) as engine:
        yield engine


def test_a_sure_match_ends_the_listening(heard_in_part, tiny, recording):
    _, answer = heard_in_part
    assert (answer.verdict, answer.matches[0].id) == ("match", "night-train")
    assert 30 < answer.heard_seconds < SECONDS and answer.audio_seconds == SECONDS
    assert answer.options["quick"]
    with tracing(Trace()) as again:
        assert tiny.identify(recording, language="en", quick=True) == answer
    assert not {"decode", "listen"} & again.seconds.keys()


def test_an_absent_song_ends_it_too_and_stays_partial_when_screened_again(tiny, recording, songs):
    tiny.remove("night-train")
    answer = tiny.identify(recording, language="en", quick=True, enqueue=True)
    assert answer.verdict == "no_match" and answer.heard_seconds < SECONDS
    tiny.add(Source("night-train", songs["night-train"]))
    [later] = tiny.rescreen()
    assert (later.verdict, later.options["quick"]) == ("match", True)
    assert (later.heard_seconds, later.audio_seconds) == (answer.heard_seconds, SECONDS)


def test_a_partial_transcript_is_never_taken_for_a_whole_one(heard_in_part, tiny, recording):
    query = tiny.prepare(recording, language="en", quick=True)
    part = query.transcript.to_json()
    assert tiny.catalogue.transcript(query.sha256, tiny.listening_model, "en") is None
    [refused] = tiny.add(Source("part", transcripts=[part]))
    assert f"of {SECONDS} seconds, so give its audio" in str(refused.error)
    sent_back = tiny.identify(Source("part", transcripts=[part]))
    assert sent_back.heard_seconds == heard_in_part[1].heard_seconds

    whole = tiny.identify(query)
    assert (whole.heard_seconds, whole.options["quick"]) == (SECONDS, False)
    tiny.catalogue.put_transcript(query.transcript)  # As a slower quick search would.
    assert tiny.identify(recording, language="en", quick=True).heard_seconds == SECONDS


def test_the_command_says_how_much_it_heard(heard_in_part, singable, recording):
    heard = f"(heard {heard_in_part[1].heard_seconds:.0f} of {SECONDS} s, en): match"
    assert heard in singable("identify", recording, "--quick", "--language", "en").out


def test_the_gateway_and_its_client_pass_it_on(heard_in_part, serve, recording):
    served, heard = serve(whisper=TINY), heard_in_part[1].heard_seconds
    answer = served.client().identify(audio=recording, language="en", quick=True)
    assert (answer.heard_seconds, answer.audio_seconds) == (heard, SECONDS)
    route = "POST identify?name=long.wav&language=en&quick=true"
    answer = Api(served)(route, recording.read_bytes()).json
    assert answer["heard_seconds"] == heard and answer["lyrics"]["lines"]


def test_a_bulk_job_replays_a_quick_answer(heard_in_part, tiny, catalogue, recording, tmp_path):
    worker = Identifier({"catalogue": str(catalogue)}, None, {}, str(tmp_path / "done"), quick=True)
    worker.__dict__["engine"] = tiny
    [answer] = worker([Source("long", audio=recording, language="en")])
    assert answer == heard_in_part[1]
    tiny.add(Source("later", "A song that raises the revision"))
    assert worker([Source("long", audio=recording, language="en")]) == [answer]


@pytest.mark.parametrize(
    ("verdict", "confidence", "coverage", "heard", "length", "lines", "settled"),
    [
        pytest.param("match", 0.999, 0.9, 55, 200, 16, True, id="a sure match"),
        pytest.param("match", 0.999, 0.4, 55, 200, 16, False, id="a quotation among other words"),
        pytest.param("match", 0.8, 0.9, 55, 200, 16, False, id="a narrow match"),
        pytest.param("review", 0.3, 0.9, 150, 200, 16, False, id="a doubt"),
        pytest.param("no_match", 0.0005, 0, 55, 200, 16, True, id="nothing alike"),
        pytest.param("no_match", 0.0005, 0, 55, 200, 2, False, id="too few words to say"),
        pytest.param("no_match", 0.0005, 0, 55, 3600, 16, False, id="a minute of an hour"),
        pytest.param("no_match", 0.03, 0, 55, 200, 16, False, id="a faint likeness"),
        pytest.param("no_match", None, 0, 55, 200, 16, False, id="no calibration"),
    ],
)
def test_when_a_verdict_is_settled(
    heard_in_part, songs, verdict, confidence, coverage, heard, length, lines, settled
):
    _, answer = heard_in_part
    best = replace(answer.matches[0], confidence=confidence, query_coverage=coverage)
    answer = replace(
        answer, verdict=Verdict(verdict), matches=(best,), heard_seconds=heard, audio_seconds=length
    )
    lyrics = assemble(map(RawLine, songs["paper-boats"].splitlines()[:lines]), "en")
    assert is_settled(answer, lyrics) is settled
