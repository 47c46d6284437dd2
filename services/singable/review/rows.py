"""Items read from their tables, and written back."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, exists, literal, select, tuple_

from singable.catalogue.database import in_pages
from singable.catalogue.review_schema import audio, candidates, decisions, items, words
from singable.catalogue.schema import songs
from singable.review.records import (
    PENDING,
    WITHDRAWN,
    Decision,
    Item,
    ItemNotFoundError,
    Query,
    timestamp,
)

QUERY_FIELDS = [field.name for field in fields(Query)]
IN_ORDER = (items.c.queued_at, items.c.id)
Lines = Sequence[Mapping[str, Any]]


def read_items(sql: Connection, wanted: ColumnElement[bool], limit: int) -> list[Item]:
    has_words = exists().where(words.c.item_id == items.c.id).label("has_words")
    has_audio = exists().where(audio.c.item_id == items.c.id).label("has_audio")
    page = select(items, has_words, has_audio).where(wanted).order_by(*IN_ORDER).limit(limit)
    rows = sql.execute(page).mappings().all()
    ids, now = [row["id"] for row in rows], timestamp()

    matches, made = defaultdict(list), defaultdict(list)
    listed = select(candidates.c.item_id, candidates.c.summary).order_by(candidates.c.place)
    for item_id, summary in sql.execute(listed.where(candidates.c.item_id.in_(ids))):
        matches[item_id].append(summary)
    history = select(*(decisions.c[field.name] for field in fields(Decision)))
    history = history.where(decisions.c.item_id.in_(ids)).order_by(decisions.c.number)
    for row in sql.execute(history):
        made[row.item_id].append(Decision(*row))

    as_they_are = (*QUERY_FIELDS, "id", "state", "queued_at", "has_words", "has_audio")
    return [
        Item(
            **{name: row[name] for name in as_they_are},
            held_by=row["leased_to"] if (row["leased_until"] or "") > now else None,
            matches=tuple(matches[row["id"]]),
            decision=next((one for one in made[row["id"]] if one.id == row["decision_id"]), None),
            decisions=tuple(made[row["id"]]),
        )
        for row in rows
    ]


def read_item(sql: Connection, item_id: str) -> Item:
    if item_id.isalnum() and (found := read_items(sql, items.c.id == item_id, 1)):
        return found[0]
    raise ItemNotFoundError(f"the queue has no item {item_id!r}")


def behind(item: Item) -> ColumnElement[bool]:
    return tuple_(*IN_ORDER) > tuple_(literal(item.queued_at), literal(item.id))


def write_item(
    sql: Connection,
    item_id: str,
    query: Mapping[str, Any],
    matches: Sequence[Mapping[str, Any]],
    queued_at: str,
) -> bool:
    """An item that is there keeps its place and its decisions.

    Returns whether its words may be stored: not if a song that they resemble has gone meanwhile.
    """
    if not sql.execute(items.update().where(items.c.id == item_id).values(query)).rowcount:
        sql.execute(items.insert(), {**query, "id": item_id, "queued_at": queued_at, "state": ""})
    pages = in_pages([match["id"] for match in matches])
    there = {
        one for page in pages for one in sql.scalars(select(songs.c.id).where(songs.c.id.in_(page)))
    }
    sql.execute(candidates.delete().where(candidates.c.item_id == item_id))
    for place, match in enumerate(matches):
        if match["id"] in there:
            row = {"song_id": match["id"], "verdict": match["verdict"], "summary": match}
            sql.execute(candidates.insert(), row | {"item_id": item_id, "place": place})
    return all(match["id"] in there or match["verdict"] == "no_match" for match in matches)


def write_words(sql: Connection, item_id: str, lines: Lines | None, mp3: bytes | None) -> None:
    """Audio that was kept before stays."""
    if not sql.execute(words.update().filter_by(item_id=item_id).values(lines=lines)).rowcount:
        sql.execute(words.insert(), {"item_id": item_id, "lines": lines})
    if mp3:
        sql.execute(audio.delete().filter_by(item_id=item_id))
        sql.execute(audio.insert(), {"item_id": item_id, "mp3": mp3})


def settle(sql: Connection, item_id: str) -> None:
    """Give the item the state of its last decision that is not undone."""
    standing = select(decisions.c.id, decisions.c.decision).filter_by(
        item_id=item_id, undone_at=None
    )
    last = sql.execute(standing.order_by(decisions.c.number.desc()).limit(1)).first()
    has_words = sql.scalar(select(exists().where(words.c.item_id == item_id)))
    decision_id, state = last or (None, PENDING if has_words else WITHDRAWN)
    sql.execute(items.update().filter_by(id=item_id).values(decision_id=decision_id, state=state))
