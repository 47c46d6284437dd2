"""An untrained HTDemucs separates nothing, but passes sound through the real code."""

import json
import sys
import tracemalloc
import wave

import numpy as np
import pytest

from singable.audio import SAMPLE_RATE, Recording, decode_audio
from singable.audio.decoding import stereo_blocks
from singable.errors import CancelledError, LimitExceededError, ModelUnavailableError
from singable.limits import DEFAULT_LIMITS, Limits
from singable.stages import Trace, tracing
from singable.transcription import separation as module
from singable.transcription.separation import Separator

RATE = 44_100
SOURCES = ["drums", "bass", "other", "vocals"]


def save_untrained(folder, sources=SOURCES):
    import torch
    from safetensors.torch import save_file

    htdemucs = pytest.importorskip("demucs.htdemucs")
    sizes = {"channels": 4, "dconv_comp": 2, "t_layers": 1, "t_heads": 2, "segment": 1}
    torch.manual_seed(0)
    state = htdemucs.HTDemucs(sources, **sizes).state_dict()
    for name in filter(lambda name: name.endswith("bias"), state):
        state[name].zero_()  # Or it would give the same hum whatever it heard.
    recipe = {"args": json.dumps([sources]), "kwargs": json.dumps(sizes)}
    save_file(state, folder / "a1.safetensors", {"klass": "demucs.htdemucs.HTDemucs", **recipe})
    (folder / "tiny.yaml").write_text("models: [a1]\n")
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_untrained(tmp_path_factory.mktemp("demucs"))


@pytest.fixture(scope="module")
def separator(model):
    return Separator(model)


def noise(seconds, channels=2, rate=RATE):
    white = np.random.default_rng(0).normal(0, 0.1, (channels, int(seconds * rate) + 4))
    return white[:, 4:] - white[:, :-4]  # Like music, it has no offset.


def write(path, channels, rate=RATE):
    with wave.open(str(path), "wb") as file:
        file.setparams((len(channels), 2, rate, 0, "NONE", ""))
        file.writeframes((np.transpose(channels) * 32_767).astype("<i2").tobytes())
    return path


def difference(one, other):
    return np.linalg.norm(one - other) / np.linalg.norm(other)


def test_streaming_gives_what_demucs_gives_for_the_whole_recording(separator, model, tmp_path):
    import torch
    from demucs.apply import apply_model

    path = write(tmp_path / "a.wav", noise(2.5))
    mix = torch.from_numpy(np.hstack(list(stereo_blocks(path, DEFAULT_LIMITS, RATE))))
    mean, level = mix.mean(), mix.mean(dim=0).std()
    stems = apply_model(module._load(model), (mix[None] - mean) / level, shifts=0)[0] * level
    voice = stems[SOURCES.index("vocals")].numpy()
    peak = np.abs(voice).max()
    whole = decode_audio(write(tmp_path / "whole.wav", voice / peak)) * peak
    before_the_last_chunk = slice(int(2.2 * SAMPLE_RATE))  # which Demucs pads on both sides
    # Differences, because a mean is taken of each chunk here and of the whole there.
    streamed, whole = np.diff(separator.vocals(Recording(path))), np.diff(whole)
    assert difference(streamed[before_the_last_chunk], whole[before_the_last_chunk]) < 0.01


def test_it_is_deterministic_and_batching_changes_nothing(separator, tmp_path, monkeypatch):
    path = write(tmp_path / "a.wav", np.hstack([noise(0.5), np.zeros((2, 2 * RATE)), noise(0.5)]))
    stem = separator.vocals(Recording(path))
    assert np.array_equal(separator.vocals(Recording(path)), stem)
    monkeypatch.setitem(module._CHUNKS_PER_BATCH, "cpu", 3)
    assert difference(separator.vocals(Recording(path)), stem) < 1e-4


@pytest.mark.parametrize(("seconds", "rate"), [(1 / RATE, RATE), (1, 8_000), (1.003, 48_000)])
def test_the_stem_is_as_long_as_the_mix(separator, tmp_path, seconds, rate):
    path = write(tmp_path / "a.wav", noise(seconds, rate=rate), rate)
    stem = separator.vocals(Recording(path))
    assert (stem.shape, stem.dtype) == (decode_audio(path).shape, np.float32)


@pytest.mark.parametrize(
    "gains",
    [[1], [0, 0, 1, 0, 0, 0], [1, -1], [0.05, 0.05]],
    ids=["mono", "the centre of 5.1", "opposite phase", "very quiet"],
)
def test_the_voice_is_heard_wherever_it_is(separator, tmp_path, gains):
    voice = noise(0.9, channels=1)
    usual = separator.vocals(Recording(write(tmp_path / "usual.wav", voice * [[1], [1]])))
    stem = separator.vocals(Recording(write(tmp_path / "a.wav", voice * np.array(gains)[:, None])))
    other = separator.vocals(Recording(write(tmp_path / "other.wav", voice[:, ::-1])))
    assert np.corrcoef(stem, usual)[0, 1] > 0.99 > 0.9 > np.corrcoef(stem, other)[0, 1]


def test_silence_stays_silent_and_only_the_stem_is_held(separator, tmp_path):
    recording = Recording(write(tmp_path / "a.wav", np.zeros((1, 60 * 8_000)), 8_000))
    assert len(recording.samples)  # The mono mix is held already, for listening.
    tracemalloc.start()
    try:
        stem = separator.vocals(recording)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert not stem.any()
    assert peak < 2.5 * stem.nbytes  # The stereo mix alone would be 5.5 times as large.


def test_progress_rises_to_one_and_cancelling_stops_between_chunks(separator, tmp_path):
    path, done = write(tmp_path / "a.wav", noise(2)), []
    separator.vocals(Recording(path), progress=done.append)
    assert done == sorted(done)
    assert done[0] < 0.5 < done[-1] == 1
    done.clear()
    with tracing(Trace(cancelled=lambda: bool(done))), pytest.raises(CancelledError):
        separator.vocals(Recording(path), progress=done.append)
    assert len(done) == 1


def test_a_long_recording_is_refused_before_any_of_it_is_separated(separator, tmp_path):
    path, done = write(tmp_path / "a.wav", noise(7)), []
    with pytest.raises(LimitExceededError):
        separator.vocals(Recording(path, Limits(max_audio_minutes=0.1)), done.append)
    assert not done


def test_a_folder_without_a_usable_model_is_refused(model, tmp_path):
    with pytest.raises(ModelUnavailableError, match=r"one \.yaml file"):
        Separator(tmp_path)
    with pytest.raises(ModelUnavailableError, match="does not separate vocals"):
        Separator(save_untrained(tmp_path, ["drums", "bass"]))
    (tmp_path / "a1.safetensors").write_bytes(b"cut short")
    with pytest.raises(ModelUnavailableError, match="cannot be loaded"):
        Separator(tmp_path)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "demucs.hf", None)
    with pytest.raises(ModelUnavailableError, match=r"singable\[separation\]"):
        Separator(tmp_path)


def test_a_missing_gpu_is_named(model, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(ModelUnavailableError, match="no GPU"):
        Separator(model, device="cuda")
