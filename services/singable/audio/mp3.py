"""A small MP3 of what the speech model heard, which every browser plays and seeks in exactly."""

import io

from singable.audio.decoding import SAMPLE_RATE, Samples
from singable.stages import cancellable

BITS_PER_SECOND = 32_000
_SAMPLES_AT_A_TIME = 10 * SAMPLE_RATE


def encode_mp3(samples: Samples) -> bytes:
    import av  # Slow to import.

    mp3 = io.BytesIO()
    with av.open(mp3, "w", format="mp3") as file:
        stream = file.add_stream("mp3", rate=SAMPLE_RATE, layout="mono")
        stream.bit_rate = BITS_PER_SECOND
        for start in cancellable(range(0, len(samples), _SAMPLES_AT_A_TIME)):
            block = samples[None, start : start + _SAMPLES_AT_A_TIME]
            frame = av.AudioFrame.from_ndarray(block, format="fltp", layout="mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, start
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return mp3.getvalue()
