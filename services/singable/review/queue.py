"""The review queue in SQL. Each change is one transaction, and none raises the revision.

Writers take turns in either database, so a lease is safe across processes and machines.
"""

import secrets
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, fields, replace
from datetime import UTC, date, datetime
from itertools import islice
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, exists, func, or_, select, true, tuple_

from singable.catalogue import formats
from singable.catalogue.database import PAGE, Database, in_pages, mark_unscrubbed
from singable.catalogue.journal import has_had_takedown, read_state
from singable.catalogue.records import timestamp, usable_confidence
from singable.catalogue.schema import (
    audio,
    candidates,
    decisions,
    heard,
    items,
    restored_items,
    screenings,
    songs,
    words,
)
from singable.errors import CatalogueError, InvalidInputError, SongNotFoundError
from singable.review.conflicts import Matches, conflict_with, first_match, likely_songs
from singable.review.records import (
    PENDING,
    STATES,
    UNMATCHED,
    WITHDRAWN,
    Choice,
    ConflictError,
    Decision,
    Item,
    ItemNotFoundError,
    Return,
    Upload,
    WithdrawnError,
    harmless,
    item_id_of,
)
from singable.sources import normalise_id

Lines = Sequence[Mapping[str, Any]]

ITEMS_RESTORED_AT_A_TIME = 50  # Each may carry a megabyte of audio.

_UPLOAD_FIELDS = [field.name for field in fields(Upload)]
_DECISION_COLUMNS = [decisions.c[field.name] for field in fields(Decision)]
_NO_SCREENING: dict[str, Any] = {
    "record": None,
    "is_unmatched": False,
    "returned": None,
    "set_aside": 0,
}
_NEWEST_SONG = select(func.max(songs.c.revision))
_IN_ORDER = (items.c.queued_at, items.c.id)
_NO_LEASE = {"leased_to": None, "leased_until": None}
_HAS_WORDS = exists().where(words.c.item_id == items.c.id)
_HAS_AUDIO = exists().where(audio.c.item_id == items.c.id)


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
        screening: Mapping[str, Any] | None = None,
        unmatched: bool = False,
    ) -> str:
        """Queue an upload, or bring its item up to date. Returns the item's id.

        An `unmatched` one is only kept to be screened again, unless it is in the queue already.
        """
        item_id = item_id_of(upload.query, upload.sha256)
        with self._transaction(writes=True) as sql:
            if unmatched and not formats.is_current(sql):
                raise CatalogueError(
                    f"{self._database.location} has an older format: {formats.MIGRATE}"
                )
            if _write_answer(sql, item_id, upload, matches, screening, unmatched):
                _write_words(sql, item_id, lines, mp3)
            _settle(sql, item_id)
        return item_id

    def renew(
        self, upload: Upload, matches: Matches, screening: Mapping[str, Any], *, unmatched: bool
    ) -> Item | None:
        """Give an item a new answer. Returns None if it has lost its words or is being reviewed."""
        item_id = item_id_of(upload.query, upload.sha256)
        with self._transaction(writes=True) as sql:
            found = _read_items(sql, (items.c.id == item_id) & _HAS_WORDS & _is_free(), 1)
            if not found:
                return None
            _write_answer(sql, item_id, upload, matches, screening, unmatched)
            _settle(sql, item_id)
            return _read_item(sql, item_id)

    def decision_on(self, query: str, sha256: str, stored: bool) -> Decision | None:
        """Return the decision that stands on these very words or this recording, under any id."""
        if not self._database.can_hold(query + sha256):
            return None
        with self._transaction() as sql:
            return _decision_on(sql, query, sha256, stored)

    def has(self, query: str, sha256: str | None = None) -> bool:
        """Whether an item has that name, and those words if they are given."""
        if not self._database.can_hold(query):
            return False
        same = items.c.sha256 == sha256 if sha256 else true()
        with self._transaction() as sql:
            return bool(sql.scalar(select(exists().where(items.c.query == query, same))))

    def get(self, item_id: str) -> Item:
        with self._transaction() as sql:
            return _read_item(sql, item_id)

    def lines(self, item_id: str) -> Lines | None:
        """Return an item's lines, or None if they are erased or are a stored song's."""
        with self._transaction() as sql:
            return _read_lines(sql, [item_id]).get(item_id) if item_id.isalnum() else None

    def audio(self, item_id: str) -> bytes | None:
        """Return the MP3 that was kept of an item, if any."""
        if not item_id.isalnum():
            return None
        with self._transaction() as sql:
            return cast(bytes | None, sql.scalar(select(audio.c.mp3).filter_by(item_id=item_id)))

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
            wanted = _screened_before(sql, max(stored, default=0))
        return self._items(_HAS_WORDS & wanted, None, PAGE) if any(stored) else iter(())

    def due(self, *, waiting: bool) -> list[str]:
        """Return the ids of the items that are due to be screened again, oldest first.

        They were last searched before the newest song was stored, and nobody has named their work.
        Those that came back and still wait are due as well. `waiting` takes only pending items.
        """
        states = (PENDING,) if waiting else (PENDING, UNMATCHED, Choice.REJECT, Choice.UNSURE)
        with self._transaction() as sql:
            wanted = _screened_before(sql, sql.scalar(_NEWEST_SONG) or 0)
            if not waiting and formats.is_current(sql):
                came_back = select(screenings.c.item_id).where(screenings.c.returned.is_not(None))
                wanted |= (items.c.state == PENDING) & items.c.id.in_(came_back)
            wanted &= items.c.state.in_(list(map(str, states))) & _HAS_WORDS & _is_free()
            return list(sql.scalars(select(items.c.id).where(wanted).order_by(*_IN_ORDER)))

    def take(self, reviewer: str, seconds: float, after: str | None = None) -> Item | None:
        """Lease the reviewer's own item again, or else the oldest that nobody holds.

        With `after`, give that item back and go on behind it, then from the start.
        """
        with self._transaction(writes=True) as sql:
            own = items.c.leased_to == harmless(reviewer)
            waiting = select(items.c.id).where(items.c.state == PENDING, own | _is_free())
            waiting = waiting.order_by(*_IN_ORDER).limit(1)
            if after:
                item_id = sql.scalar(waiting.where(_behind(_read_item(sql, after))))
            else:
                held = sql.execute(select(items.c.id, items.c.state).where(own)).first()
                item_id = held.id if held and held.state == PENDING else None
            item_id = item_id or sql.scalar(waiting)
            _lease(sql, item_id, reviewer, seconds)
            return _read_item(sql, item_id) if item_id else None

    def hold(self, item_id: str, reviewer: str, seconds: float) -> Item:
        """Lease this very item, or renew its lease."""
        with self._transaction(writes=True) as sql:
            _check_free(_read_item(sql, item_id), reviewer)
            _lease(sql, item_id, reviewer, seconds)
            return _read_item(sql, item_id)

    def release(self, item_id: str, reviewer: str) -> None:
        """End the reviewer's lease of an item."""
        with self._transaction(writes=True) as sql:
            if _read_item(sql, item_id).held_by == harmless(reviewer):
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
            item = _read_item(sql, item_id)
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
            sql.execute(decisions.insert(), asdict(_harmless(made)) | {"number": number})
            sql.execute(items.update().filter_by(id=item_id).values(_NO_LEASE))
            _settle(sql, item_id)
            return _read_item(sql, item_id)

    def undo(self, item_id: str, decision_id: str, reviewer: str, seconds: float) -> Item:
        """Take back one's own decision, and hold its item again. The record of it stays."""
        with self._transaction(writes=True) as sql:
            item = _read_item(sql, item_id)
            if not (made := next((one for one in item.decisions if one.id == decision_id), None)):
                raise ItemNotFoundError(f"{item.query} has no decision {decision_id!r}")
            if made.reviewer != harmless(reviewer):
                raise ConflictError(f"only {made.reviewer} can undo that: decide anew instead")
            undone = decisions.update().filter_by(id=decision_id, undone_at=None)
            sql.execute(undone.values(undone_at=timestamp()))
            _settle(sql, item_id)
            if not item.held_by:
                _lease(sql, item_id, reviewer, seconds)
            return _read_item(sql, item_id)

    def drop(self, item_id: str) -> None:
        """Delete an item with its words, audio, decisions and cached transcript."""
        with self._transaction(writes=True, scrubs=False) as sql:
            _delete_items(sql, items.c.id == _read_item(sql, item_id).id)
        self._database.scrub()

    def drop_unmatched(self, before: date) -> int:
        """Delete the unmatched uploads that were first kept before a day (UTC), and count them."""
        old = (items.c.state == UNMATCHED) & (items.c.queued_at < before.isoformat())
        with self._transaction(writes=True, scrubs=False) as sql:
            dropped = _delete_items(sql, old)
        self._database.scrub()
        return dropped

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield each item with all that belongs to it but its lease, as a row of an export."""
        listed = self._items(true(), None, PAGE)
        while page := list(islice(listed, PAGE)):
            with self._transaction() as sql:
                lines = _read_lines(sql, [item.id for item in page])
                screened = _read_screenings(sql, [item.id for item in page])
            for item in page:
                mp3 = self.audio(item.id) if item.has_audio else None
                yield {name: getattr(item, name) for name in (*_UPLOAD_FIELDS, "queued_at")} | {
                    "has_words": item.id in lines,
                    "matches": list(item.matches),
                    "decisions": list(map(asdict, item.decisions)),
                    "lines": lines.get(item.id),
                    "mp3": mp3 and b64encode(mp3).decode(),
                    "screening": screened.get(item.id),
                }

    def restore(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """Store what `rows` gave, once the songs are there. Doing it again changes nothing."""
        rows = iter(rows)
        while page := list(islice(rows, ITEMS_RESTORED_AT_A_TIME)):
            try:
                with self._transaction(writes=True) as sql:
                    after_takedown = has_had_takedown(sql)
                    for row in page:
                        _restore(sql, row, after_takedown)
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
                found = _read_items(sql, wanted & _behind(last) if last else wanted, page)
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


def _is_free() -> ColumnElement[bool]:
    return or_(items.c.leased_to.is_(None), items.c.leased_until <= timestamp())


def _screened_before(sql: Connection, revision: int) -> ColumnElement[bool]:
    """Whether an item may last have been searched before a revision."""
    # The revision of an item from an export says nothing of this catalogue.
    foreign = items.c.revision > read_state(sql).revision
    if formats.is_current(sql):
        foreign |= items.c.id.in_(select(restored_items))
    return (items.c.revision < revision) | foreign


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


def _read_items(sql: Connection, wanted: ColumnElement[bool], limit: int) -> list[Item]:
    query = select(items, _HAS_WORDS.label("has_words"), _HAS_AUDIO.label("has_audio"))
    rows = sql.execute(query.where(wanted).order_by(*_IN_ORDER).limit(limit)).mappings().all()
    ids, now = [row["id"] for row in rows], timestamp()

    matches, made = defaultdict(list), defaultdict(list)
    listed = select(candidates.c.item_id, candidates.c.summary).order_by(candidates.c.place)
    for item_id, summary in sql.execute(listed.where(candidates.c.item_id.in_(ids))):
        matches[item_id].append(summary)
    history = (
        select(*_DECISION_COLUMNS).where(decisions.c.item_id.in_(ids)).order_by(decisions.c.number)
    )
    for row in sql.execute(history):
        made[row.item_id].append(_harmless(Decision(*row)))

    screened = _read_screenings(sql, ids)

    as_they_are = (*_UPLOAD_FIELDS, "id", "state", "queued_at", "has_words", "has_audio")
    return [
        Item(
            **{name: row[name] for name in as_they_are},
            held_by=harmless(row["leased_to"]) if (row["leased_until"] or "") > now else None,
            matches=tuple(matches[row["id"]]),
            decision=next((one for one in made[row["id"]] if one.id == row["decision_id"]), None),
            decisions=tuple(made[row["id"]]),
            returned=Return(**why) if why and row["state"] == PENDING else None,
            screening=screening.get("record"),
        )
        for row in rows
        for screening in [screened.get(row["id"], {})]
        for why in [screening.get("returned")]
    ]


def _read_item(sql: Connection, item_id: str) -> Item:
    if item_id.isalnum() and (found := _read_items(sql, items.c.id == item_id, 1)):
        return found[0]
    raise ItemNotFoundError(f"the queue has no item {item_id!r}")


def _read_lines(sql: Connection, item_ids: Sequence[str]) -> dict[str, Lines | None]:
    rows = sql.execute(select(words).where(words.c.item_id.in_(item_ids)))
    return {item_id: lines and _usable(lines) for item_id, lines in rows}


def _read_screenings(sql: Connection, item_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return by item the columns of its screening. An item that 0.1.0 queued has none."""
    if not formats.is_current(sql):
        return {}
    rows = sql.execute(select(screenings).where(screenings.c.item_id.in_(item_ids))).mappings()
    return {row["item_id"]: {name: row[name] for name in _NO_SCREENING} for row in rows}


def _decision_on(sql: Connection, query: str, sha256: str, stored: bool) -> Decision | None:
    """Return the upload's own decision, or else the latest firm one under another id."""
    # A stored song is never its own candidate, so a decision on it is about that song alone.
    same = (items.c.query == query) if stored else ~items.c.stored
    standing = select(*_DECISION_COLUMNS).join(items, items.c.decision_id == decisions.c.id)
    order = (
        items.c.query != query,
        items.c.state == Choice.UNSURE.value,
        decisions.c.decided_at.desc(),
    )
    row = sql.execute(standing.where(items.c.sha256 == sha256, same).order_by(*order)).first()
    return _harmless(Decision(*row)) if row else None


def _usable(lines: Lines) -> Lines:
    return [{**line, "confidence": usable_confidence(line["confidence"])} for line in lines]


def _harmless(made: Decision) -> Decision:
    note = made.note and harmless(made.note, lines=True)
    return replace(made, reviewer=harmless(made.reviewer), note=note)


def _behind(item: Item) -> ColumnElement[bool]:
    return tuple_(*_IN_ORDER) > (item.queued_at, item.id)


def _write_answer(
    sql: Connection,
    item_id: str,
    upload: Upload,
    matches: Matches,
    record: Mapping[str, Any] | None,
    unmatched: bool,
) -> bool:
    """Store an item's latest answer, and send it back to the queue if that calls for it.

    Returns whether its words may be stored.
    """
    before = next(iter(_read_items(sql, items.c.id == item_id, 1)), None)
    if before:
        screening = _read_screenings(sql, [item_id]).get(item_id, _NO_SCREENING)
        decision, was_unmatched = before.decision, screening["is_unmatched"]
    else:
        screening = _NO_SCREENING | {"is_unmatched": True}
        decision, was_unmatched = (
            _decision_on(sql, upload.query, upload.sha256, upload.stored),
            False,
        )
    if decision:
        returned = conflict_with(decision, matches)
    else:
        returned = first_match(matches) if was_unmatched else None
    screening = screening | {"record": record}
    screening["is_unmatched"] &= unmatched and not returned
    if returned:
        screening["returned"] = asdict(returned)
        screening["set_aside"] = len(before.decisions) if before else 0
    _write_screening(sql, item_id, screening)
    _mark_restored(sql, item_id, False)
    if returned or (was_unmatched and not unmatched):  # Its wait begins now.
        sql.execute(items.update().filter_by(id=item_id).values(queued_at=timestamp()))
    return _write_item(sql, item_id, asdict(upload), matches, timestamp())


def _write_screening(sql: Connection, item_id: str, screening: Mapping[str, Any] | None) -> None:
    if formats.is_current(sql):
        sql.execute(screenings.delete().filter_by(item_id=item_id))
        if screening:
            row = {name: screening[name] for name in _NO_SCREENING}
            sql.execute(screenings.insert(), row | {"item_id": item_id})


def _delete_items(sql: Connection, wanted: ColumnElement[bool]) -> int:
    if formats.is_current(sql):
        for table in (screenings, restored_items):
            sql.execute(table.delete().where(table.c.item_id.in_(select(items.c.id).where(wanted))))
    sql.execute(
        heard.delete().where(heard.c.audio_sha256.in_(select(items.c.sha256).where(wanted)))
    )
    if deleted := sql.execute(items.delete().where(wanted)).rowcount:
        mark_unscrubbed(sql, items, words, audio, decisions, heard)
    return deleted


def _write_item(
    sql: Connection,
    item_id: str,
    upload: Mapping[str, Any],
    matches: Matches,
    queued_at: str,
) -> bool:
    """Store an item and its candidates. One that is there keeps its place and its decisions.

    Returns whether its words may be stored: not if a song that they resemble has gone meanwhile.
    """
    if not sql.execute(items.update().where(items.c.id == item_id).values(upload)).rowcount:
        sql.execute(items.insert(), {**upload, "id": item_id, "queued_at": queued_at, "state": ""})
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


def _write_words(sql: Connection, item_id: str, lines: Lines | None, mp3: bytes | None) -> None:
    """Store an item's lines, and its audio if any is given. Audio that was kept before stays."""
    if not sql.execute(words.update().filter_by(item_id=item_id).values(lines=lines)).rowcount:
        sql.execute(words.insert(), {"item_id": item_id, "lines": lines})
    if mp3:
        sql.execute(audio.delete().filter_by(item_id=item_id))
        sql.execute(audio.insert(), {"item_id": item_id, "mp3": mp3})


def _settle(sql: Connection, item_id: str) -> None:
    """Give the item the state of its last decision that is neither undone nor set aside."""
    screening = _read_screenings(sql, [item_id]).get(item_id, _NO_SCREENING)
    standing = select(decisions.c.id, decisions.c.decision).filter_by(
        item_id=item_id, undone_at=None
    )
    standing = standing.where(decisions.c.number >= screening["set_aside"])
    last = sql.execute(standing.order_by(decisions.c.number.desc()).limit(1)).first()
    has_words = sql.scalar(select(exists().where(words.c.item_id == item_id)))
    undecided = UNMATCHED if screening["is_unmatched"] else PENDING
    decision_id, state = last or (None, undecided if has_words else WITHDRAWN)
    sql.execute(items.update().filter_by(id=item_id).values(decision_id=decision_id, state=state))


def _mark_restored(sql: Connection, item_id: str, restored: bool) -> None:
    if formats.is_current(sql):
        sql.execute(restored_items.delete().filter_by(item_id=item_id))
        if restored:
            sql.execute(restored_items.insert(), {"item_id": item_id})


def _restore(sql: Connection, row: Mapping[str, Any], after_takedown: bool) -> None:
    """Store an exported item. One that is there keeps its answer, and gains the decisions it lacks.

    An item that is there without words gets them only if no takedown can have erased them.
    """
    item_id = item_id_of(row["query"], row["sha256"])
    there = sql.execute(select(_HAS_WORDS, items.c.id).where(items.c.id == item_id)).first()
    if not (there and (there[0] or after_takedown)):
        upload = {name: row[name] for name in _UPLOAD_FIELDS}
        if _write_item(sql, item_id, upload, row["matches"], row["queued_at"]) and row["has_words"]:
            lines = row["lines"] and _usable(row["lines"])
            _write_words(sql, item_id, lines, row["mp3"] and b64decode(row["mp3"]))
        _mark_restored(sql, item_id, True)
        if not there:
            _write_screening(sql, item_id, row.get("screening"))
    known = set(sql.scalars(select(decisions.c.id).filter_by(item_id=item_id)))
    for made in (_harmless(Decision(**one)) for one in row["decisions"]):
        if made.id not in known:
            sql.execute(decisions.insert(), asdict(made) | {"number": len(known)})
            known.add(made.id)
        elif made.undone_at:
            sql.execute(decisions.update().filter_by(id=made.id).values(undone_at=made.undone_at))
    _settle(sql, item_id)
    _read_item(sql, item_id)  # Raises now for what could not be read later.
