import logging
import re
import tracemalloc
import wave

import av
import numpy as np
import pytest
from logs import warnings_in
from sounds import PITCH, amplitude, audio_frame, tone, write

from singable.audio import SAMPLE_RATE, Recording
from singable.errors import (
    EmptyInputError,
    InputNotFoundError,
    LimitExceededError,
    UnreadableInputError,
)
from singable.limits import DEFAULT_LIMITS, Limits

CODECS = {
    **{"a.wav": "pcm_s16le", "a.aiff": "pcm_s16be", "a.flac": "flac", "a.mp3": "libmp3lame"},
    **{"a.m4a": "aac", "a.aac": "aac", "a.ogg": "libopus", "a.webm": "libopus"},
}


def decode_audio(path, limits=DEFAULT_LIMITS):
    return Recording(path, limits).samples


def write_pcm(path, pcm, rate, channels=1):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(np.asarray(pcm, dtype="<i2").tobytes())
    return path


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
        ("a.m4a", "alac", 192_000, 6),
        ("a.ts", "ac3", 48_000, 6),
        ("a.ogg", "vorbis", 44_100, 2),
        ("a.opus", "libopus", 48_000, 2),
        ("a.webm", "libopus", 48_000, 1),
    ],
)
def test_any_format_becomes_16_khz_mono(tmp_path, caplog, name, codec, rate, channels):
    samples = decode_audio(write(tmp_path / name, [tone(2, rate)] * channels, rate, codec))
    assert samples.dtype == np.float32
    assert samples.shape == pytest.approx((2 * SAMPLE_RATE,), rel=0.03)
    assert amplitude(samples) == pytest.approx(0.5, abs=0.06)
    assert not warnings_in(caplog)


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


def test_silence_is_not_an_error(tmp_path):
    samples = decode_audio(write_pcm(tmp_path / "a.wav", [0] * 16_000, 8_000, channels=2))
    assert (len(samples), samples.any()) == (SAMPLE_RATE, False)


def test_one_sample_is_not_an_error(tmp_path):
    assert len(decode_audio(write_pcm(tmp_path / "a.wav", [1000], 44_100))) <= 1


def lost_seconds(caplog):
    [record] = warnings_in(caplog)
    assert record.levelno == logging.WARNING
    return float(re.search(r"is damaged: (?:anything after )?([\d.]+) s", record.message)[1])


@pytest.mark.parametrize("name", ["a.mp3", "a.wav", "a.aiff", "a.flac", "a.ogg", "a.webm"])
def test_a_truncated_file_is_decoded_as_far_as_it_goes(tmp_path, caplog, name):
    path = write(tmp_path / name, [tone(8, 48_000)], 48_000, CODECS[name])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert len(decode_audio(path)) / SAMPLE_RATE == pytest.approx(4, abs=1.1)
    assert lost_seconds(caplog) == pytest.approx(4, abs=1.1)


def with_a_hole(path, **options):
    """Ten seconds, of which the last two are an octave higher and the fifth and sixth are lost."""
    sound = np.concatenate([tone(8, 48_000), tone(2, 48_000, 880)])
    sound += np.random.default_rng(0).normal(0, 0.02, len(sound))
    content = bytearray(write(path, [sound], 48_000, CODECS[path.name], **options).read_bytes())
    fifth = len(content) // 5
    content[2 * fifth : 3 * fifth] = bytes(fifth)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.flac", {}), ("a.m4a", {}), ("a.ogg", {}), ("a.mp3", {}), ("a.mp3", {"write_xing": "0"})],
)
def test_what_follows_damage_keeps_its_time(tmp_path, caplog, name, options):
    samples = decode_audio(with_a_hole(tmp_path / name, **options))
    assert amplitude(samples[int(8.6 * SAMPLE_RATE) :], 880) > 0.4
    assert 1.5 < lost_seconds(caplog) < 4.1  # Ogg loses whole pages of a second.


def test_damage_to_bare_aac_is_told_from_its_size(tmp_path, caplog):
    assert amplitude(decode_audio(with_a_hole(tmp_path / "a.aac"))[-SAMPLE_RATE:], 880) > 0.4
    assert lost_seconds(caplog) == pytest.approx(2, abs=0.5)


def test_an_mp4_cut_before_its_index_is_called_damaged(tmp_path):
    path = write(tmp_path / "a.m4a", [tone(2, 48_000)], 48_000, "aac")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UnreadableInputError, match="cut short"):
        decode_audio(path)


def video(path, pitches):
    """A second of pictures with a track for each pitch, of which the last is the default."""
    with av.open(path, "w") as container:
        pictures = container.add_stream("mpeg4", rate=1, width=16, height=16)
        tracks = [container.add_stream("aac", rate=48_000, layout="mono") for _ in pitches]
        for track in tracks:
            track.disposition = av.stream.Disposition.default.value * (track is tracks[-1])
        blank = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
        container.mux([*pictures.encode(blank), *pictures.encode(None)])
        for track, pitch in zip(tracks, pitches, strict=True):
            frame = audio_frame([tone(1.1, 48_000, pitch)], 48_000)
            container.mux([*track.encode(frame), *track.encode(None)])
    return path


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mov"])
def test_a_video_gives_its_default_track(tmp_path, caplog, name):
    assert amplitude(decode_audio(video(tmp_path / name, [200, PITCH]))) > 0.4
    assert not warnings_in(caplog)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_silent_default_track_gives_way_to_one_with_sound(tmp_path, caplog, name):
    caplog.set_level(logging.INFO)
    assert amplitude(decode_audio(video(tmp_path / name, [0, PITCH, 0]))) > 0.4
    assert "3 audio tracks: only track 2 is heard" in caplog.text


def test_a_video_without_sound_says_so(tmp_path):
    with pytest.raises(UnreadableInputError, match="no audio track"):
        decode_audio(video(tmp_path / "a.mp4", []))


@pytest.mark.parametrize(
    ("make", "error"),
    [
        pytest.param(lambda path: None, InputNotFoundError, id="missing"),
        pytest.param(lambda path: path.touch(), EmptyInputError, id="no bytes"),
        pytest.param(lambda path: write_pcm(path, [], 8_000), EmptyInputError, id="no samples"),
        pytest.param(lambda path: write_pcm(path, [1] * 999, 1), UnreadableInputError, id="1 Hz"),
        pytest.param(
            lambda path: write_pcm(path, [1] * 999, 8_000, 333),
            UnreadableInputError,
            id="333 channels",
        ),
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


@pytest.mark.parametrize("name", ["a.flac", "a.mp3", "a.m4a", "a.ogg", "a.ts"])
def test_a_long_file_is_refused_without_being_decoded(tmp_path, name):
    path = write(tmp_path / name, [tone(12, 8_000)], 8_000, CODECS.get(name, "aac"))
    with pytest.raises(LimitExceededError, match="SINGABLE_MAX_AUDIO_MINUTES"):
        Recording(path, Limits(max_audio_minutes=0.1))
    assert len(decode_audio(path, Limits(max_audio_minutes=0.2))) >= 12 * SAMPLE_RATE


def test_a_header_that_understates_the_length_does_not_get_past_the_limit(tmp_path):
    path = write(tmp_path / "a.flac", [np.zeros(600 * 8_000)], 8_000, "flac")
    content = bytearray(path.read_bytes())
    content[22:26] = (8_000).to_bytes(4)  # The count of samples.
    path.write_bytes(content)
    limits = Limits(max_audio_minutes=0.5)
    Recording(path, limits)
    tracemalloc.start()
    try:
        with pytest.raises(LimitExceededError, match="SINGABLE_MAX_AUDIO_MINUTES"):
            decode_audio(path, limits)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 60 * SAMPLE_RATE * np.float32().nbytes


def test_a_header_that_overstates_the_length_is_not_refused(tmp_path):
    path = write(tmp_path / "a.flac", [tone(20, 8_000)], 8_000, "flac")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert len(decode_audio(path, Limits(max_audio_minutes=0.2))) > 0


@pytest.mark.parametrize(
    ("name", "codec", "gain"),
    [
        *[
            ("a.wav", "pcm_f32le", 2**15),
            ("a.wav", "pcm_f64le", 2**31),
            ("a.caf", "pcm_f32be", 128),
        ],
        *[
            ("a.wav", "pcm_s24le", 10**-2),
            ("a.wav", "pcm_s16le", 10**-3),
            ("a.wav", "pcm_f32le", 10**-4),
        ],
    ],
)
def test_sound_at_an_odd_level_is_brought_to_a_usual_one(tmp_path, name, codec, gain):
    sound = gain * np.concatenate([tone(1, 16_000), tone(1, 16_000) / 4])
    sound[-50] = 1  # A click.
    recording = Recording(write(tmp_path / name, [sound], 16_000, codec))
    loud, soft = map(amplitude, recording.samples.reshape(2, -1))
    assert (loud, soft) == pytest.approx((0.2, 0.05), rel=0.1)
    assert next(recording.stereo_blocks(44_100)).max() == pytest.approx(0.2, rel=0.2)


def test_the_hiss_of_a_silent_recording_is_not_made_loud(tmp_path):
    dither = np.random.default_rng(0).integers(-1, 2, 48_000)
    assert np.abs(decode_audio(write_pcm(tmp_path / "a.wav", dither, 16_000))).max() < 1e-4


def test_an_ordinary_level_is_left_exactly_as_it_is(tmp_path):
    pcm = (tone(1, 16_000) * 4000).astype(int)
    assert (decode_audio(write_pcm(tmp_path / "a.wav", pcm, 16_000)) == pcm / 2**15).all()
