"""Decisions as JSON Lines or CSV, one row each. No row holds lyrics."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from singable.review.records import Decision, Item, harmless

Format = Literal["csv", "jsonl"]

_OF_DECISION = ("decision", "song_id", "work", "reviewer", "decided_at", "note")
_SHOWN = ("verdict", "score", "confidence", "fingerprint")
COLUMNS = ("query", *_OF_DECISION, "stands", "undone_at", *_SHOWN, "sha256", "item", "fields")
# A spreadsheet would run such a cell as a formula.
_FORMULA = re.compile(r"\s*[-+=@－＋＝＠]|[\t\r\n]")
_TELLS_EXCEL_OF_UTF8 = "\ufeff"


def exported(items: Iterable[Item], kind: Format, *, history: bool) -> Iterator[str]:
    """Yield a line for each decision that stands; with `history`, also for the others."""
    if kind == "csv":
        yield _TELLS_EXCEL_OF_UTF8 + _csv_line(COLUMNS)
    for item in items:
        for decision in item.decisions:
            if history or decision == item.decision:
                row = _row(item, decision)
                yield _csv_line(row.values()) if kind == "csv" else json.dumps(row) + "\n"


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


def _csv_line(cells: Iterable[Any]) -> str:
    line = io.StringIO()
    # Quoted, or a spreadsheet that splits at semicolons would find new cells inside a text.
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, cells))
    return line.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False) if value else None
    if not isinstance(value, str):
        return value
    return harmless(f"'{value}" if _FORMULA.match(value) else value, lines=True)
