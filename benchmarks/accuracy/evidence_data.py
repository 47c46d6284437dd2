"""Whole songs with their labelled line pairs, and strangers with passages planted in them."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from benchmarks.common.datasets import Datasets
from singable import Lyrics, Source
from singable.lyrics import parse_lyrics

PLANTED = 4
FEWEST_HOST_LINES = 12
MISHEARD = 0.3  # Of a planted passage's words: about Whisper's error rate on singing.
VERSIONS = ("hymns", "korean", "art-songs", "musicals")


@dataclass(frozen=True, slots=True)
class Text:
    work: str
    language: str
    lines: tuple[str, ...]

    @property
    def source(self) -> Source:
        return Source(self.work, "\n".join(self.lines), language=self.language)


@dataclass(frozen=True, slots=True)
class Versions:
    """Two whole songs, and the labelled pairs of their lines."""

    query: Text
    song: Text
    pairs: tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Plant:
    """A song with a passage of another planted in it."""

    host: Text
    donor: Text
    lines: range  # In the host, counted from 1.
    origin: set[str]  # The donor's lines.


@cache
def _read(text: str, language: str) -> Lyrics:
    return parse_lyrics(text, language)


def text_of(row: dict[str, Any]) -> Text:
    lines = _read(row["lyrics"], row["language"]).lines
    return Text(row["work"], row["language"], tuple(line.text for line in lines))


def bare(line: str) -> str:
    return "".join(filter(str.isalnum, line.casefold()))


def _holds(song: Text, line: str) -> bool:
    return bare(line) in bare("".join(song.lines))


def load_versions(datasets: Datasets, split: str) -> tuple[list[Versions], Counter[str]]:
    """The split's versions, and by language the count of line pairs whose songs are missing."""
    files = "covers/catalogue.jsonl", "covers/reverse/catalogue.jsonl"
    queries = (f"covers/{split}/{name}.jsonl" for name in (*VERSIONS, "absent"))
    songs = defaultdict(list)
    for pattern in (*files, *queries, f"covers/reverse/{split}/*.jsonl"):
        for row in datasets.rows(pattern):
            songs[row["work"], row["language"]].append(row)
    labelled = defaultdict(list)
    for pair in datasets.rows(f"pairs/{split}.jsonl"):
        labelled[pair["work"], pair["lang_a"], pair["lang_b"]].append(
            (pair["line_a"], pair["line_b"])
        )

    versions, songless = [], Counter[str]()
    for (work, language, other), pairs in labelled.items():
        ours, theirs = (list(map(text_of, songs[work, one])) for one in (language, other))
        # A work may have several texts in a language. Each pair goes to the two that hold most.
        while pairs and ours and theirs:
            held = {
                (a, b): [pair for pair in pairs if _holds(a, pair[0]) and _holds(b, pair[1])]
                for a in ours
                for b in theirs
            }
            best = max(held, key=lambda both: len(held[both]))
            if not held[best]:
                break
            versions.append(Versions(*best, tuple(held[best])))
            pairs = [pair for pair in pairs if pair not in held[best]]
        songless[language] += len(pairs)
    return versions, songless


def strangers(
    versions: list[Versions], chance: random.Random
) -> Iterator[tuple[Versions, Versions]]:
    """Each pair of versions, with a pair from another work in the same languages."""
    for one in versions:
        others = [
            other
            for other in versions
            if other.query.work != one.query.work
            and (other.query.language, other.song.language)
            == (one.query.language, one.song.language)
            and min(len(other.query.lines), len(other.song.lines)) >= FEWEST_HOST_LINES
        ]
        if others:
            yield one, chance.choice(others)


def plants(one: Versions, other: Versions, chance: random.Random) -> dict[str, Plant]:
    """Four consecutive lines planted in another work: verbatim, misheard and translated."""
    found = {}
    for kind, donor, host in (
        ("verbatim", one.song, other.song),
        ("misheard", one.query, other.query),
    ):
        start = chance.randrange(max(1, len(donor.lines) - PLANTED + 1))
        if len(lines := donor.lines[start : start + PLANTED]) == PLANTED:
            sung = tuple(misheard(line, host, chance) for line in lines)
            found[kind] = _plant(sung if kind == "misheard" else lines, host, donor, lines, chance)
    originals = dict(one.pairs)
    windows = (one.query.lines[at : at + PLANTED] for at in range(len(one.query.lines)))
    if runs := [run for run in windows if sum(line in originals for line in run) == PLANTED]:
        run = chance.choice(runs)
        origin = tuple(originals[line] for line in run)
        found["translated"] = _plant(run, other.query, one.song, origin, chance)
    return found


def misheard(line: str, host: Text, chance: random.Random) -> str:
    """The line with some words, or in Chinese and Japanese characters, swapped for the host's."""
    unspaced = host.language in ("zh", "ja")
    words, wrong = (
        list(text) if unspaced else text.split() for text in (line, " ".join(host.lines))
    )
    heard = (chance.choice(wrong) if chance.random() < MISHEARD else word for word in words)
    return ("" if unspaced else " ").join(heard)


def _plant(
    lines: tuple[str, ...], host: Text, donor: Text, origin: tuple[str, ...], chance: random.Random
) -> Plant:
    at = chance.randint(0, len(host.lines))
    planted = replace(host, lines=(*host.lines[:at], *lines, *host.lines[at:]))
    return Plant(planted, donor, range(at + 1, at + 1 + PLANTED), set(origin))
