"""Scores to learn from: a melody and its accompaniment, as notes."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from singable_export.shipped.data import EvaluationData

Notes = NDArray[np.float64]  # A row for each note: its start, its end and its MIDI pitch.

SHORTEST_MELODY = 20
USUAL_NOTE_SECONDS, MELODY_PITCH, ACCOMPANIMENT_PITCH = 0.5, 68, 56


@dataclass(frozen=True, slots=True)
class Score:
    """A piece whose usual note lasts half a second, with its melody near the soprano's range."""

    melody: Notes
    accompaniment: Notes

    @property
    def seconds(self) -> float:
        return float(self.melody[:, 1].max())

    def played(self, start: float, seconds: float, tempo: float, shift: int) -> "Score":
        """So many seconds from `start` on, at `tempo` times the speed and transposed."""

        def part(notes: Notes) -> Notes:
            moved = (notes - [start, start, -shift]) / [tempo, tempo, 1]
            moved = moved[(moved[:, 1] > 0.05) & (moved[:, 0] < seconds)]
            moved[:, :2] = moved[:, :2].clip(0, seconds)
            return np.asarray(moved)

        return Score(part(self.melody), part(self.accompaniment))


def training_scores(data: EvaluationData) -> Iterator[Score]:
    """The hymns of which the data has no recording, in either split, and the folk melodies."""
    recorded = data.rows("tunes/hymns/manifest.jsonl")
    held_out = {name for row in recorded for name in (row["work"], *row.get("melodies", ()))}
    rows = data.rows("tunes/midi/melodies.jsonl")
    tunes = {row["tune"] for row in rows if {row["id"], row["work"]} & held_out} - {None}
    for row in rows:
        if not {row["id"], row["work"], row["tune"]} & (held_out | tunes):
            files = [row[key] for key in ("midi", "accompaniment") if row.get(key)]
            tracks = [one for name in files for one in _tracks(data.folder / "tunes/midi" / name)]
            if len(tracks) > 1 and len(tracks[0]) >= SHORTEST_MELODY:
                yield _normalised(tracks[0], np.concatenate(tracks[1:]))
    for row in data.rows("tunes/folk.jsonl"):
        notes = np.array([(at, at + length, pitch) for at, length, pitch in row["notes"]], float)
        yield _normalised(notes, np.empty((0, 3)))


def _tracks(file: Path) -> list[Notes]:
    midi = import_module("pretty_midi").PrettyMIDI(str(file))
    parts = (one.notes for one in midi.instruments if one.notes and not one.is_drum)
    return [np.array(sorted((one.start, one.end, one.pitch) for one in notes)) for notes in parts]


def _normalised(melody: Notes, accompaniment: Notes) -> Score:
    gaps = np.diff(melody[:, 0])
    first, pace = melody[0, 0], np.median(gaps[gaps > 0.05]) / USUAL_NOTE_SECONDS

    def moved(notes: Notes, pitch: int) -> Notes:
        octaves = round((notes[:, 2].mean() - pitch) / 12) if len(notes) else 0
        return np.asarray((notes - [first, first, 12 * octaves]) / [pace, pace, 1])

    return Score(moved(melody, MELODY_PITCH), moved(accompaniment, ACCOMPANIMENT_PITCH))
