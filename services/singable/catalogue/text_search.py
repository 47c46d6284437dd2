"""Find songs by what a person types, whatever its case and accents.

The two databases ignore those in different ways, and SQLite only for ASCII. So rows are read and
searched here, and a call reads only so many before it says where to go on.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import select

from singable.catalogue.database import Database
from singable.catalogue.schema import songs
from singable.sources.model import LABELS
from singable.stages import checkpoint

MOST_SONGS_READ = 50_000
SONGS_AT_A_TIME = 2_000
LONGEST_EXCERPT = 200
NAMES = ("id", *LABELS, "fields")
# Accents, Hebrew points, Arabic vowel signs and apostrophes: what people leave out as they search.
_OPTIONAL = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f'’]")

Hit = dict[str, Any]


class TextSearch:
    """The review page's search of labels, fields and lyrics."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def find(
        self, typed: str, *, in_lyrics: bool, after: str | None, limit: int
    ) -> tuple[list[Hit], str | None]:
        """Return the songs that hold every typed word, and the `after` of the next page.

        The words may be in a song's labels, its fields, or one of its lines, given as `line`. The
        song with that very id comes first, and the rest by id.
        """
        terms, exact_id, found = fold(typed).split(), typed.strip(), []
        if exact_id and self._database.can_hold(exact_id) and not after:
            with self._database.transaction() as sql:
                query = select(*(songs.c[name] for name in NAMES)).filter_by(id=exact_id)
                found = [dict(row) for row in sql.execute(query).mappings()]
        for read, row in enumerate(self._rows(after, in_lyrics)):
            if read == MOST_SONGS_READ or (read and len(found) >= limit):
                return found, after
            after = row[0]
            if after != exact_id and (hit := _hit(row, terms)):
                found.append(hit)
        return found, None

    def _rows(self, after: str | None, with_words: bool) -> Iterator[Sequence[Any]]:
        names = (*NAMES, "lyrics", "transcript") if with_words else NAMES
        query, start = select(*(songs.c[name] for name in names)), [after] if after else []
        for rows in self._database.pages(query, songs.c.id, after=start, size=SONGS_AT_A_TIME):
            checkpoint()
            yield from rows


def _hit(row: Sequence[Any], terms: list[str]) -> Hit | None:
    *labels, fields = row[: len(NAMES)]
    text = fold("\n".join([str(one) for one in (*labels, *fields.values()) if one is not None]))
    if not (missing := [term for term in terms if term not in text]):
        return dict(zip(NAMES, row, strict=False))
    if len(row) > len(NAMES) and (line := _line_with(missing, *row[len(NAMES) :])):
        return dict(zip(NAMES, row, strict=False), line=line.strip()[:LONGEST_EXCERPT])
    return None


def _line_with(terms: list[str], lyrics: str | None, transcript: Any) -> str | None:
    heard = (line["text"] for line in transcript["lines"]) if transcript else ()
    text = "\n".join((lyrics or "", *heard))
    if terms[0] not in (folded := fold(text)):
        return None
    lines = zip(text.split("\n"), folded.split("\n"), strict=True)
    return next((line for line, plain in lines if all(term in plain for term in terms)), None)


def fold(text: str) -> str:
    """Return the text in lower case, without accents or apostrophes."""
    if text.isascii():
        return text.lower().replace("'", "")
    plain = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", plain)  # Or 가 would be found in 강.
