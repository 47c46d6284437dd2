"""The segmenter's input features, made the same way in training and at run time."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from singable.lyrics.words import UNSPACED
from singable.models.segmenter.word_runs import Floats, WordRun

CUE_RULES = 1  # Raise it when a cue changes its meaning: older heads then no longer fit.

CUES = (
    *("word", "timed", "heard", "segmented"),  # Which inputs are there. Padding is all zeros.
    *("start", "end"),  # Seconds. They only steer the attention to the audio.
    *("pause", "duration", "stride", "drawn_out", "segment_end"),
    *("sentence_end", "comma", "closer", "opener", "capital", "capitals", "punctuated"),
    *("spaced", "syllables", "rhyme", "echo", "bound", "parted"),
)

AUDIO_FRAMES = 300
FRAME_SECONDS = 0.1
_POOLED_FRAMES = 5  # Of Whisper's frames, which last 20 ms each.

_LONGEST_WORD = 32  # Characters. It only bounds the cost of a stray string.
_CACHED_WORDS = 2**15
_RHYME_REACH = range(3, 25)  # Words.
_SYLLABLE = re.compile(f"[aeiouyæøœаеиоуыэюяіαεηιουω]+|[{UNSPACED}\u1161-\u1175]")
_SENTENCE_ENDS = frozenset(".!?…。！？؟।")
_COMMAS = frozenset(",;:，、；：،—–")
_CLOSERS = frozenset('")）”»」』')
_OPENERS = frozenset('"(（“„«「『¿¡')


def plain_words(words: Sequence[str]) -> list[str]:
    """The words as the backbone reads them, without case or punctuation, which are cues instead."""
    return [_plain(word) + ("" if _is_unspaced(word) else " ") for word in words]


def cues_of(run: WordRun) -> Floats:
    """The run's features: one row a word, and one column for each of `CUES`."""
    plain = [_plain(word) for word in run.words]
    syllables = np.array([_syllables(word) for word in plain])
    known = {
        "word": 1,
        "syllables": np.log1p(syllables),
        **_spelling(run.words),
        **_repetition(plain),
    }
    if run.times is not None:
        known |= _timing(np.nan_to_num(run.times, posinf=0, neginf=0), syllables) | {
            "heard": run.audio is not None
        }
    if run.segment_ends is not None and any(run.segment_ends):
        known |= {"segmented": 1, "segment_end": run.segment_ends}
    cues = np.zeros((len(plain), len(CUES)), dtype=np.float32)
    for name, values in known.items():
        cues[:, CUES.index(name)] = values
    return cues


def pooled_audio(run: WordRun, width: int) -> Floats:
    """The run's audio averaged into `AUDIO_FRAMES` frames, or one frame of zeros if it has none."""
    if run.audio is None:
        return np.zeros((1, width), dtype=np.float32)
    frames = np.zeros((AUDIO_FRAMES * _POOLED_FRAMES, width), dtype=np.float32)
    frames[: len(run.audio)] = run.audio[: len(frames)]
    return np.asarray(frames.reshape(AUDIO_FRAMES, _POOLED_FRAMES, width).mean(axis=1))


@lru_cache(maxsize=_CACHED_WORDS)
def _plain(word: str) -> str:
    kept = word.strip()[:_LONGEST_WORD].lower().replace("’", "'")
    letters = (c for c in kept if c in "'-" or unicodedata.category(c)[0] in "LMN")
    return "".join(letters).strip("'-")


def _is_unspaced(word: str) -> bool:
    return re.search(f"[{UNSPACED}]", word) is not None


@lru_cache(maxsize=_CACHED_WORDS)
def _syllables(plain: str) -> float:
    """A rough syllable count in any language. Only a line's approximate length matters here."""
    letters = "".join(c for c in unicodedata.normalize("NFD", plain) if c.isalnum())
    return len(_SYLLABLE.findall(letters)) or len(letters) / 2.5


def _spelling(words: Sequence[str]) -> dict[str, object]:
    stripped = [word.strip() for word in words]
    marks = [{c for c in word[-3:] if not c.isalnum()} for word in stripped]
    stops = [not _SENTENCE_ENDS.isdisjoint(found) for found in marks]
    commas = [not _COMMAS.isdisjoint(found) for found in marks]
    initials = [next((c for c in word if c.isalnum()), "") for word in stripped]
    capitals = [initial.isupper() for initial in initials]
    if sum(capitals) > 0.8 * len(words):  # In capitals or title case, they mark no lines.
        capitals = [False] * len(words)
    return {
        "sentence_end": stops,
        "comma": commas,
        "closer": [not _CLOSERS.isdisjoint(found) for found in marks],
        "opener": [word[:1] in _OPENERS for word in stripped],
        "capital": capitals,
        "capitals": np.sqrt(np.mean(capitals)),
        "punctuated": np.sqrt(np.mean(np.logical_or(stops, commas))),
        "spaced": [word[-1:].isspace() or not _is_unspaced(word) for word in words],
    }


def _repetition(plain: list[str]) -> dict[str, object]:
    """Cues from rhyme and repetition: line ends rhyme, and a recurring pair is seldom split."""
    pairs = Counter(pairwise(plain))
    uses = Counter(plain)
    endings = defaultdict(list)
    for place, word in enumerate(plain):
        endings[word[-2:]].append(place)
    rhyme, echo = np.zeros((2, len(plain)))
    for place, word in enumerate(plain):
        alike = endings[word[-2:]]
        at = bisect_left(alike, place)
        for other in alike[max(at - _RHYME_REACH.stop, 0) : at + _RHYME_REACH.stop]:
            if abs(other - place) in _RHYME_REACH:
                if plain[other] == word:
                    echo[place] = 1
                elif len(word) > 1:
                    rhyme[place] = max(rhyme[place], 1 if plain[other][-3:] == word[-3:] else 0.6)
    following = [*plain[1:], ""]
    bound = np.array([pairs[pair] > 1 for pair in zip(plain, following, strict=True)])
    recurs = np.array([uses[word] > 1 for word in plain])
    return {"rhyme": rhyme, "echo": echo, "bound": bound, "parted": recurs & ~bound}


def _timing(times: Floats, syllables: Floats) -> dict[str, object]:
    starts, ends = times[:, 0], times[:, 1]
    durations = np.maximum(ends - starts, 0)
    pauses = np.maximum(np.append(starts[1:] - ends[:-1], 0), 0)
    pace = np.log((durations + pauses + 0.05) / np.maximum(syllables, 1))
    return {
        "timed": 1,
        "start": starts,
        "end": ends,
        "pause": _squashed(pauses),
        "duration": _squashed(durations),
        "stride": _squashed(durations + pauses),
        "drawn_out": np.clip(pace - np.median(pace), -2, 2),
    }


def _squashed(seconds: Floats) -> Floats:
    return np.asarray(np.log1p(4 * np.minimum(seconds, 5)))
