import logging
import tracemalloc
import wave

import av
import numpy as np
import pytest

from singable.errors import (
    EmptyInputError,
    InputNotFoundError,
    LimitExceededError,
    UnreadableInputError,
)
from singable.limits import Limits
from singable.transcription import SAMPLE_RATE, decode_audio

PITCH = 440


def tone(seconds, rate, pitch=PITCH):
    return 0.5 * np.sin(2 * np.pi * pitch * np.arange(int(seconds * rate)) / rate)


def write(path, channels, rate, codec="pcm_s16le", layout=None):
    layout = layout or {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[len(channels)]
    interleaved = np.stack(channels, axis=1).astype(np.float32).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(interleaved, format="flt", layout=layout)
    frame.rate, frame.pts = rate, 0
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=rate, layout=layout)
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def write_pcm(path, pcm, rate, channels=1):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(np.asarray(pcm, dtype="<i2").tobytes())
    return path


def amplitude(samples, pitch=PITCH):
    return 2 * np.abs(np.fft.rfft(samples[:SAMPLE_RATE]))[pitch] / SAMPLE_RATE


@pytest.mark.parametrize(
    ("name", "codec", "rate", "channels"),
    [
        ("a.wav", "pcm_s16le", 44_100, 1),
        ("a.wav", "pcm_u8", 8_000, 1),
        ("a.wav", "pcm_f32le", 16_000, 2),
        ("a.aiff", "pcm_s16be", 44_100, 2),
        ("a.flac", "flac", 96_000, 2),
        ("a.flac", "flac", 48_000, 8),
        ("a.mp3", "libmp3lame", 44_100, 2),
        ("a.m4a", "aac", 44_100, 2),
        ("a.m4a", "aac", 48_000, 8),
        ("a.aac", "aac", 44_100, 2),
        ("a.ogg", "libopus", 48_000, 2),
        ("a.webm", "libopus", 48_000, 1),
    ],
)
def test_any_format_becomes_16_khz_mono(tmp_path, caplog, name, codec, rate, channels):
    samples = decode_audio(write(tmp_path / name, [tone(2, rate)] * channels, rate, codec))
    assert samples.dtype == np.float32
    assert samples.shape == pytest.approx((2 * SAMPLE_RATE,), rel=0.03)
    assert amplitude(samples) == pytest.approx(0.5, abs=0.06)
    assert not caplog.records


def test_the_centre_of_a_surround_mix_is_heard_above_the_rest(tmp_path):
    channels = [tone(1, 48_000, pitch) for pitch in (200, 300, PITCH, 60, 500, 600)]
    samples = decode_audio(write(tmp_path / "a.wav", channels, 48_000))
    assert amplitude(samples) > 2 * amplitude(samples, 200) > 0.1
    assert amplitude(samples, 60) < 0.001


def test_opposite_phase_does_not_cancel(tmp_path):
    left = tone(1, 44_100)
    samples = decode_audio(write(tmp_path / "a.wav", [left, -left], 44_100))
    assert amplitude(samples) == pytest.approx(0.5, abs=0.01)


def test_channels_without_a_layout_are_all_heard(tmp_path):
    pitches = range(200, 1300, 100)
    pcm = np.stack([tone(1, 22_050, pitch) for pitch in pitches], axis=1) * 32_767
    samples = decode_audio(write_pcm(tmp_path / "a.wav", pcm, 22_050, len(pitches)))
    assert min(amplitude(samples, pitch) for pitch in pitches) > 0.04


def test_the_format_may_change_midway(tmp_path):
    first = write(tmp_path / "1.aac", [tone(2, 44_100)] * 2, 44_100, "aac")
    second = write(tmp_path / "2.aac", [tone(2, 22_050, 880)], 22_050, "aac")
    (tmp_path / "a.aac").write_bytes(first.read_bytes() + second.read_bytes())
    samples = decode_audio(tmp_path / "a.aac")
    assert amplitude(samples) > 0.4
    assert amplitude(samples[-SAMPLE_RATE:], 880) > 0.4


def test_values_that_are_not_numbers_become_silence(tmp_path):
    sound = tone(1, 44_100)
    sound[[100, 9_000, 20_000]] = np.nan, np.inf, 1e30
    samples = decode_audio(write(tmp_path / "a.wav", [sound, sound], 44_100, "pcm_f32le"))
    assert np.abs(samples).max() <= 1
    assert amplitude(samples) > 0.45


def test_one_sample_is_not_an_error(tmp_path):
    assert len(decode_audio(write_pcm(tmp_path / "a.wav", [1000], 44_100))) <= 1


def test_a_truncated_file_is_decoded_as_far_as_it_goes(tmp_path, caplog):
    path = write(tmp_path / "a.mp3", [tone(10, 44_100)], 44_100, "libmp3lame")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert len(decode_audio(path)) / SAMPLE_RATE == pytest.approx(5, abs=0.1)
    assert caplog.messages == [f"{path} is damaged: 5.0 s of 10.0 s were lost"]


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.m4a", "aac")])
def test_decoding_goes_on_after_damage(tmp_path, caplog, name, codec):
    sound = np.concatenate([tone(8, 44_100), tone(2, 44_100, 880)])
    path = write(tmp_path / name, [sound], 44_100, codec)
    content = bytearray(path.read_bytes())
    fifth = len(content) // 5
    content[2 * fifth : 3 * fifth] = bytes(fifth)
    path.write_bytes(content)
    samples = decode_audio(path)
    assert amplitude(samples[-SAMPLE_RATE:], 880) > 0.4
    [record] = caplog.records
    assert record.levelno == logging.WARNING
    assert "s of 10.0 s were lost" in record.message


@pytest.mark.parametrize(
    ("make", "error"),
    [
        pytest.param(lambda path: None, InputNotFoundError, id="missing"),
        pytest.param(lambda path: path.touch(), EmptyInputError, id="no bytes"),
        pytest.param(lambda path: write_pcm(path, [], 8_000), EmptyInputError, id="no samples"),
        pytest.param(lambda path: path.mkdir(), UnreadableInputError, id="a folder"),
        pytest.param(lambda path: path.write_text("la\n" * 999), UnreadableInputError, id="text"),
        pytest.param(lambda path: path.write_bytes(b"RIFF"), UnreadableInputError, id="a stub"),
    ],
)
def test_a_bad_file_is_named_in_one_line(tmp_path, make, error):
    path = tmp_path / "song.mp3"
    make(path)
    with pytest.raises(error, match=r"\A.*song\.mp3.*\Z"):
        decode_audio(path)


@pytest.mark.parametrize("name", ["list.mp3", "list.m3u8", "list.ffconcat"])
@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.mp3\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "hls"],
)
def test_a_playlist_is_not_audio(tmp_path, name, playlist):
    write(tmp_path / "other.mp3", [tone(1, 44_100)], 44_100, "libmp3lame")
    (tmp_path / name).write_text(playlist)
    with pytest.raises(UnreadableInputError):
        decode_audio(tmp_path / name)


def test_a_large_file_is_refused(tmp_path):
    path = write(tmp_path / "a.wav", [tone(1, 8_000)], 8_000)
    with pytest.raises(LimitExceededError, match="SINGABLE_MAX_AUDIO_BYTES"):
        decode_audio(path, Limits(max_audio_bytes=1_000))


def test_a_long_file_is_refused_before_it_fills_memory(tmp_path):
    path = write(tmp_path / "a.flac", [np.zeros(600 * 8_000)], 8_000, "flac")
    tracemalloc.start()
    try:
        with pytest.raises(LimitExceededError, match="SINGABLE_MAX_AUDIO_MINUTES"):
            decode_audio(path, Limits(max_audio_minutes=0.5))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 60 * SAMPLE_RATE * np.float32().nbytes
