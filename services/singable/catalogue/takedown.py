"""Delete songs, and every queued upload's words and audio that may be theirs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from sqlalchemy import Connection, func, select, union

from singable.catalogue.database import PAGE, in_pages, mark_unscrubbed
from singable.catalogue.journal import raise_revision, retire
from singable.catalogue.records import load_json
from singable.catalogue.schema import (
    audio,
    candidates,
    decisions,
    heard,
    items,
    songs,
    vectors,
    words,
)
from singable.catalogue.text_search import fold
from singable.lyrics.filler import content_word_count
from singable.lyrics.words import UNSPACED
from singable.stages import checkpoint

FEWEST_WORDS_QUOTED = 2  # Filler aside. A line with fewer may be any song's.

# Korean and the scripts of South-East Asia go by the character too, since their spacing varies.
_BY_CHARACTER = f"{UNSPACED}\uac00-\ud7af\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_WORD = re.compile(rf"[{_BY_CHARACTER}]|[^\W_{_BY_CHARACTER}]+")


def take_down(sql: Connection, song_ids: Sequence[str], item_ids: Iterable[str]) -> int:
    """Delete songs with all that holds their words, and return the new revision."""
    revision = raise_revision(sql)
    if sql.execute(select(words.c.item_id).limit(1)).first():
        affected = {*item_ids, *_items_of_works(sql, song_ids), *_items_quoting(sql, song_ids)}
        for page in in_pages(list(affected)):
            sql.execute(words.delete().where(words.c.item_id.in_(page)))
            undecided = items.c.id.in_(page) & items.c.decision_id.is_(None)
            sql.execute(items.update().where(undecided).values(state="withdrawn"))
    for page in in_pages(song_ids):  # A trigger erases the items that name these very songs.
        sql.execute(songs.delete().where(songs.c.id.in_(page)))
    retire(sql, song_ids, revision, removed=True)
    sql.execute(heard.delete())  # Any past query may have been one of the songs.
    mark_unscrubbed(sql, songs, vectors, heard, words, audio, candidates)
    return revision


def _items_of_works(sql: Connection, song_ids: Sequence[str]) -> Iterator[str]:
    """Yield the items that resemble, or were decided to be, any version of these songs' works.

    An answer lists one version of each work, so the one that goes may not be a candidate itself.
    """
    work = func.coalesce(func.nullif(songs.c.work, ""), songs.c.id)
    for page in in_pages(song_ids):
        works = sql.scalars(select(work).where(songs.c.id.in_(page))).all()
        alike = select(candidates.c.item_id).join(songs).where(candidates.c.verdict != "no_match")
        decided = (
            select(decisions.c.item_id)
            .outerjoin(songs, songs.c.id == decisions.c.song_id)
            .where(decisions.c.undone_at.is_(None), work.in_(works) | decisions.c.work.in_(works))
        )
        yield from sql.scalars(union(alike.where(work.in_(works)), decided)).all()


def _items_quoting(sql: Connection, song_ids: Sequence[str]) -> Iterator[str]:
    """Yield the items that hold a line of these songs, whatever its case, punctuation or breaks."""
    by_opening: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for line in _lines_of(sql, song_ids):
        if content_word_count([line]) >= FEWEST_WORDS_QUOTED:
            quote = _WORD.findall(fold(line))
            by_opening[tuple(quote[:2])].add(f" {' '.join(quote)} ")
    query, after = select(words).order_by(words.c.item_id).limit(PAGE), ""
    while rows := sql.execute(query.where(words.c.item_id > after)).all():
        checkpoint()
        for item_id, lines in rows:
            sung = _WORD.findall(fold(" ".join(line["text"] for line in lines or ())))
            text = f" {' '.join(sung)} "
            openings = by_opening.keys() & pairwise(sung)
            if any(quote in text for opening in openings for quote in by_opening[opening]):
                yield item_id
        after = rows[-1].item_id


def _lines_of(sql: Connection, song_ids: Sequence[str]) -> Iterator[str]:
    """Yield the songs' lines as they were typed, as they were heard, and as they were read."""
    for page in in_pages(song_ids):
        lines: set[str] = set()
        given = select(songs.c.lyrics, songs.c.transcript).where(songs.c.id.in_(page))
        for lyrics, transcript in sql.execute(given):
            lines.update((lyrics or "").splitlines())
            lines.update(line["text"] for line in (transcript["lines"] if transcript else ()))
        for read in sql.scalars(select(vectors.c.lines).where(vectors.c.song_id.in_(page))):
            lines.update(text for text, *_ in load_json(read))
        yield from lines
