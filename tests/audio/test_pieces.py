"""Files that were joined, and headers that count only the start of the sound."""

import av
import numpy as np
import pytest
from logs import warnings_in
from sounds import amplitude, audio_frame, tone, write

from singable.audio import SAMPLE_RATE, Recording, decode_audio
from singable.errors import LimitExceededError
from singable.limits import Limits

PITCHES = (300, 500, 700)
UNCOMPRESSED = {
    "wav": ("pcm_s16le", "wav", {}),
    "wav-24": ("pcm_s24le", "wav", {}),
    "wav-8": ("pcm_u8", "wav", {}),
    "wav-float": ("pcm_f32le", "wav", {}),
    "rf64": ("pcm_s16le", "wav", {"rf64": "always"}),
    "w64": ("pcm_s16le", "w64", {}),
    "aiff": ("pcm_s16be", "aiff", {}),
    "caf": ("pcm_s16be", "caf", {}),
    "au": ("pcm_s16be", "au", {}),
}


@pytest.fixture
def encoded(tmp_path):
    def encoded(sound, codec, format, options=None, rate=SAMPLE_RATE, channels=1):
        path = tmp_path / "piece"
        return write(path, [sound] * channels, rate, codec, format, **options or {}).read_bytes()

    return encoded


@pytest.fixture
def decoded(tmp_path):
    def decoded(*contents):
        (tmp_path / "song").write_bytes(b"".join(contents))
        return Recording(tmp_path / "song").samples

    return decoded


def assert_has_each_pitch(samples, seconds=2):
    assert len(samples) / SAMPLE_RATE == pytest.approx(seconds * len(PITCHES), abs=0.4)
    for place, pitch in enumerate(PITCHES):
        assert amplitude(samples[int((place * seconds + 0.6) * SAMPLE_RATE) :], pitch) > 0.3


@pytest.mark.parametrize("counted", [8, 8_000], ids=["hardly any", "a part"])
@pytest.mark.parametrize("kind", UNCOMPRESSED)
def test_sound_past_a_stale_header_is_heard(encoded, decoded, caplog, kind, counted):
    sound = tone(3, SAMPLE_RATE)
    whole, start = (encoded(part, *UNCOMPRESSED[kind]) for part in (sound, sound[:counted]))
    assert np.array_equal(decoded(start, whole[len(start) :]), decoded(whole))
    assert not warnings_in(caplog)


@pytest.mark.parametrize("kind", ["wav", "rf64", "w64", "aiff", "caf"])
def test_a_header_that_counts_no_sound_at_all_is_mended(encoded, decoded, kind):
    sound = tone(3, SAMPLE_RATE)
    whole, one = (encoded(part, *UNCOMPRESSED[kind]) for part in (sound, sound[:8]))
    header = bytearray(one[:-16])
    at, size, order = {
        "wav": (-4, 4, "little"), "rf64": (28, 8, "little"), "w64": (-8, 8, "little"),
        "aiff": (-12, 4, "big"), "caf": (-12, 8, "big"),
    }[kind]  # fmt: skip
    field = slice(at % len(header), at % len(header) + size)
    header[field] = (int.from_bytes(header[field], order) - 16).to_bytes(size, order)
    if kind == "aiff":
        header[4:8] = bytes(4)  # As a program leaves it that writes to a pipe.
    assert np.array_equal(decoded(header, whole[len(header) :]), decoded(whole))


@pytest.mark.parametrize("kind", UNCOMPRESSED)
def test_joined_uncompressed_files_sound_as_one(encoded, decoded, caplog, kind):
    sound = tone(3, SAMPLE_RATE)
    pieces = [encoded(part, *UNCOMPRESSED[kind]) for part in np.split(sound, 6)]
    assert np.array_equal(decoded(*pieces), decoded(encoded(sound, *UNCOMPRESSED[kind])))
    assert not warnings_in(caplog)


def chunk(name, content):
    return name + len(content).to_bytes(4, "little") + content + bytes(len(content) % 2)


PICTURE = np.random.default_rng(0).bytes(9001)


@pytest.mark.parametrize(
    "ending",
    [
        chunk(b"id3 ", PICTURE) + chunk(b"iXML", PICTURE),
        chunk(b"LIST", PICTURE)[:5000],
        b"ID3\3\0\0" + PICTURE,
        b"APETAGEX" + PICTURE,
        bytes(9000),
    ],
    ids=["chunks", "a cut chunk", "ID3", "APE", "padding"],
)
def test_what_follows_the_sound_is_not_heard_as_noise(encoded, decoded, ending):
    wav = encoded(tone(1, SAMPLE_RATE), "pcm_s16le", "wav")
    assert np.array_equal(decoded(wav, ending), decoded(wav))


def test_sound_that_was_appended_after_a_tag_is_heard(encoded, decoded):
    sound = tone(3, SAMPLE_RATE)
    whole, start = (encoded(part, "pcm_s16le", "wav") for part in (sound, sound[:8000]))
    rest = whole[len(start) :]
    for ending in (chunk(b"LIST", PICTURE) + rest, chunk(b"data", rest)):
        assert np.array_equal(decoded(start, ending), decoded(whole))


def piece(codec, format, rate=48_000, channels=2, **options):
    return {
        "codec": codec,
        "format": format,
        "options": options,
        "rate": rate,
        "channels": channels,
    }


JOINED = {
    "Vorbis, rates": [piece("vorbis", "ogg", rate) for rate in (22_050, 44_100, 32_000)],
    "Opus, channels": [piece("libopus", "ogg", channels=count) for count in (1, 2, 1)],
    "Ogg, codecs": [piece(codec, "ogg") for codec in ("vorbis", "libopus", "flac")],
    "Ogg, one serial number": [piece("libopus", "ogg", fflags="bitexact")] * 3,
    "WAV, rates": [piece("pcm_s16le", "wav", rate) for rate in (8_000, 44_100, 16_000)],
    "FLAC": [piece("flac", "flac", rate) for rate in (8_000, 44_100, 44_100)],
    "MP3": [piece("libmp3lame", "mp3", rate) for rate in (44_100, 44_100, 22_050)],
    "MP4": [piece("aac", "mp4")] * 3,
    "FLV": [piece("aac", "flv", 44_100)] * 3,
    "WAV, MP3, Ogg": [piece("pcm_s16le", "wav"), piece("mp3", "mp3"), piece("libopus", "ogg")],
    "MP3, FLAC, WAV": [piece("mp3", "mp3"), piece("flac", "flac"), piece("pcm_s16le", "wav")],
    "WebM": [piece("libopus", "webm")] * 3,
    "TS": [piece("aac", "mpegts")] * 3,
    "TS, PIDs": [piece("aac", "mpegts", mpegts_start_pid=pid) for pid in ("256", "300", "256")],
    "TS, codecs": [piece(codec, "mpegts") for codec in ("aac", "mp2", "ac3")],
    "TS, programmes": [
        piece("mp2", "mpegts", mpegts_start_pid=f"30{n}", mpegts_pmt_start_pid=f"400{n}")
        for n in range(3)
    ],
    "M2TS": [piece(codec, "mpegts", mpegts_m2ts_mode="1") for codec in ("ac3", "eac3", "ac3")],
}


def pieces_of(encoded, kind):
    return [
        encoded(tone(2, settings["rate"], pitch), **settings)
        for pitch, settings in zip(PITCHES, JOINED[kind], strict=True)
    ]


@pytest.mark.parametrize("kind", JOINED)
def test_every_piece_of_a_joined_file_is_heard(encoded, decoded, caplog, kind):
    assert_has_each_pitch(decoded(*pieces_of(encoded, kind)))
    assert not warnings_in(caplog)


def test_a_broadcast_may_begin_within_a_packet(encoded, decoded):
    assert_has_each_pitch(decoded(b"\xff" * 100, *pieces_of(encoded, "TS, PIDs")))


def test_the_streams_of_one_ogg_link_are_not_split(tmp_path):
    with av.open(tmp_path / "a.ogg", "w") as container:
        tracks = [container.add_stream("libopus", rate=48_000, layout="mono") for _ in range(2)]
        for track in tracks:
            frame = audio_frame([tone(2, 48_000)], 48_000)
            container.mux([*track.encode(frame), *track.encode(None)])
    assert len(decode_audio(tmp_path / "a.ogg")) == 2 * SAMPLE_RATE


def test_what_one_piece_lost_is_told_against_the_whole(encoded, decoded, caplog):
    wav = encoded(tone(2, SAMPLE_RATE), "pcm_s16le", "wav")
    assert len(decoded(wav, wav[: -2 * SAMPLE_RATE], wav)) == 5 * SAMPLE_RATE
    assert "1.0 s of 6.0 s were lost" in caplog.text


def test_a_piece_that_cannot_be_read_is_told_and_the_rest_is_heard(encoded, decoded, caplog):
    first, second, third = pieces_of(encoded, "Opus, channels")
    assert len(decoded(first, second[:60], third)) == 4 * SAMPLE_RATE
    assert "1 of its 3 joined recordings broke off, first at 2.0 s" in caplog.text


def test_the_limit_on_length_holds_for_the_pieces_together(encoded, tmp_path):
    (tmp_path / "a.wav").write_bytes(encoded(tone(2, SAMPLE_RATE), "pcm_s16le", "wav") * 5)
    with pytest.raises(LimitExceededError, match="SINGABLE_MAX_AUDIO_MINUTES"):
        decode_audio(tmp_path / "a.wav", Limits(max_audio_minutes=0.1))
