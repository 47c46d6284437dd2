import shutil
import threading
import wave

import pytest

from singable import Failure, Source
from singable.engine import listening
from singable.engine.listening import listen, listen_ahead, listening_model
from singable.engine.runtime import Runtime
from singable.errors import InvalidInputError, LimitExceededError, UnreadableInputError
from singable.settings import Settings
from singable.stages import Trace, tracing
from singable.transcription import SAMPLE_RATE, decode_audio


@pytest.fixture(scope="module")
def tiny(clean_environment):
    return Runtime(Settings(whisper="openai/whisper-tiny", threads=1))


@pytest.fixture
def clips(examples, tmp_path):
    """The example's first two lines, a file each."""
    samples, sources = decode_audio(examples / "night-train.ogg"), []
    for start in (3, 6.2):
        path = tmp_path / f"{start}.wav"
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            clip = samples[int(start * SAMPLE_RATE) : int((start + 3.2) * SAMPLE_RATE)]
            file.writeframes((clip * 32767).astype("<i2").tobytes())
        sources.append(Source(path.stem, audio=path, language="en"))
    return sources


@pytest.fixture
def decoders(monkeypatch):
    """The thread on which each recording is decoded."""
    threads = []

    def noted(*arguments):
        threads.append(threading.current_thread())
        return decode_audio(*arguments)

    monkeypatch.setattr(listening, "decode_audio", noted)
    return threads


@pytest.mark.parametrize("at_once", [1, 3], ids=["decoded ahead", "heard ahead, as on a GPU"])
def test_recordings_are_prepared_on_other_threads(tiny, clips, decoders, monkeypatch, at_once):
    monkeypatch.setitem(listening.WINDOWS_PER_BATCH, "cpu", at_once)
    heard = [listen(tiny, one.audio, one.language, None) for one in listen_ahead(tiny, clips)]
    assert "night train" in heard[0].lines[0].text
    assert "suitcase" in heard[1].lines[0].text
    assert len(decoders) == 2
    assert threading.current_thread() not in decoders


def test_sources_keep_their_order_and_are_read_no_further_than_needed(tiny, clips, decoders):
    text, failure = Source("typed", "la"), Failure("bad", InvalidInputError("bad"))
    both = Source("both", "la", clips[0].audio)
    sources, read = [text, *clips, failure, both, text], []
    counted = (read.append(source) or source for source in sources)
    passed = listen_ahead(tiny, counted, wanted=lambda source: source.lyrics is None)
    assert [(source, len(read)) for source in passed] == list(
        zip(sources, [1, 3, 4, 4, 5, 6], strict=True)
    )
    assert len(decoders) <= 2
    assert not listening._prepared


def test_what_was_heard_before_is_not_decoded(tiny, clips, decoders, engine):
    catalogue = engine._runtime.catalogue()
    with tracing(Trace()) as trace:
        first = listen(tiny, clips[0].audio, "en", catalogue)
    assert trace.seconds.keys() == {"decode", "listen", "segment"}
    for source in listen_ahead(tiny, clips[:1], catalogue):
        assert listen(tiny, source.audio, "en", catalogue) == first
    assert len(decoders) == 1


def test_a_bad_recording_fails_in_its_turn_under_the_users_limits(examples, tmp_path):
    runtime = Runtime(Settings(max_audio_minutes=0.1))
    text = shutil.copy(examples / "unrelated.txt", tmp_path / "text.mp3")
    sources = [Source("text", audio=text), Source("long", audio=examples / "night-train.ogg")]
    errors = [UnreadableInputError, LimitExceededError]
    for source, error in zip(listen_ahead(runtime, sources), errors, strict=True):
        with pytest.raises(error):
            listen(runtime, source.audio, None, None)


def test_each_way_of_listening_has_its_own_name():
    ways = [{}, {"separation": "htdemucs"}, {"separation": "htdemucs", "hear": "stem"}]
    assert len({listening_model(Runtime(Settings(**way))) for way in ways}) == 3


def test_hearing_a_stem_without_separation_is_refused(clips):
    with pytest.raises(InvalidInputError, match="SINGABLE_SEPARATION"):
        listen(Runtime(Settings(hear="stem")), clips[0].audio, None, None)
