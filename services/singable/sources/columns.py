"""Which of a manifest's columns is the id, the title and so on, under the names that labels use."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from singable.errors import InvalidInputError
from singable.lyrics import normalise_language
from singable.sources.codes import as_isrc, as_iswc
from singable.sources.kinds import AUDIO_SUFFIXES, LYRIC_SUFFIXES
from singable.sources.model import Columns
from singable.sources.validation import COLUMNS, is_reserved

# What a spreadsheet leaves of a long number: 8.85E+11.
ROUNDED = re.compile(r"[1-9](?:[.,]\d+)?[Ee]\+[12]\d")

_LONGEST_NAME = 200  # Any row may be tried as a header, and a cell of it may be a whole song.
_ASIDE = re.compile(r"\((?:required|optional|mandatory|s)\)")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|REF!|VALUE!|NAME\?|NULL!|NUM!|DIV/0!)")
# Taken for an id or a work, one of these would make one song of all the rows that have it.
_PLACEHOLDER = re.compile(
    r"[\W0]*|n\.?/?a\.?|none|null|nan|tb[acd]|pending|unknown|T[\W0]+", re.IGNORECASE
)
_NOT_AN_ID = re.compile(r"\W*|# .*|(?:grand |sub)?totals?\b.*", re.IGNORECASE)
_YES_OR_NO = re.compile("y|n|yes|no|true|false", re.IGNORECASE)


def fold(name: str) -> str:
    """A name without its letter case, accents, spaces and punctuation."""
    plain = unicodedata.normalize("NFKD", name).casefold().replace("#", "no")
    return _NOT_A_LETTER.sub("", _ASIDE.sub("", plain))


def _names(*lists: str) -> tuple[str, ...]:
    return tuple(fold(name) for names in lists for name in names.split(","))


_ISRC = _names("isrc, isrc code, track isrc, recording isrc, isrc no, isrc number, code isrc")
_ISWC = _names("iswc, iswc code, work iswc, track iswc, iswc no, iswc number, code iswc")
# Best first. A label's "Title" and "Language" may be the album's, if the track has its own.
_NAMES = {
    "id": (
        *_names("id, upload id, video id"),
        *_ISRC,
        *_names("track id, recording id, asset id, song id, song code, work id, work code"),
        *_ISWC,
    ),
    "title": _names(
        "track title, song title, recording title, track name, song name, title, work title",
        "composition title, asset title, video title, titel, titre, título, titolo, song, track",
    ),
    "artist": _names(
        "track artist, track artists, track primary artist, track primary artists, artist",
        "primary artist, primary artists, main artist, main artists, display artist, artist name",
        "artist names, artists, recording artist, performer, performers, künstler, interpret",
        "artiste, artista, intérprete, album artist, release artist",
    ),
    "work": ("work", *_ISWC, *_names("work id, work code, composition id")),
    "language": _names(
        "lyrics language, lyric language, language of lyrics, language of performance",
        "audio language, vocal language, track language, song language, language, language code",
        "sprache, langue, idioma, lingua",
    ),
    "lyrics": _names(
        "lyrics, lyric, lyrics text, lyric text, track lyrics, song lyrics, full lyrics, songtext",
        "liedtext, paroles, letra, letras, testo",
    ),
    "lyrics file": _names(
        "lyrics file, lyric file, lyrics file name, lyric file name, lyrics path, lrc, lrc file"
    ),
    "audio": _names(
        "audio, audio file, audio file name, audio file path, audio path, track file",
        "track file name, file name, file, file path, path, wav, wav file, mp3",
    ),
}


def check_columns(columns: Mapping[str, str] | None) -> Columns:
    """A caller's own choice of columns, checked: each of our names, with the manifest's."""
    known = [name for name in _NAMES if name in COLUMNS]
    checked = tuple((ours.strip().lower(), theirs) for ours, theirs in (columns or {}).items())
    for ours, theirs in checked:
        if ours not in known or not fold(theirs):
            raise InvalidInputError(
                f"no column can be read as {ours}={theirs}: "
                f"give one of {', '.join(known)}, and then the manifest's own name for it"
            )
    return checked


class Layout:
    """How the cells under one header become a row with our own column names.

    A header with `id` was written for us, so its other names outrank any that labels use, and a
    column that only resembles one of ours stays a field as well.
    """

    def __init__(self, header: tuple[str, ...], given: Columns, is_table: bool) -> None:
        self._header, self._is_table = header, is_table
        self._names = _numbered(header) if is_table else header
        self._folded = [fold(name[:_LONGEST_NAME]) for name in self._names]
        self._first = {name: place for place, name in reversed(list(enumerate(self._folded)))}
        self._lower = [name.strip().lower() for name in self._names]
        self._is_ours = "id" in self._lower
        self._given = dict(given)
        self.places: dict[str, int] = {}
        for role in sorted(_NAMES, key=lambda role: role not in self._given):
            if (place := self._find(role)) is not None:
                self.places[role] = place
        self._fields = {
            place: name for place in range(len(header)) if (name := self._field_name(place))
        }

    @property
    def score(self) -> int:
        """How many of our columns the header has, or 0 if none can give an id."""
        return len(self.places) if "id" in self.places else 0

    @property
    def has_words(self) -> bool:
        return not self.places.keys().isdisjoint(("lyrics", "lyrics file", "audio"))

    def has(self, name: str) -> bool:
        return fold(name) in self._first

    def check(self, name: str) -> None:
        """Refuses a header in which one of our columns could be either of two."""
        names = [name.lower() for name in self._header]
        for role in {"id", "title", "lyrics"} & self.places.keys() - self._given.keys():
            if names.count(twice := names[self.places[role]]) > 1:
                raise InvalidInputError(f"{name} has two columns named {twice!r}: rename one")

    def is_aside(self, cells: Sequence[str]) -> bool:
        """Whether a table's row is a total, a heading or a note, with nothing of a song's own."""
        return all(
            _NOT_AN_ID.fullmatch(cells[place]) if role == "id" else cells[place] in ("", "-")
            for role, place in self.places.items()
            if role == "id" or place != self.places.get("id")
        )

    def row(self, cells: Sequence[Any]) -> dict[str, Any]:
        """The row, with a key for each of our columns that the header has."""
        row: dict[str, Any] = dict.fromkeys(self.places)
        fields = dict(self._fields)
        for role, place in self.places.items():
            cell = cells[place]
            if isinstance(cell, str) and cell:
                row[role] = self._value(role, place, cell)
                if row[role] is None and role != "lyrics" and not _SPREADSHEET_ERROR.match(cell):
                    fields.setdefault(place, _unreserved(self._names[place]))
            elif cell != "":
                row[role] = cell
        if "lyrics file" in row:
            file = row.pop("lyrics file")
            row["lyrics"] = row.get("lyrics") or file
        if self._is_ours and row.get("lyrics") and "audio" in row and self._is_guess("audio"):
            row["audio"] = None
        return row | {
            name: cells[place]
            for place, name in sorted(fields.items())
            if cells[place] != "" or not self._is_table
        }

    def _find(self, role: str) -> int | None:
        if role in self._given:
            wanted = self._given[role]
            if wanted in self._names:
                return self._names.index(wanted)
            return self._first.get(fold(wanted))
        taken = {place for other, place in self.places.items() if other != "id"}
        if self._is_ours and role in self._lower and role in COLUMNS:
            places = [self._lower.index(role)]
        elif self._is_ours and not self._is_table:
            return None
        else:
            places = [self._first[name] for name in _NAMES[role] if name in self._first]
        return next((place for place in places if place not in taken), None)

    def _is_guess(self, role: str) -> bool:
        """Whether the column was chosen only because labels use its name."""
        is_own = self._is_ours and self._lower[self.places[role]] == role
        return not is_own and role not in self._given

    def _field_name(self, place: int) -> str | None:
        """The name under which a column is kept as a field, if it is."""
        name, folded = self._names[place], self._folded[place]
        roles = {role for role, chosen in self.places.items() if chosen == place}
        if "lyrics" in roles or self._lower[place] in ("lyrics", *roles):
            return None
        for code, names in (("ISRC", _ISRC), ("ISWC", _ISWC)):
            is_only = folded in names and len(self._first.keys() & names) == 1
            if (
                is_only
                and self._first[folded] == place
                and not self._is_ours
                and name.upper() != code
            ):
                return code
        is_kept = folded in (*_ISRC, *_ISWC) or (self._is_ours and all(map(self._is_guess, roles)))
        if roles and not is_kept:
            return None
        return _unreserved(name) if self._lower[place] in _NAMES else name

    def _value(self, role: str, place: int, cell: str) -> str | None:
        """What a cell gives for one of our columns, or None if it is not of that kind."""
        name = self._folded[place]
        if role == "id":
            return self._id(name, cell)
        if self._is_table and _SPREADSHEET_ERROR.fullmatch(cell):
            return cell if role == "lyrics" else None
        if role == "language" and self._is_table and is_language(language := cell.rstrip(".")):
            return language
        if role == "work" and (self._is_table or not self._is_ours):
            if _PLACEHOLDER.fullmatch(cell):
                return None
            return as_iswc(cell) if name in _ISWC else cell
        return cell if not self._is_guess(role) or _fits(role, name, cell) else None

    def _id(self, name: str, cell: str) -> str:
        if self._is_table and ROUNDED.fullmatch(cell):
            raise InvalidInputError(f"a spreadsheet rounded the id to {cell}: format it as text")
        if name == "id":
            return cell
        is_code = name in _ISRC or name in _ISWC
        if _PLACEHOLDER.fullmatch(cell) or _SPREADSHEET_ERROR.fullmatch(cell):
            is_id = False
        elif code := is_code and (as_isrc(cell) or as_iswc(cell)):
            return code
        else:
            is_id = not is_code or (" " not in cell and any(map(str.isdigit, cell)))
        if not is_id:
            raise InvalidInputError(
                f"{cell[:40]!r} under `{self._names[self.places['id']]}` cannot be the song's id: "
                "correct it, or choose another column with --column id=NAME"
            )
        return cell


layout_of = lru_cache(maxsize=256)(Layout)


def _fits(role: str, name: str, cell: str) -> bool:
    """Whether a cell holds what its column's name suggests: "Track" may be a title or a number."""
    match role:
        case "title":
            return name != "track" or not cell.isdigit()
        case "lyrics":
            return not _YES_OR_NO.fullmatch(cell)
        case "lyrics file":
            return cell.lower().endswith(LYRIC_SUFFIXES)
        case "audio":
            return name.startswith("audio") or cell.lower().endswith(AUDIO_SUFFIXES)
        case "language":
            return is_language(cell)
    return True


def is_language(text: str) -> bool:
    """Whether the text names one language, as "Instrumental" and "English, Spanish" do not."""
    try:
        return bool(normalise_language(text))
    except InvalidInputError:
        return False


def _numbered(header: tuple[str, ...]) -> tuple[str, ...]:
    """A header with each repeat of a name numbered: "Writer", "Writer 2"."""
    taken, counts, names = set(header), Counter[str](), []
    for name in header:
        counts[name] += 1
        while name and counts[name] > 1 and f"{name} {counts[name]}" in taken:
            counts[name] += 1
        names.append(f"{name} {counts[name]}" if name and counts[name] > 1 else name)
    return tuple(names)


def _unreserved(name: str) -> str:
    return f"{name} (column)" if is_reserved(name) else name
