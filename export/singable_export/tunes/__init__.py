"""Trains the tune model on renderings of MIDI files, and writes its graph."""
