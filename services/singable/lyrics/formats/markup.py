"""TTML and OpenLyrics."""

import re
from collections import defaultdict
from collections.abc import Iterator
from html.entities import name2codepoint
from xml.etree.ElementTree import Element, ParseError

from singable.errors import UnreadableInputError
from singable.lyrics.model import RawLine

_XML_OPENING = re.compile(r"<\?xml|<!DOCTYPE|(?:<!--[^>]*>\s*)?<(?:\w+:)?(?:tt|song)[\s>]")
# With no declarations of its own, a DOCTYPE can be left unread.
_BARE_DOCTYPE = re.compile(r"<!DOCTYPE[^\[<>]*>")
_NAMED_ENTITY = re.compile(r"&([A-Za-z]{2,8});")
_CLOCK_TIME = re.compile(r"(?:(?:(\d{1,3}):)?(\d{1,3}):)?(\d{1,6}(?:\.\d+)?)(?::(\d{1,3}))?")
_OFFSET_TIME = re.compile(r"(\d{1,15}(?:\.\d+)?)(h|ms|m|s|f|t)")
_UNSUNG_ELEMENTS = {"metadata", "comment"}
_UNSUNG_ROLES = {"x-translation", "x-roman", "text", "textContainer", "delimiter"}


def recognises(text: str) -> bool:
    """Whether `text` is XML that may hold lyrics."""
    return _XML_OPENING.match(text) is not None


def read(text: str, language: str | None) -> Iterator[RawLine]:
    """The rows of a TTML or OpenLyrics document."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import fromstring

    text = text.replace("\xa0", " ")  # Copied from a web page, it has these inside its tags too.
    text = _NAMED_ENTITY.sub(_numbered, _BARE_DOCTYPE.sub("", text, count=1))
    try:
        root = fromstring(text, forbid_dtd=True)
        if _name(root.tag) == "tt":
            for body in root.iterfind("{*}body"):
                yield from _ttml_lines(body, _ttml_units(root))
        elif _name(root.tag) == "song" and root.find("{*}lyrics/{*}verse") is not None:
            yield from _openlyrics_lines(root, language)
        else:
            raise UnreadableInputError("the text is XML, but neither TTML nor OpenLyrics")
    except DefusedXmlException as error:
        raise UnreadableInputError(
            "the XML has a DOCTYPE, whose entities are never expanded: remove it"
        ) from error
    except ParseError as error:
        raise UnreadableInputError(f"the XML is damaged: {error}") from error
    except RecursionError as error:
        raise UnreadableInputError("the XML is nested too deeply") from error


def _numbered(entity: re.Match[str]) -> str:
    """An HTML entity, such as `&nbsp;`, as a numbered one, since XML lacks HTML's names."""
    return f"&#{name2codepoint[entity[1]]};" if entity[1] in name2codepoint else entity[0]


def _ttml_lines(parent: Element, units: dict[str, float]) -> Iterator[RawLine]:
    """The timed rows. Times count from the start of the song, as lyric services write them."""
    for paragraph in _paragraphs(parent):
        spans = paragraph.findall("{*}span[@begin]") or [paragraph]
        start = _seconds(paragraph.get("begin") or spans[0].get("begin"), units)
        end = _seconds(paragraph.get("end") or spans[-1].get("end"), units)
        duration = _seconds(paragraph.get("dur"), units)
        if end is None and start is not None and duration is not None:
            end = round(start + duration, 3)
        yield RawLine(_words(paragraph), start, end)


def _paragraphs(parent: Element) -> Iterator[Element]:
    for child in parent:
        if _name(child.tag) == "p":
            yield child
        else:
            yield from _paragraphs(child)


def _ttml_units(root: Element) -> dict[str, float]:
    rates = {
        _name(key): value for key, value in root.items() if re.fullmatch(r"[1-9]\d{,9}", value)
    }
    frame, tick = 1 / int(rates.get("frameRate", 30)), 1 / int(rates.get("tickRate", 1))
    return {"h": 3600, "m": 60, "s": 1, "ms": 0.001, "f": frame, "t": tick}


def _seconds(time: str | None, units: dict[str, float]) -> float | None:
    if clock := _CLOCK_TIME.fullmatch(time or ""):
        hours, minutes, seconds, frames = (float(part or 0) for part in clock.groups())
        return round(hours * 3600 + minutes * 60 + seconds + frames * units["f"], 3)
    if offset := _OFFSET_TIME.fullmatch(time or ""):
        return round(float(offset[1]) * units[offset[2]], 3)
    return None


def _openlyrics_lines(song: Element, language: str | None) -> Iterator[RawLine]:
    """The rows in `language` if the file has that translation, and otherwise in its first."""
    versions: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for verse in song.iterfind("{*}lyrics/{*}verse"):
        version = versions[verse.get("lang", "").lower(), verse.get("translit", "")]
        version[verse.get("name", "").lower()] += map(_words, verse.iterfind("{*}lines"))
    wanted = [key for key in versions if key[0].split("-")[0] == language and not key[1]]
    verses = versions[wanted[0] if wanted else next(iter(versions))]
    order = song.findtext("{*}properties/{*}verseOrder", "").lower().split()
    if not verses.keys() <= set(order):
        order = list(verses)  # Following an incomplete order would lose verses.
    for name in order:
        yield from map(RawLine, verses.get(name, ()))


def _words(element: Element) -> str:
    """The sung text of an element. Only `<br/>` and `<line>` break a line; layout does not."""
    pieces = [_one_row(element.text)]
    for child in element:
        roles = {value for key, value in child.items() if _name(key) in ("role", "ruby")}
        if "x-bg" in roles:
            pieces.append(" ")
        if _name(child.tag) not in _UNSUNG_ELEMENTS and not roles & _UNSUNG_ROLES:
            pieces.append(_words(child))
        if _name(child.tag) in ("br", "line"):
            pieces.append("\n")
        pieces.append(_one_row(child.tail))
    return "".join(pieces)


def _one_row(text: str | None) -> str:
    return re.sub(r"\s+", " ", text or "")


def _name(qualified: str) -> str:
    return qualified.rpartition("}")[2]
