"""Tones, and audio files made of them."""

import av
import numpy as np

from singable.audio import SAMPLE_RATE

PITCH = 440


def tone(seconds, rate, pitch=PITCH):
    return 0.5 * np.sin(2 * np.pi * pitch * np.arange(int(seconds * rate)) / rate)


def audio_frame(channels, rate):
    layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[len(channels)]
    interleaved = np.stack(channels, axis=1).astype(np.float32).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(interleaved, format="flt", layout=layout)
    frame.rate, frame.pts = rate, 0
    return frame


def write(path, channels, rate, codec="pcm_s16le", format=None, **options):
    frame = audio_frame(channels, rate)
    with av.open(path, "w", format, options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout=frame.layout)
        stream.options = {"strict": "experimental"}  # FFmpeg's own Vorbis encoder
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def amplitude(samples, pitch=PITCH):
    return 2 * np.abs(np.fft.rfft(samples[:SAMPLE_RATE]))[pitch] / SAMPLE_RATE
