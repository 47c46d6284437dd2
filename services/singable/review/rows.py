"""Items as the rows of the queue's tables: reading and writing them within a transaction."""

from base64 import b64decode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, exists, or_, select, tuple_

from singable.catalogue import formats
from singable.catalogue.copies import forget_fingerprints
from singable.catalogue.database import in_pages, mark_unscrubbed
from singable.catalogue.journal import read_state
from singable.catalogue.records import timestamp, usable_confidence
from singable.catalogue.schema import (
    audio,
    candidates,
    decisions,
    heard,
    item_tunes,
    items,
    restored_items,
    screenings,
    songs,
    words,
)
from singable.catalogue.tunes import imported_tune, write_tune
from singable.review.conflicts import Matches, conflict_with, first_match
from singable.review.records import (
    PENDING,
    UNMATCHED,
    WITHDRAWN,
    Choice,
    Decision,
    Item,
    ItemNotFoundError,
    Return,
    Upload,
    harmless,
    item_id_of,
)
from singable.tunes import Tune

Lines = Sequence[Mapping[str, Any]]


UPLOAD_FIELDS = [field.name for field in fields(Upload)]
_DECISION_COLUMNS = [decisions.c[field.name] for field in fields(Decision)]
_NO_SCREENING: dict[str, Any] = {
    "record": None,
    "is_unmatched": False,
    "returned": None,
    "set_aside": 0,
}
IN_ORDER = (items.c.queued_at, items.c.id)
HAS_WORDS = exists().where(words.c.item_id == items.c.id)
_HAS_AUDIO = exists().where(audio.c.item_id == items.c.id)


def is_free() -> ColumnElement[bool]:
    return or_(items.c.leased_to.is_(None), items.c.leased_until <= timestamp())


def screened_before(sql: Connection, revision: int) -> ColumnElement[bool]:
    """Whether an item may last have been searched before a revision."""
    # The revision of an item from an export says nothing of this catalogue.
    foreign = items.c.revision > read_state(sql).revision
    if formats.is_current(sql):
        foreign |= items.c.id.in_(select(restored_items))
    return (items.c.revision < revision) | foreign


def read_items(sql: Connection, wanted: ColumnElement[bool], limit: int) -> list[Item]:
    query = select(items, HAS_WORDS.label("has_words"), _HAS_AUDIO.label("has_audio"))
    rows = sql.execute(query.where(wanted).order_by(*IN_ORDER).limit(limit)).mappings().all()
    ids, now = [row["id"] for row in rows], timestamp()

    matches = defaultdict(list)
    listed = select(candidates.c.item_id, candidates.c.summary).order_by(candidates.c.place)
    for item_id, summary in sql.execute(listed.where(candidates.c.item_id.in_(ids))):
        matches[item_id].append(summary)
    made, screened = _read_decisions(sql, ids), read_screenings(sql, ids)

    as_they_are = (*UPLOAD_FIELDS, "id", "state", "queued_at", "has_words", "has_audio")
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


def read_item(sql: Connection, item_id: str) -> Item:
    if item_id.isalnum() and (found := read_items(sql, items.c.id == item_id, 1)):
        return found[0]
    raise ItemNotFoundError(f"the queue has no item {item_id!r}")


def read_lines(sql: Connection, item_ids: Sequence[str]) -> dict[str, Lines | None]:
    rows = sql.execute(select(words).where(words.c.item_id.in_(item_ids)))
    return {item_id: lines and _usable(lines) for item_id, lines in rows}


def read_screenings(sql: Connection, item_ids: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return by item the columns of its screening. An item that 0.1.0 queued has none."""
    if not formats.is_current(sql):
        return {}
    rows = sql.execute(select(screenings).where(screenings.c.item_id.in_(item_ids))).mappings()
    return {row["item_id"]: {name: row[name] for name in _NO_SCREENING} for row in rows}


def _read_screening(sql: Connection, item_id: str) -> dict[str, Any]:
    return read_screenings(sql, [item_id]).get(item_id, _NO_SCREENING)


def _read_decisions(sql: Connection, item_ids: Sequence[str]) -> dict[str, list[Decision]]:
    """Return by item its decisions, oldest first."""
    made: dict[str, list[Decision]] = {item_id: [] for item_id in item_ids}
    history = select(*_DECISION_COLUMNS).where(decisions.c.item_id.in_(item_ids))
    for row in sql.execute(history.order_by(decisions.c.number)):
        made[row.item_id].append(harmless_decision(Decision(*row)))
    return made


def decision_on(sql: Connection, query: str, sha256: str, stored: bool) -> Decision | None:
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
    return harmless_decision(Decision(*row)) if row else None


def _usable(lines: Lines) -> Lines:
    return [{**line, "confidence": usable_confidence(line["confidence"])} for line in lines]


def harmless_decision(made: Decision) -> Decision:
    note = made.note and harmless(made.note, lines=True)
    return replace(made, reviewer=harmless(made.reviewer), note=note)


def behind(item: Item) -> ColumnElement[bool]:
    return tuple_(*IN_ORDER) > (item.queued_at, item.id)


def write_answer(
    sql: Connection,
    item_id: str,
    upload: Upload,
    matches: Matches,
    record: Mapping[str, Any] | None,
    unmatched: bool,
    new_words: tuple[Lines | None, bytes | None, Tune | None] | None = None,
) -> None:
    """Store an item's latest answer, and send it back to the queue if that calls for it.

    `new_words`, its lines, audio and tune, are stored unless a song that they resemble has gone.
    """
    made = _read_decisions(sql, [item_id])[item_id]
    if before := sql.execute(select(items.c.decision_id).filter_by(id=item_id)).first():
        screening = _read_screening(sql, item_id)
        decision = next((one for one in made if one.id == before.decision_id), None)
        was_unmatched = screening["is_unmatched"]
    else:
        screening = _NO_SCREENING | {"is_unmatched": True}
        decision = decision_on(sql, upload.query, upload.sha256, upload.stored)
        was_unmatched = False
    if decision:
        returned = conflict_with(decision, matches)
    else:
        returned = first_match(matches) if was_unmatched else None
    screening = screening | {"record": record}
    screening["is_unmatched"] &= unmatched and not returned
    if returned:
        screening["returned"] = asdict(returned)
        screening["set_aside"] = len(made)
    _write_screening(sql, item_id, screening)
    _mark_restored(sql, item_id, False)
    if returned or (was_unmatched and not unmatched):  # Its wait begins now.
        sql.execute(items.update().filter_by(id=item_id).values(queued_at=timestamp()))
    if _write_item(sql, item_id, asdict(upload), matches, timestamp()) and new_words:
        _write_words(sql, item_id, *new_words)
    _settle(sql, item_id, screening if formats.is_current(sql) else _NO_SCREENING)


def _write_screening(sql: Connection, item_id: str, screening: Mapping[str, Any] | None) -> None:
    if formats.is_current(sql):
        sql.execute(screenings.delete().filter_by(item_id=item_id))
        if screening:
            row = {name: screening[name] for name in _NO_SCREENING}
            sql.execute(screenings.insert(), row | {"item_id": item_id})


def delete_items(sql: Connection, wanted: ColumnElement[bool]) -> int:
    if formats.is_current(sql):
        for table in (screenings, restored_items):
            sql.execute(table.delete().where(table.c.item_id.in_(select(items.c.id).where(wanted))))
    hashes = select(items.c.sha256).where(wanted)
    sql.execute(heard.delete().where(heard.c.audio_sha256.in_(hashes)))
    forget_fingerprints(sql, hashes)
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


def _write_words(
    sql: Connection, item_id: str, lines: Lines | None, mp3: bytes | None, tune: Tune | None
) -> None:
    """Store an item's lines, and any audio and tune. Where none is given, an earlier one stays."""
    if not sql.execute(words.update().filter_by(item_id=item_id).values(lines=lines)).rowcount:
        sql.execute(words.insert(), {"item_id": item_id, "lines": lines})
    if mp3:
        sql.execute(audio.delete().filter_by(item_id=item_id))
        sql.execute(audio.insert(), {"item_id": item_id, "mp3": mp3})
    if tune and formats.is_current(sql):
        write_tune(sql, item_tunes, item_id, tune)


def settle(sql: Connection, item_id: str) -> None:
    """Give the item the state of its last decision that is neither undone nor set aside."""
    _settle(sql, item_id, _read_screening(sql, item_id))


def _settle(sql: Connection, item_id: str, screening: Mapping[str, Any]) -> None:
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


def restore_item(sql: Connection, row: Mapping[str, Any], after_takedown: bool) -> None:
    """Store an exported item. One that is there keeps its answer, and gains the decisions it lacks.

    An item that is there without words gets them only if no takedown can have erased them.
    """
    item_id = item_id_of(row["query"], row["sha256"])
    there = sql.execute(select(HAS_WORDS, items.c.id).where(items.c.id == item_id)).first()
    if not (there and (there[0] or after_takedown)):
        upload = {name: row[name] for name in UPLOAD_FIELDS}
        if _write_item(sql, item_id, upload, row["matches"], row["queued_at"]) and row["has_words"]:
            lines = row["lines"] and _usable(row["lines"])
            tune = imported_tune(row["tune"]) if row.get("tune") else None
            _write_words(sql, item_id, lines, row["mp3"] and b64decode(row["mp3"]), tune)
        _mark_restored(sql, item_id, True)
        if not there:
            _write_screening(sql, item_id, row.get("screening"))
    known = set(sql.scalars(select(decisions.c.id).filter_by(item_id=item_id)))
    for made in (harmless_decision(Decision(**one)) for one in row["decisions"]):
        if made.id not in known:
            sql.execute(decisions.insert(), asdict(made) | {"number": len(known)})
            known.add(made.id)
        elif made.undone_at:
            sql.execute(decisions.update().filter_by(id=made.id).values(undone_at=made.undone_at))
    settle(sql, item_id)
    read_item(sql, item_id)  # Raises now for what could not be read later.
