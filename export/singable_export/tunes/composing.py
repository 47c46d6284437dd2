"""Makes up what the MIDI files lack: pop melodies, other chords, variations and fills."""

import numpy as np

from singable_export.tunes.scores import Notes, Score

MAJOR_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
USUAL_CHORDS = np.array([5, 1.5, 0.7, 3, 4, 2, 0.1])  # How often each degree is a chord's root.
# Few, so that many songs share one and only the melody tells them apart.
CHORD_LOOPS = (
    *((0, 4, 5, 3), (0, 5, 3, 4), (0, 3, 4, 3), (1, 4, 0, 0), (5, 4, 3, 4), (0, 0, 3, 4)),
    *((0, 4, 5, 2, 3, 0, 3, 4), (0, 0, 0, 0, 3, 3, 0, 0, 4, 3, 0, 4)),
)
BAR_SECONDS, SONG_BARS = 2, 24


def pop_song(chance: np.random.Generator) -> Score:
    """Short phrases that wander along the scale, over a common loop of chords."""
    loop, melody = CHORD_LOOPS[chance.integers(len(CHORD_LOOPS))], []
    now, degree, repeats = 0.0, 9, chance.uniform(1, 6)
    moves = np.array([0.3, 0.4, 1.2, 3, repeats, 3, 1.2, 0.4, 0.3])
    while now < BAR_SECONDS * SONG_BARS:
        length, root = (
            chance.choice([0.25, 0.5, 0.5, 0.75, 1]),
            loop[int(now // BAR_SECONDS) % len(loop)],
        )
        degrees = degree + np.arange(-4, 5)
        odds = moves * np.exp(-(((degrees - 10) / 4) ** 2)) * (1 + _in_chord(degrees, root))
        degree = chance.choice(degrees, p=odds / odds.sum())
        melody.append((now, now + length, _pitch(degree, 48)))
        now += length + (chance.random() < 0.1) * chance.choice([0.5, 1, 2])
    bars = [(bar * BAR_SECONDS, loop[bar % len(loop)]) for bar in range(SONG_BARS)]
    chords = [note for at, root in bars for note in _chord(at, at + BAR_SECONDS, root, 48)]
    return Score(np.array(melody, dtype=float), np.array(chords, dtype=float))


def harmonised(score: Score, chance: np.random.Generator) -> Score:
    """The melody with new chords from its scale, each of which fits the notes above it."""
    melody, chords, length = score.melody, [], chance.choice([0.5, 1, 1, 2])
    fits = [np.isin((melody[:, 2] - tonic) % 12, MAJOR_SCALE).sum() for tonic in range(12)]
    tonic = int(np.argmax(fits))
    degrees = np.searchsorted(MAJOR_SCALE, (melody[:, 2] - tonic) % 12)
    for at in np.arange(0, score.seconds, length):
        shares = (melody[:, 1].clip(at, at + length) - melody[:, 0].clip(at, at + length)) / length
        odds = USUAL_CHORDS * np.exp([5 * shares @ _in_chord(degrees, root) for root in range(7)])
        root = chance.choice(7, p=odds / odds.sum())
        chords += _chord(at, at + length, root, 43 + (tonic - 43) % 12)
    return Score(melody, np.array(chords, dtype=float))


def varied(score: Score, chance: np.random.Generator) -> Score:
    """The score with a few of the melody's notes moved, as singers and arrangers do."""
    melody = score.melody.copy()
    is_moved = chance.random(len(melody)) < chance.uniform(0, 0.1)
    melody[is_moved, 2] = chance.choice(melody[:, 2], np.count_nonzero(is_moved))
    beats = np.unique(melody[:, :2])
    melody[:, :2] = np.interp(melody[:, :2], beats, np.sort(chance.normal(beats, 0.04)))
    return Score(melody.clip(min=0), score.accompaniment)


def fills(chords: Notes, chance: np.random.Generator) -> Notes:
    """A descant or quick figures on the chords' notes, which may pass above the melody."""
    step, top, notes = chance.choice([0.15, 0.25, 0.5, 1]), chance.choice([60, 66, 72]), []
    for at in np.arange(0, chords[:, 1].max(), step):
        chord = chords[(chords[:, 0] <= at + step / 2) & (chords[:, 1] > at + step / 2), 2]
        if len(chord) and chance.random() < 0.7:
            notes.append((at, at + step, top + (chance.choice(chord) - top) % 12))
    return np.array(notes).reshape(-1, 3)


def _in_chord(degrees: np.ndarray, root: int) -> np.ndarray:
    return np.isin((degrees - root) % 7, (0, 2, 4))


def _pitch(degree: int, tonic: int) -> int:
    return int(tonic + 12 * (degree // 7) + MAJOR_SCALE[degree % 7])


def _chord(start: float, end: float, root: int, tonic: int) -> list[tuple[float, float, int]]:
    upper = (55 + (_pitch(root + step, tonic) - 55) % 12 for step in (0, 2, 4))
    return [(start, end, pitch) for pitch in (43 + (_pitch(root, tonic) - 43) % 12, *upper)]
