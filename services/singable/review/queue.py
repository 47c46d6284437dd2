"""The review queue in SQL. Each change is one transaction, and none raises the revision.

Writers take turns in either database, so a lease is safe across processes and machines.
"""

import logging
import secrets
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, date, datetime
from itertools import islice
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, exists, func, select, true

from singable.catalogue import formats
from singable.catalogue.database import PAGE, Database, in_pages
from singable.catalogue.journal import has_had_takedown
from singable.catalogue.records import timestamp
from singable.catalogue.schema import (
    audio,
    decisions,
    item_tunes,
    items,
    screenings,
    songs,
)
from singable.catalogue.tunes import exported_tune, read_tunes
from singable.errors import InvalidInputError, SongNotFoundError
from singable.review.conflicts import Matches, likely_songs
from singable.review.records import (
    PENDING,
    STATES,
    UNMATCHED,
    Choice,
    ConflictError,
    Decision,
    Item,
    ItemNotFoundError,
    Upload,
    WithdrawnError,
    harmless,
    item_id_of,
)
from singable.review.rows import (
    HAS_WORDS,
    IN_ORDER,
    UPLOAD_FIELDS,
    Lines,
    behind,
    decision_on,
    delete_items,
    harmless_decision,
    is_free,
    read_item,
    read_items,
    read_lines,
    read_screenings,
    restore_item,
    screened_before,
    settle,
    write_answer,
)
from singable.sources import normalise_id
from singable.tunes import Tune

log = logging.getLogger(__name__)

ITEMS_RESTORED_AT_A_TIME = 50  # Each may carry a megabyte of audio.

_NEWEST_SONG = select(func.max(songs.c.revision))
_NO_LEASE = {"leased_to": None, "leased_until": None}


class ReviewQueue:
    """The uploads that wait for a reviewer, with their leases and decisions."""

    def __init__(self, database: Database) -> None:
        self._database, self._transaction = database, database.transaction

    def put(
        self,
        upload: Upload,
        matches: Matches,
        lines: Lines | None,
        mp3: bytes | None = None,
        *,
        tune: Tune | None = None,
        screening: Mapping[str, Any] | None = None,
        unmatched: bool = False,
    ) -> str:
        """Queue an upload, or bring its item up to date. Returns the item's id.

        An `unmatched` one is only kept to be screened again, unless it is in the queue already.
        """
        item_id = item_id_of(upload.query, upload.sha256)
        with self._transaction(writes=True) as sql:
            if unmatched and not (
                formats.is_current(sql) or read_items(sql, items.c.id == item_id, 1)
            ):
                log.warning("%s is not kept for `rescreen`: %s", upload.query, formats.MIGRATE)
                return item_id
            write_answer(sql, item_id, upload, matches, screening, unmatched, (lines, mp3, tune))
        return item_id

    def renew(
        self, upload: Upload, matches: Matches, screening: Mapping[str, Any], *, unmatched: bool
    ) -> Item | None:
        """Give an item a new answer. Returns None if it has lost its words or is being reviewed."""
        item_id = item_id_of(upload.query, upload.sha256)
        with self._transaction(writes=True) as sql:
            found = read_items(sql, (items.c.id == item_id) & HAS_WORDS & is_free(), 1)
            if not found:
                return None
            write_answer(sql, item_id, upload, matches, screening, unmatched)
            return read_item(sql, item_id)

    def decision_on(self, query: str, sha256: str, stored: bool) -> Decision | None:
        """Return the decision that stands on these very words or this recording, under any id."""
        if not self._database.can_hold(query + sha256):
            return None
        with self._transaction() as sql:
            return decision_on(sql, query, sha256, stored)

    def has(self, query: str, sha256: str | None = None) -> bool:
        """Whether an item has that name, and those words if they are given."""
        if not self._database.can_hold(query):
            return False
        same = items.c.sha256 == sha256 if sha256 else true()
        with self._transaction() as sql:
            return bool(sql.scalar(select(exists().where(items.c.query == query, same))))

    def get(self, item_id: str) -> Item:
        with self._transaction() as sql:
            return read_item(sql, item_id)

    def lines(self, item_id: str) -> Lines | None:
        """Return an item's lines, or None if they are erased or are a stored song's."""
        with self._transaction() as sql:
            return read_lines(sql, [item_id]).get(item_id) if item_id.isalnum() else None

    def audio(self, item_id: str) -> bytes | None:
        """Return the MP3 that was kept of an item, if any."""
        if not item_id.isalnum():
            return None
        with self._transaction() as sql:
            return cast(bytes | None, sql.scalar(select(audio.c.mp3).filter_by(item_id=item_id)))

    def tune(self, item_id: str) -> Tune | None:
        """Return the tune that was kept of an item, if any."""
        with self._transaction() as sql:
            return read_tunes(sql, item_tunes.c.item_id, [item_id]).get(item_id)

    def counts(self) -> dict[str, int]:
        """Return how many items are in each state."""
        counted = select(items.c.state, func.count().label("size")).where(items.c.state.in_(STATES))
        with self._transaction() as sql:
            sizes = {row.state: row.size for row in sql.execute(counted.group_by(items.c.state))}
        return dict.fromkeys(STATES, 0) | sizes

    def backlog(self) -> tuple[int, float]:
        """Return how many items wait for a reviewer, and for how many seconds the oldest has."""
        query = select(func.count(), func.min(items.c.queued_at)).where(items.c.state == PENDING)
        with self._transaction() as sql:
            size, oldest = sql.execute(query).one()
        now = datetime.now(UTC)
        return size, max(0, (now - datetime.fromisoformat(oldest)).total_seconds()) if size else 0

    def last_decided_at(self) -> str | None:
        """Return when a decision was last made or undone."""
        query = select(func.max(decisions.c.decided_at), func.max(decisions.c.undone_at))
        with self._transaction() as sql:
            return max(filter(None, sql.execute(query).one()), default=None)

    def items(
        self,
        state: str | None = None,
        after: str | None = None,
        page: int = PAGE,
        query: str | None = None,
    ) -> Iterator[Item]:
        """Yield the items, oldest first, beginning behind the item `after`.

        `query` is an upload's id. An unmatched upload is listed only by that, or by its state.
        """
        if state not in (None, *STATES, UNMATCHED):
            raise InvalidInputError(f"`state` is one of {', '.join((*STATES, UNMATCHED))}")
        if query is None:
            wanted = items.c.state != UNMATCHED
        elif self._database.can_hold(query):
            wanted = items.c.query.in_((query, normalise_id(query)))
        else:
            return iter(())
        if state:
            wanted = (items.c.state == state) & (true() if query is None else wanted)
        return self._items(wanted, self.get(after) if after else None, page)

    def unscreened(self, song_ids: Sequence[str]) -> Iterator[Item]:
        """Yield the items with words, last searched before one of these songs was added."""
        with self._transaction() as sql:
            pages = in_pages(list(filter(self._database.can_hold, song_ids)))
            stored = [sql.scalar(_NEWEST_SONG.where(songs.c.id.in_(page))) or 0 for page in pages]
            wanted = screened_before(sql, max(stored, default=0))
        return self._items(HAS_WORDS & wanted, None, PAGE) if any(stored) else iter(())

    def due(self, *, waiting: bool) -> list[str]:
        """Return the ids of the items that are due to be screened again, oldest first.

        They were last searched before the newest song was stored, and nobody has named their work.
        Those that came back and still wait are due as well. `waiting` takes only pending items.
        """
        states = (PENDING,) if waiting else (PENDING, UNMATCHED, Choice.REJECT, Choice.UNSURE)
        with self._transaction() as sql:
            wanted = screened_before(sql, sql.scalar(_NEWEST_SONG) or 0)
            if not waiting and formats.is_current(sql):
                came_back = select(screenings.c.item_id).where(screenings.c.returned.is_not(None))
                wanted |= (items.c.state == PENDING) & items.c.id.in_(came_back)
            wanted &= items.c.state.in_(list(map(str, states))) & HAS_WORDS & is_free()
            return list(sql.scalars(select(items.c.id).where(wanted).order_by(*IN_ORDER)))

    def take(self, reviewer: str, seconds: float, after: str | None = None) -> Item | None:
        """Lease the reviewer's own item again, or else the oldest that nobody holds.

        With `after`, give that item back and go on behind it, then from the start.
        """
        with self._transaction(writes=True) as sql:
            own = items.c.leased_to == harmless(reviewer)
            waiting = select(items.c.id).where(items.c.state == PENDING, own | is_free())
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
        """End the reviewer's lease of an item."""
        with self._transaction(writes=True) as sql:
            if read_item(sql, item_id).held_by == harmless(reviewer):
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
        """Record a decision. `replaces` names the one that stands, so none is overruled unseen."""
        with self._transaction(writes=True) as sql:
            item = read_item(sql, item_id)
            _check_free(item, reviewer)
            if (item.decision and item.decision.id) != replaces:
                who = item.decision.reviewer if item.decision else "Another reviewer"
                raise ConflictError(f"{who} has changed the decision on {item.query} meanwhile")
            if choice == Choice.ACCEPT and not item.has_words:
                raise WithdrawnError(
                    f"{item.query} was withdrawn: its words went with a song that was removed"
                )
            match = next((one for one in item.matches if one["id"] == song_id), None)
            _check_choice(choice, song_id, work, listed=match is not None)
            if song_id:
                work = self._work_of(sql, song_id)
            else:
                match = next(iter(item.matches), None)
            shown = {name: match and match[name] for name in ("score", "confidence")}
            shown |= {"verdict": item.verdict, "fingerprint": item.fingerprint}
            shown["candidates"] = likely_songs(item.matches)
            made = Decision(
                secrets.token_hex(10), item_id, choice, song_id, work, note, reviewer,
                timestamp(), None, shown,
            )  # fmt: skip
            number = len(item.decisions)
            sql.execute(decisions.insert(), asdict(harmless_decision(made)) | {"number": number})
            sql.execute(items.update().filter_by(id=item_id).values(_NO_LEASE))
            settle(sql, item_id)
            return read_item(sql, item_id)

    def undo(self, item_id: str, decision_id: str, reviewer: str, seconds: float) -> Item:
        """Take back one's own decision, and hold its item again. The record of it stays."""
        with self._transaction(writes=True) as sql:
            item = read_item(sql, item_id)
            if not (made := next((one for one in item.decisions if one.id == decision_id), None)):
                raise ItemNotFoundError(f"{item.query} has no decision {decision_id!r}")
            if made.reviewer != harmless(reviewer):
                raise ConflictError(f"only {made.reviewer} can undo that: decide anew instead")
            undone = decisions.update().filter_by(id=decision_id, undone_at=None)
            sql.execute(undone.values(undone_at=timestamp()))
            settle(sql, item_id)
            if not item.held_by:
                _lease(sql, item_id, reviewer, seconds)
            return read_item(sql, item_id)

    def drop(self, item_id: str) -> None:
        """Delete an item with its words, audio, decisions and cached transcript."""
        with self._transaction(writes=True, scrubs=False) as sql:
            delete_items(sql, items.c.id == read_item(sql, item_id).id)
        self._database.scrub()

    def drop_unmatched(self, before: date) -> int:
        """Delete the unmatched uploads that were first kept before a day (UTC), and count them."""
        old = (items.c.state == UNMATCHED) & (items.c.queued_at < before.isoformat())
        with self._transaction(writes=True, scrubs=False) as sql:
            dropped = delete_items(sql, old)
        self._database.scrub()
        return dropped

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield each item with all that belongs to it but its lease, as a row of an export."""
        listed = self._items(true(), None, PAGE)
        while page := list(islice(listed, PAGE)):
            with self._transaction() as sql:
                lines = read_lines(sql, [item.id for item in page])
                screened = read_screenings(sql, [item.id for item in page])
            for item in page:
                mp3 = self.audio(item.id) if item.has_audio else None
                tune = self.tune(item.id) if item.state != UNMATCHED else None
                yield {name: getattr(item, name) for name in (*UPLOAD_FIELDS, "queued_at")} | {
                    "has_words": item.id in lines,
                    "matches": list(item.matches),
                    "decisions": list(map(asdict, item.decisions)),
                    "lines": lines.get(item.id),
                    "mp3": mp3 and b64encode(mp3).decode(),
                    "screening": screened.get(item.id),
                    **({"tune": exported_tune(tune)} if tune else {}),
                }

    def restore(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """Store what `rows` gave, once the songs are there. Doing it again changes nothing."""
        rows = iter(rows)
        while page := list(islice(rows, ITEMS_RESTORED_AT_A_TIME)):
            try:
                with self._transaction(writes=True) as sql:
                    after_takedown = has_had_takedown(sql)
                    for row in page:
                        restore_item(sql, row, after_takedown)
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise InvalidInputError("a review item is not as it was exported") from error

    def _work_of(self, sql: Connection, song_id: str) -> str:
        query = select(songs.c.work).filter_by(id=song_id)
        if self._database.can_hold(song_id) and (song := sql.execute(query).first()):
            return song.work or song_id
        raise SongNotFoundError(f"no song has the id {song_id!r}")

    def _items(self, wanted: ColumnElement[bool], last: Item | None, page: int) -> Iterator[Item]:
        while True:  # In pages, so that a slow consumer never holds up a writer.
            with self._transaction() as sql:
                found = read_items(sql, wanted & behind(last) if last else wanted, page)
            if not found:
                return
            yield from found
            last = found[-1]


def _lease(sql: Connection, item_id: str | None, reviewer: str, seconds: float = 0) -> None:
    """Lease an item, or none, in place of any other that the reviewer holds."""
    reviewer = harmless(reviewer)
    sql.execute(items.update().filter_by(leased_to=reviewer).values(_NO_LEASE))
    if item_id:
        lease = {"leased_to": reviewer, "leased_until": timestamp(seconds)}
        sql.execute(items.update().filter_by(id=item_id).values(lease))


def _check_free(item: Item, reviewer: str) -> None:
    if item.held_by not in (None, harmless(reviewer)):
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
