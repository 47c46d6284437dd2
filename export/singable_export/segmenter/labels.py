"""The segmenter's training data: a user's songs as words with line ends, and times if any."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from singable.errors import EmptyInputError, InvalidInputError
from singable.lyrics import RawLine
from singable.lyrics.parsing import parse_lines
from singable.lyrics.words import split_words
from singable.models.segmenter.cues import plain_words
from singable.models.segmenter.word_runs import WordRun
from singable.sources import Failure, Source, read_sources
from singable_export.fitting import stop_at

UNKNOWN = -1  # A label, beside 1 for the last word of a line and 0 for the others.


@dataclass(frozen=True, slots=True, eq=False)
class LabelledRun:
    """The words of a song, or of a part of one, with a label for each."""

    run: WordRun
    labels: NDArray[np.int8]

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, places: Sequence[int]) -> "LabelledRun":
        return LabelledRun(self.run.take(places), self.labels[list(places)])


@dataclass(frozen=True, slots=True)
class TrainingSong:
    """A song to train on: its labelled lyrics, and its recording if there is one."""

    lyrics: LabelledRun
    audio: Path | None
    language: str | None


def read_songs(paths: Sequence[str]) -> list[TrainingSong]:
    """The songs whose lyrics have two lines or more. The others have no line ends to learn from."""
    songs = []
    for source in read_sources(paths):
        if isinstance(source, Failure):
            stop_at(source)
        labelled = labelled_lyrics(source)
        if labelled.labels.sum() > 1:
            songs.append(TrainingSong(labelled, source.audio, source.language))
    if not songs:
        raise EmptyInputError(f"{', '.join(paths)}: no song has lyrics that are broken into lines")
    return songs


def labelled_lyrics(source: Source) -> LabelledRun:
    """A song's words, labelled. Times come from a `words` field, or else from the lines' times."""
    lines = parse_lines(source.lyrics or "", source.language)
    by_line = [split_words(line.text + " ") for line in lines]
    words = [word for line in by_line for word in line]
    labels = np.array([i == len(line) - 1 for line in by_line for i in range(len(line))], np.int8)
    if source.fields.get("words"):
        return _with_word_times(LabelledRun(WordRun(words), labels), source)
    return LabelledRun(WordRun(words, _times_from_lines(lines, by_line)), labels)


def labels_for(heard: Sequence[str], song: LabelledRun) -> NDArray[np.int8]:
    """The song's line ends, carried over to the words that were heard in a part of it."""
    labels = np.full(len(heard), UNKNOWN, dtype=np.int8)
    # One word alone may match anywhere in a song.
    blocks = [b for b in _matcher(heard, song.run.words).get_matching_blocks() if b.size > 1]
    for number, (here, there, size) in enumerate(blocks):
        if here and there:
            labels[here - 1] = song.labels[there - 1]
        if number + 1 < len(blocks) and blocks[number + 1].a - here == blocks[number + 1].b - there:
            size = blocks[number + 1].a - here  # Misheard word for word, up to the next match.
        labels[here : here + size] = song.labels[there : there + size]
    return labels


def spread(words: Sequence[str], start: float, end: float) -> NDArray[np.float64]:
    """Times for words that share `start` to `end` by their lengths."""
    reach = np.cumsum([0, *(len(word) + 1 for word in words)])
    edges = start + (end - start) * reach / reach[-1]
    return np.stack([edges[:-1], edges[1:]], axis=1)


def _times_from_lines(lines: list[RawLine], by_line: list[list[str]]) -> NDArray[np.float64] | None:
    times = []
    for line, words in zip(lines, by_line, strict=True):
        if line.start is None:
            return None
        times.append(spread(words, line.start, line.end or line.start + len(words) / 2))
    return np.concatenate(times) if times else None


def _with_word_times(song: LabelledRun, source: Source) -> LabelledRun:
    """The song with the times of its `words` field. Words with none, often backing vocals, go."""
    texts, given = _timed_words(source)
    words = song.run.words
    times = np.full((len(words), 2), np.nan)
    for change, first, last, start, stop in _matcher(words, texts).get_opcodes():
        if last - first == stop - start:
            times[first:last] = given[start:stop]
        elif change == "replace":
            times[first:last] = spread(words[first:last], given[start, 0], given[stop - 1, 1])
    kept = np.flatnonzero(~np.isnan(times[:, 0]))
    line_numbers = (np.cumsum(song.labels) - song.labels)[kept]
    labels = (np.diff(line_numbers, append=len(words)) > 0).astype(np.int8)
    return LabelledRun(WordRun(words, times).take(kept.tolist()), labels)


def _timed_words(source: Source) -> tuple[list[str], NDArray[np.float64]]:
    try:
        rows = source.fields["words"]
        times = np.array([(float(row["start"]), float(row["end"])) for row in rows])
        return [row["text"].strip() for row in rows], times
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InvalidInputError(
            f"{source.id}: `words` must be a list of objects with `text`, `start` and `end`"
        ) from error


def _matcher(a: Sequence[str], b: Sequence[str]) -> "SequenceMatcher[str]":
    return SequenceMatcher(None, list(_spellings(a)), list(_spellings(b)), autojunk=False)


def _spellings(words: Sequence[str]) -> Iterator[str]:
    for word in plain_words(words):
        yield "".join(filter(str.isalnum, unicodedata.normalize("NFD", word)))
