"""OpenLyrics, as OpenLP saves it."""

from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from singable.lyrics.formats.elements import in_order, unsung, words
from singable.lyrics.model import LeftOut, Row, Unsung


def read(song: Element, language: str | None) -> Iterator[Row]:
    """The rows in `language` if the file has that translation, and otherwise in its first."""
    versions: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for verse in song.iterfind("{*}lyrics/{*}verse"):
        version = versions[verse.get("lang", "").lower(), verse.get("translit", "")]
        version[verse.get("name", "").lower()] += map(words, verse.iterfind("{*}lines"))
        yield from unsung(verse)
    originals = [key for key in versions if not key[1]]
    wanted = [key for key in originals if key[0].split("-")[0] == language]
    sung = versions.pop([*wanted, *originals, *versions][0])
    for (_, script), verses in versions.items():
        reason = Unsung.ROMANISATION if script else Unsung.TRANSLATION
        rows = (row for verse in verses.values() for text in verse for row in text.split("\n"))
        yield from (LeftOut(row, reason) for row in rows)
    yield from in_order(sung, song.findtext("{*}properties/{*}verseOrder", ""))
