"""The review queue in SQL. Each method is one transaction, and none raises the revision.

Writers take turns in either database, so a lease is safe across processes and machines.
"""

import secrets
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, cast

from sqlalchemy import Connection, exists, func, or_, select, true

from singable.catalogue.database import PAGE, Database
from singable.catalogue.review_schema import audio, decisions, items, words
from singable.catalogue.schema import songs
from singable.catalogue.text_search import SongSearch
from singable.errors import InvalidInputError, SongNotFoundError
from singable.review.records import (
    PENDING,
    STATES,
    Choice,
    ConflictError,
    Decision,
    Item,
    ItemNotFoundError,
    Query,
    item_id_of,
    timestamp,
)
from singable.review.rows import (
    IN_ORDER,
    QUERY_FIELDS,
    Lines,
    behind,
    read_item,
    read_items,
    settle,
    write_item,
    write_words,
)


class Reviews:
    def __init__(self, database: Database) -> None:
        self._transaction = database.transaction
        self.songs = SongSearch(database)

    def put(
        self,
        query: Query,
        matches: Sequence[Mapping[str, Any]],
        lines: Lines | None,
        mp3: bytes | None = None,
    ) -> str:
        """Queue a query, or bring its item up to date. Returns the item's id."""
        item_id = item_id_of(query.query, query.sha256)
        with self._transaction(writes=True) as sql:
            if write_item(sql, item_id, asdict(query), matches, timestamp()):
                write_words(sql, item_id, lines, mp3)
            settle(sql, item_id)
        return item_id

    def has(self, query: str, sha256: str | None = None) -> bool:
        """Whether an item has that name, and those words if they are given."""
        same = items.c.sha256 == sha256 if sha256 else true()
        with self._transaction() as sql:
            return bool(sql.scalar(select(exists().where(items.c.query == query, same))))

    def get(self, item_id: str) -> Item:
        with self._transaction() as sql:
            return read_item(sql, item_id)

    def lines(self, item_id: str) -> Lines | None:
        with self._transaction() as sql:
            return cast(Lines | None, sql.scalar(select(words.c.lines).filter_by(item_id=item_id)))

    def audio(self, item_id: str) -> bytes | None:
        with self._transaction() as sql:
            return cast(bytes | None, sql.scalar(select(audio.c.mp3).filter_by(item_id=item_id)))

    def counts(self) -> dict[str, int]:
        with self._transaction() as sql:
            counted = select(items.c.state, func.count().label("size")).group_by(items.c.state)
            return dict.fromkeys(STATES, 0) | {row.state: row.size for row in sql.execute(counted)}

    def items(
        self, state: str | None = None, after: str | None = None, page: int = PAGE
    ) -> Iterator[Item]:
        """Oldest first, beginning behind the item `after`."""
        wanted = items.c.state == state if state else true()
        last = self.get(after) if after else None
        while True:
            with self._transaction() as sql:
                found = read_items(sql, wanted & behind(last) if last else wanted, page)
            if not found:
                return
            yield from found
            last = found[-1]

    def take(self, reviewer: str, seconds: float, after: str | None = None) -> Item | None:
        """Lease the reviewer's own item again, or else the oldest that nobody holds.

        With `after`, give that item back and go on behind it, then from the start.
        """
        with self._transaction(writes=True) as sql:
            own = items.c.leased_to == reviewer
            free = or_(own, items.c.leased_to.is_(None), items.c.leased_until <= timestamp())
            waiting = select(items.c.id).where(items.c.state == PENDING, free)
            waiting = waiting.order_by(*IN_ORDER).limit(1)
            if after:
                item_id = sql.scalar(waiting.where(behind(read_item(sql, after))))
            else:
                held = sql.execute(select(items.c.id, items.c.state).where(own)).first()
                item_id = held.id if held and held.state == PENDING else None
            item_id = item_id or sql.scalar(waiting)
            _lease(sql, item_id, reviewer, seconds)
            return read_item(sql, item_id) if item_id else None

    def hold(self, item_id: str, reviewer: str, seconds: float) -> Item:
        """Lease this very item, or renew its lease."""
        with self._transaction(writes=True) as sql:
            _check_free(read_item(sql, item_id), reviewer)
            _lease(sql, item_id, reviewer, seconds)
            return read_item(sql, item_id)

    def release(self, item_id: str, reviewer: str) -> None:
        with self._transaction(writes=True) as sql:
            if read_item(sql, item_id).held_by == reviewer:
                _lease(sql, None, reviewer)

    def decide(
        self,
        item_id: str,
        reviewer: str,
        choice: Choice,
        *,
        song_id: str | None = None,
        work: str | None = None,
        note: str | None = None,
        replaces: str | None = None,
    ) -> Item:
        """`replaces` must name the decision that stands, so that none is overruled unseen."""
        with self._transaction(writes=True) as sql:
            item = read_item(sql, item_id)
            _check_free(item, reviewer)
            if (item.decision and item.decision.id) != replaces:
                who = item.decision.reviewer if item.decision else "Another reviewer"
                raise ConflictError(f"{who} has changed the decision on {item.query} meanwhile")
            match = next((one for one in item.matches if one["id"] == song_id), None)
            _check_choice(choice, song_id, work, listed=match is not None)
            if song_id:
                work = _work_of(sql, song_id)
            else:
                match = next(iter(item.matches), None)
            shown = {name: match and match[name] for name in ("score", "confidence")}
            shown |= {"verdict": item.verdict, "fingerprint": item.fingerprint}
            made = Decision(
                secrets.token_hex(10), item_id, choice, song_id, work, note, reviewer,
                timestamp(), None, shown,
            )  # fmt: skip
            sql.execute(decisions.insert(), asdict(made) | {"number": len(item.decisions)})
            sql.execute(items.update().filter_by(id=item_id).values(_NO_LEASE))
            settle(sql, item_id)
            return read_item(sql, item_id)

    def undo(self, item_id: str, decision_id: str, reviewer: str, seconds: float) -> Item:
        """Take back one's own decision, and hold its item again. The record of it stays."""
        with self._transaction(writes=True) as sql:
            item = read_item(sql, item_id)
            if not (made := next((one for one in item.decisions if one.id == decision_id), None)):
                raise ItemNotFoundError(f"{item.query} has no decision {decision_id!r}")
            if made.reviewer != reviewer:
                raise ConflictError(f"only {made.reviewer} can undo that: decide anew instead")
            undone = decisions.update().filter_by(id=decision_id, undone_at=None)
            sql.execute(undone.values(undone_at=timestamp()))
            settle(sql, item_id)
            if not item.held_by:
                _lease(sql, item_id, reviewer, seconds)
            return read_item(sql, item_id)

    def drop(self, item_id: str) -> None:
        """Delete an item with its words, audio and decisions."""
        with self._transaction(writes=True) as sql:
            sql.execute(items.delete().filter_by(id=read_item(sql, item_id).id))

    def rows(self) -> Iterator[dict[str, Any]]:
        """Each item with all that belongs to it, as JSON can hold it. Leases are left out."""
        for item in self.items():
            row = {name: getattr(item, name) for name in (*QUERY_FIELDS, "queued_at", "has_words")}
            mp3 = self.audio(item.id) if item.has_audio else None
            yield row | {
                "matches": list(item.matches),
                "decisions": list(map(asdict, item.decisions)),
                "lines": self.lines(item.id),
                "mp3": mp3 and b64encode(mp3).decode(),
            }

    def restore(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """Take in what `rows` gave, once the songs are there. Doing it again changes nothing."""
        for row in rows:
            try:
                with self._transaction(writes=True) as sql:
                    _restore(sql, row)
            except (KeyError, TypeError, ValueError) as error:
                raise InvalidInputError("a review item is not as it was exported") from error


_NO_LEASE = {"leased_to": None, "leased_until": None}


def _lease(sql: Connection, item_id: str | None, reviewer: str, seconds: float = 0) -> None:
    """A reviewer holds one item at most."""
    sql.execute(items.update().filter_by(leased_to=reviewer).values(_NO_LEASE))
    if item_id:
        lease = {"leased_to": reviewer, "leased_until": timestamp(seconds)}
        sql.execute(items.update().filter_by(id=item_id).values(lease))


def _check_free(item: Item, reviewer: str) -> None:
    if item.held_by not in (None, reviewer):
        raise ConflictError(f"{item.held_by} is reviewing {item.query}")


def _check_choice(choice: Choice, song_id: str | None, work: str | None, *, listed: bool) -> None:
    if choice == Choice.ACCEPT:
        if work or not listed:
            raise InvalidInputError("`accept` takes the `song_id` of one of the item's candidates")
    elif choice == Choice.OTHER:
        if bool(song_id) == bool(work):
            raise InvalidInputError("`other` takes either a `song_id` or a `work`")
    elif song_id or work:
        raise InvalidInputError(f"`{choice}` takes no `song_id` and no `work`")


def _work_of(sql: Connection, song_id: str) -> str:
    if song := sql.execute(select(songs.c.work).filter_by(id=song_id)).first():
        return song.work or song_id
    raise SongNotFoundError(f"no song has the id {song_id!r}")


def _restore(sql: Connection, row: Mapping[str, Any]) -> None:
    item_id = item_id_of(row["query"], row["sha256"])
    query = {name: row[name] for name in QUERY_FIELDS}
    if write_item(sql, item_id, query, row["matches"], row["queued_at"]) and row["has_words"]:
        write_words(sql, item_id, row["lines"], row["mp3"] and b64decode(row["mp3"]))
    known = {one.id for one in read_item(sql, item_id).decisions}
    for made in (Decision(**one) for one in row["decisions"]):
        if made.id not in known:
            sql.execute(decisions.insert(), asdict(made) | {"number": len(known)})
            known.add(made.id)
        elif made.undone_at:
            sql.execute(decisions.update().filter_by(id=made.id).values(undone_at=made.undone_at))
    settle(sql, item_id)
