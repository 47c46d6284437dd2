"""Turns sound into lyric lines. The speech model is imported on first use."""

from singable.transcription.transcriber import LISTENING_RULES, Listening, Transcriber, Transcript

__all__ = ["LISTENING_RULES", "Listening", "Transcriber", "Transcript"]
