"""Augment labelled queries with short excerpts, and with copies that are misheard."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from singable.engine import Snapshot
from singable.evaluation.queries import LabelledQuery
from singable.lyrics import Lyrics, RawLine, assemble
from singable.matching.medleys import Part

EXCERPT_LINES = (4, 4, 6, 8, 12)
EXCERPT_SHARE = 0.6
MISHEARD_SHARE = 0.07
WORD_ERROR_RATES = (0.0, 0.15, 0.3, 0.45, 0.6)
LINES_RUN_TOGETHER = 0.25
LINES_MISSED = 0.15


def variants_of(queries: Sequence[LabelledQuery], snapshot: Snapshot) -> Iterator[LabelledQuery]:
    """Yield excerpts of the queries, and misheard copies of their right answers."""
    chance = random.Random(0)
    for query in queries:
        wanted = EXCERPT_SHARE
        if query.right.any() and chance.random() < MISHEARD_SHARE:
            [(_, song)] = snapshot.searcher.index.entries([int(query.right.argmax())])
            heard = snapshot.encode(mishear(Lyrics(song.lines, song.language), chance))
            query, wanted = replace(query, lyrics=heard), 1
            yield query
        length, lines = len(query.lyrics.traits), chance.choice(EXCERPT_LINES)
        if length > lines + 1 and chance.random() < wanted:
            first = chance.randrange(length - lines + 1)
            excerpt = Part.whole(query.lyrics).take(range(first, first + lines))
            yield replace(query, lyrics=excerpt.lyrics)


def mishear(lyrics: Lyrics, chance: random.Random) -> Lyrics:
    """The lyrics as a speech model might write them: words garbled, lines missed or joined."""
    error_rate = chance.choice(WORD_ERROR_RATES)
    vocabulary = [word for line in lyrics.lines for word in line.text.split()]
    texts: list[str] = []
    for line in lyrics.lines:
        if texts and chance.random() < LINES_MISSED:
            continue
        text = " ".join(
            word[:1] + chance.choice(vocabulary)[1:] if chance.random() < error_rate else word
            for word in line.text.split()
        )
        if texts and chance.random() < LINES_RUN_TOGETHER:
            text = f"{texts.pop()} {text}"
        texts.append(text)
    return assemble(map(RawLine, texts), lyrics.language)
