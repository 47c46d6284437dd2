"""Decisions as JSON Lines or CSV, one row each. No row holds lyrics."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from singable.review.records import Decision, Item
from singable.review.spreadsheets import TELLS_EXCEL_OF_UTF8, csv_line

Format = Literal["csv", "jsonl"]

_OF_DECISION = ("decision", "song_id", "work", "reviewer", "decided_at", "note")
_SHOWN = ("verdict", "score", "confidence", "fingerprint")
COLUMNS = ("query", *_OF_DECISION, "stands", "undone_at", *_SHOWN, "sha256", "item", "fields")


def exported(items: Iterable[Item], kind: Format, *, history: bool) -> Iterator[str]:
    """Yield a line for each decision that stands; with `history`, also for the others."""
    if kind == "csv":
        yield TELLS_EXCEL_OF_UTF8 + csv_line(COLUMNS)
    for item in items:
        for decision in item.decisions:
            if history or decision == item.decision:
                row = _row(item, decision)
                yield csv_line(row.values()) if kind == "csv" else json.dumps(row) + "\n"


def _row(item: Item, decision: Decision) -> dict[str, Any]:
    return {
        "query": item.query,
        **{name: getattr(decision, name) for name in _OF_DECISION},
        "stands": decision == item.decision,
        "undone_at": decision.undone_at,
        **{name: decision.shown[name] for name in _SHOWN},
        "sha256": item.sha256,
        "item": item.id,
        "fields": item.fields,
    }
