"""Audio to lyric lines. The decoder and the speech model are imported on first use."""

from singable.audio.decoding import SAMPLE_RATE, decode_audio
from singable.audio.probing import check_audio_file
from singable.transcription.transcriber import LISTENING_RULES, Transcriber, Transcript

__all__ = [
    "LISTENING_RULES",
    "SAMPLE_RATE",
    "Transcriber",
    "Transcript",
    "check_audio_file",
    "decode_audio",
]
