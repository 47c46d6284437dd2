"""Transcription, vocal separation, and identification from recordings."""
