"""Audio files: their limits, hashes and samples. The decoder is imported on first use."""

from singable.audio.decoding import SAMPLE_RATE, Samples, decode_audio
from singable.audio.recording import Recording

__all__ = ["SAMPLE_RATE", "Recording", "Samples", "decode_audio"]
