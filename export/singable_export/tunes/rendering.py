"""Plays a score as a random band would, in a random room."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from singable.audio import SAMPLE_RATE, Samples
from singable_export.tunes.composing import fills
from singable_export.tunes.scores import Notes, Score
from singable_export.tunes.voice import sing, speak

# General MIDI programs, where every note of the sound is at the written pitch or its octaves.
KEYBOARDS = (0, 0, 0, 1, 2, 4, 5, 6, 16, 18, 19, 19, 19, 20, 21)
ENSEMBLES = (48, 48, 49, 50, 52, 53, 56, 57, 60, 61, 61, 62, 71)
PLUCKED = (0, 4, 24, 25, 26, 27, 29, 30, 45, 46, 89, 90, 105)
SOLOS = (0, 9, 10, 11, 22, 25, 40, 41, 42, 52, 56, 56, 57, 60, 64, 65, 68, 71, 72, 73, 80, 81, 109)
BASSES = (32, 33, 34, 38, 42, 43, 58, 70)
DRUMS = (35, 36, 38, 38, 40, 42, 42, 46, 49, 51, 45, 47, 54)
DRUM_CHANNEL = 9


@dataclass(frozen=True, slots=True)
class Part:
    """Notes for one General MIDI program, or for the drums if that is None."""

    notes: Notes
    program: int | None
    decibels: float


class Band:
    """Renders with the instruments of these SoundFonts."""

    def __init__(self, sound_fonts: Sequence[Path], chance: np.random.Generator) -> None:
        self._chance, self._synths = chance, []
        for path in sound_fonts:
            synth = import_module("tinysoundfont").Synth(samplerate=SAMPLE_RATE)
            self._synths.append((synth, synth.sfload(str(path))))

    def perform(self, score: Score, seconds: float) -> Samples:
        """The score on one instrument, as a solo with accompaniment, or as a song."""
        chance, length = self._chance, round(seconds * SAMPLE_RATE)
        style = chance.choice(["together", "solo", "sung"], p=[0.42, 0.28, 0.3])
        program = int(chance.choice((*KEYBOARDS, *ENSEMBLES)))
        parts: list[Part] = []
        sound = np.zeros(length, dtype=np.float32)
        if style == "together":
            voices = max(len(score.accompaniment) / max(len(score.melody), 1), 1)
            behind = 10 * np.log10(min(voices, 3)) - chance.uniform(-3, 4)
            parts += self._doubled(score.melody, program)
            parts += self._backing(score.accompaniment, program, behind, patterned=0.25)
        else:
            if style == "solo":
                parts += self._doubled(score.melody, int(chance.choice(SOLOS)))
            else:
                sung = score.melody - [0, 0, chance.choice([0, 12, 12])]
                choir = [sing(sung, length, chance) for _ in range(chance.choice([1, 1, 3]))]
                sound += _at_level(np.sum(choir, axis=0), 0)
            program = int(chance.choice([program, chance.choice(PLUCKED)]))
            parts += self._backing(score.accompaniment, program, chance.uniform(-6, 5), 0.6)
        if chance.random() < (0.65 if style == "sung" else 0.3):
            parts.append(Part(self._beat(seconds), None, chance.uniform(-14, 1)))
        return self._in_a_room(sound + sum(self._play(part, length) for part in parts))

    def tuneless(self, seconds: float) -> Samples:
        """Drums, speech or noise."""
        chance, length = self._chance, round(seconds * SAMPLE_RATE)
        drums = self._play(Part(self._beat(seconds), None, 0), length)
        speech = _at_level(speak(length, chance), 0)
        noise = chance.standard_normal(length, dtype=np.float32)
        return self._in_a_room([drums, speech, speech, drums + speech, noise][chance.integers(5)])

    def _doubled(self, melody: Notes, program: int) -> Iterator[Part]:
        chance = self._chance
        yield Part(melody + np.array([0, 0, chance.choice([0, 0, 0, 12])]), program, 0)
        if chance.random() < 0.4:
            octave = np.array([0, 0, chance.choice([-12, 12])])
            other = int(chance.choice([program, chance.choice(SOLOS)]))
            yield Part(melody + octave, other, chance.uniform(-10, -2))

    def _backing(
        self, notes: Notes, program: int, decibels: float, patterned: float
    ) -> Iterator[Part]:
        chance = self._chance
        if not len(notes):
            return
        played = self._in_a_pattern(notes) if chance.random() < patterned else notes
        yield Part(played, program, decibels)
        if chance.random() < 0.3:
            other = int(chance.choice([program, chance.choice(SOLOS)]))
            yield Part(fills(notes, chance), other, chance.uniform(-12, -2))
        if chance.random() < 0.55:
            bass = notes[notes[:, 2] <= np.percentile(notes[:, 2], 30)] - [0, 0, 12]
            other = int(chance.choice([program, chance.choice(BASSES)]))
            yield Part(bass, other, decibels + chance.uniform(-9, 1))

    def _in_a_pattern(self, notes: Notes) -> Notes:
        """The same chords, strummed or broken."""
        chance, played = self._chance, []
        step, is_broken = chance.uniform(0.15, 0.5), chance.random() < 0.5
        for at in np.arange(0, notes[:, 1].max(), step):
            chord = notes[(notes[:, 0] <= at + step / 2) & (notes[:, 1] > at + step / 2), 2]
            if is_broken and len(chord):
                pitch = chance.choice(chord) + chance.choice([0, 0, 12])
                played.append((at, at + 2 * step, pitch))
            else:
                played += [(at, at + 0.85 * step, pitch) for pitch in chord]
        return np.array(played).reshape(-1, 3)

    def _beat(self, seconds: float) -> Notes:
        chance = self._chance
        bar, step = chance.choice(DRUMS, (8, 2)), chance.uniform(0.1, 0.35)
        times = enumerate(np.arange(0, seconds, step))
        return np.array([(at, at + step, drum) for n, at in times for drum in bar[n % 8]])

    def _play(self, part: Part, length: int) -> Samples:
        chance = self._chance
        synth, font = self._synths[chance.integers(len(self._synths))]
        is_drums = part.program is None
        channel = DRUM_CHANNEL if is_drums else 0
        synth.program_select(channel, font, 0, part.program or 0, is_drums)
        synth.set_tuning(channel, chance.normal(0, 0.08))
        starts = part.notes[:, 0] + chance.uniform(0, 0.03, len(part.notes))
        held = (part.notes[:, 1] - starts) * chance.uniform(0.7, 1)
        events = [
            (round(time * SAMPLE_RATE), is_on, int(pitch))
            for times, is_on in ((starts, True), (starts + held.clip(min=0.05), False))
            for time, pitch in zip(times, part.notes[:, 2], strict=True)
        ]
        blocks, now, loudness = [], 0, chance.uniform(65, 110)
        for at, is_on, pitch in [*sorted(events), (length, False, 0)]:
            if now < min(at, length):
                blocks.append(np.frombuffer(synth.generate_simple(min(at, length) - now), "f"))
                now = at
            if is_on:
                synth.noteon(channel, pitch, int(np.clip(chance.normal(loudness, 8), 30, 127)))
            else:
                synth.noteoff(channel, pitch)
        synth.sounds_off(channel)
        synth.generate_simple(SAMPLE_RATE // 10)  # Lets the last notes die.
        stereo = np.concatenate(blocks)
        return _at_level(stereo[::2] + stereo[1::2], part.decibels)

    def _in_a_room(self, sound: Samples) -> Samples:
        """The sound with reverberation, a random equaliser and noise."""
        chance, size = self._chance, next_fast_len(len(sound) + 2 * SAMPLE_RATE, True)
        times = np.arange(2 * SAMPLE_RATE, dtype=np.float32) / SAMPLE_RATE
        echoes = chance.standard_normal(len(times), "f") * np.exp(
            -times / chance.uniform(0.03, 0.35)
        )
        echoes *= chance.uniform(0, 1.2) / np.linalg.norm(echoes)
        echoes[0] = 1
        octaves = np.log2(np.linspace(1, SAMPLE_RATE / 2, size // 2 + 1) / 62.5)
        decibels = chance.normal(0, 4, 8) + np.linspace(-1, 1, 8) * chance.normal(0, 5)
        gains = (10 ** (np.interp(octaves, range(8), decibels) / 20)).astype(np.float32)
        wet = irfft(rfft(sound, size) * rfft(echoes, size) * gains, size)[: len(sound)]
        noise = _at_level(chance.standard_normal(len(sound), "f"), chance.uniform(-50, -12))
        return _at_level(_at_level(wet, 0) + noise, -20)


def _at_level(sound: Samples, decibels: float) -> Samples:
    return np.asarray(sound * (10 ** (decibels / 20) / max(float(sound.std()), 1e-6)), np.float32)
