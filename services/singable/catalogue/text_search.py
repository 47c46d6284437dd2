"""Find songs by what a person types, best first.

The full-text index gives the songs that have the words, and SQL checks and ranks those. Songs that
the index lacks, as in a catalogue of format 4, are read and ranked by the same SQL in memory.
"""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    NullPool,
    and_,
    case,
    create_engine,
    func,
    or_,
    select,
)

from singable.catalogue import formats, full_text
from singable.catalogue.database import AnySelect, Database
from singable.catalogue.full_text import LABEL_COLUMNS, WORD_COLUMNS, lines_of, texts, texts_of
from singable.catalogue.schema import songs
from singable.catalogue.search_words import run_together, words_of, words_of_name
from singable.errors import InvalidInputError
from singable.stages import checkpoint

LONGEST_QUOTE = 200
_LONGEST_OFFSET = 9  # Digits.


@dataclass(frozen=True, slots=True)
class Hit:
    """A song that was found. `line` quotes its lyrics, if its labels alone do not fit."""

    id: str
    title: str | None
    artist: str | None
    work: str | None
    language: str | None
    fields: Mapping[str, Any]
    line: str | None = None


@dataclass(frozen=True, slots=True)
class Hits:
    """A page of songs. `count` is of all pages, and `next` is the `after` of the next one."""

    songs: list[Hit]
    next: str | None
    count: int


class TextSearch:
    """The review page's search of labels, fields and lyrics."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, typed: str, *, in_lyrics: bool, after: str | None, limit: int) -> Hits:
        """Return the songs in which each typed word begins a word. With none typed, all by id."""
        if not typed.strip():
            return self._listed(after, limit)
        if after and not (after.isdecimal() and len(after) <= _LONGEST_OFFSET):
            raise InvalidInputError("`after` must be the `next` of the page before")
        search, start = _Search(typed, in_lyrics), int(after or 0)
        ranking, rankings = search.ranking().limit(start + limit), []
        indexed, is_behind = 0, True
        with self._database.transaction() as sql:
            if formats.is_current(sql):
                indexed, is_behind = full_text.indexed_revision(sql), full_text.is_behind(sql)
                spellings = map(" ".join, search.spellings)
                known = full_text.candidates(sql, spellings, in_lyrics=in_lyrics)
                rankings.append(sql.execute(ranking.where(known)).all())
        if is_behind:
            with self._unindexed(indexed, search) as memory:
                rankings.append(memory.execute(ranking).all())
        best = islice(heapq.merge(*rankings), start, start + limit)
        count = sum(rows[0].total for rows in rankings if rows)
        following = str(start + limit) if start + limit < count else None
        return Hits(self._hits([row.song_id for row in best], search), following, count)

    def _listed(self, after: str | None, limit: int) -> Hits:
        query = select(*LABEL_COLUMNS).order_by(songs.c.id).limit(limit + 1)
        with self._database.transaction() as sql:
            rows = sql.execute(query.where(songs.c.id > after) if after else query).all()
            count = sql.execute(select(func.count()).select_from(songs)).scalar_one()
        page = [Hit(*row) for row in rows[:limit]]
        return Hits(page, page[-1].id if len(rows) > limit else None, count)

    @contextmanager
    def _unindexed(self, indexed: int, search: "_Search") -> Iterator[Connection]:
        """Yield a database in memory, with the `texts` of the later songs that may fit."""
        query = search.songs.where(songs.c.revision > indexed)
        with create_engine("sqlite://", poolclass=NullPool, hide_parameters=True).begin() as memory:
            texts.create(memory)
            for page in self._database.pages(query, songs.c.revision, songs.c.id):
                checkpoint()
                rows = (texts_of(row, lines_of(row) if search.in_lyrics else ()) for row in page)
                if found := [row for row in rows if search.is_in(row["labels"] + row["lyrics"])]:
                    memory.execute(texts.insert(), found)
            yield memory

    def _hits(self, song_ids: Sequence[str], search: "_Search") -> list[Hit]:
        with self._database.transaction() as sql:
            rows = sql.execute(search.songs.where(songs.c.id.in_(song_ids))).all()
        found = {}
        for row in rows:
            by_lyrics = search.in_lyrics and not search.is_in(texts_of(row, ())["labels"])
            line = search.quote(lines_of(row)) if by_lyrics else None
            found[row.id] = Hit(
                row.id, row.title, row.artist, row.work, row.language, row.fields, line
            )
        return [found[song_id] for song_id in song_ids if song_id in found]


class _Search:
    """What was typed. A song fits if it has every term of one of the `spellings`.

    A term is a part with no space in it, such as AC/DC or 東京. Its words must be adjacent.
    """

    def __init__(self, typed: str, in_lyrics: bool) -> None:
        self.in_lyrics, self._typed = in_lyrics, typed.strip()
        self.songs = select(*LABEL_COLUMNS, songs.c.revision, *(WORD_COLUMNS if in_lyrics else ()))
        self._phrase = words_of_name(typed)
        terms = tuple(filter(None, map(words_of, typed.split()))) or (self._phrase,)
        self._whole = run_together(self._phrase)
        self.spellings = list(
            dict.fromkeys([terms, tuple(map(run_together, terms)), (self._whole,)])
        )

    def is_in(self, words: str) -> bool:
        return any(all(f" {term}" in words for term in terms) for terms in self.spellings)

    def ranking(self) -> AnySelect:
        """Return a query for the songs that fit, whose rows sort best first, with their `total`."""
        title, labels, lyrics = texts.c.title, texts.c.labels, texts.c.lyrics
        phrase = f" {self._phrase} "
        tiers = [
            texts.c.song_id == self._typed,
            func.replace(title, " ", "") == self._whole.replace(" ", ""),
            labels.contains(f"|{phrase}|") | labels.contains(f"| {self._whole} |"),
            title.contains(phrase),
            labels.contains(phrase),
            title.contains(phrase.rstrip()),
            self._fits(labels),
        ]
        order: list[ColumnElement[Any]] = [func.length(title), texts.c.song_id]
        if self.in_lyrics:
            tiers += [lyrics.contains(phrase), lyrics.contains(phrase.rstrip())]
            # Lower for a song that sings it more often.
            order.insert(0, func.length(func.replace(lyrics, phrase, "")) - func.length(lyrics))
        order.insert(0, case(*((tier, at) for at, tier in enumerate(tiers)), else_=len(tiers)))
        keys = [key if key is texts.c.song_id else key.label(None) for key in order]
        fits = self._fits(labels, lyrics) if self.in_lyrics else self._fits(labels)
        return select(*keys, func.count().over().label("total")).where(fits).order_by(*keys)

    def quote(self, lines: Sequence[str]) -> str | None:
        """Return the lines that hold the whole phrase, or else the one with most of its terms."""
        sung = [(line.strip(), f" {words}") for line in lines if (words := words_of(line))]
        whole, quoted = "".join(words for _, words in sung) + " ", []
        at = whole.find(f" {self._phrase} " if f" {self._phrase} " in whole else f" {self._phrase}")
        if at >= 0:
            for line, words in sung:
                if -len(self._phrase) <= at < len(words):
                    quoted.append(line)
                at -= len(words)
        elif sung:
            terms = self.spellings[0]
            quoted = [max(sung, key=lambda one: sum(term in one[1] for term in terms))[0]]
        return " / ".join(quoted)[:LONGEST_QUOTE] or None

    def _fits(self, *columns: ColumnElement[str]) -> ColumnElement[bool]:
        def has(term: str) -> ColumnElement[bool]:
            return or_(*(column.contains(f" {term}") for column in columns))

        return or_(*(and_(*map(has, terms)) for terms in self.spellings))
