"""What the XML formats share: the words of an element, and the order of verses."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from singable.lyrics.model import LeftOut, RawLine, Unsung

# By an element's name, or its role in TTML.
_UNSUNG = {
    "metadata": Unsung.HEADER,
    "comment": Unsung.COMMENT,
    "x-translation": Unsung.TRANSLATION,
    "x-roman": Unsung.ROMANISATION,
    **dict.fromkeys(("text", "textContainer", "delimiter"), Unsung.READING),
}
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def local_name(qualified: str) -> str:
    """A tag or attribute's name without its namespace."""
    return qualified.rpartition("}")[2]


def keeps_space(element: Element, inherited: bool) -> bool:
    """Whether a line break in the element's text is a break in the song."""
    return element.get(_SPACE, "preserve" if inherited else "") == "preserve"


def words(element: Element, preserve: bool = False, has_own_spaces: bool = False) -> str:
    """The sung text of an element. Indentation parts two spans, unless each `has_own_spaces`."""
    preserve = keeps_space(element, preserve)

    def spaced(text: str | None) -> str:
        if not text or (has_own_spaces and "\n" in text and text.isspace()):
            return ""
        return text if preserve else re.sub(r"\s+", " ", text)

    pieces = [spaced(element.text)]
    for child in element:
        if "x-bg" in _roles(child):
            pieces.append(" ")
        if not _why_unsung(child):
            pieces.append(words(child, preserve, has_own_spaces))
        if local_name(child.tag) in ("br", "line"):
            pieces.append("\n")
        pieces.append(spaced(child.tail))
    return "".join(pieces)


def unsung(element: Element) -> Iterator[LeftOut]:
    """What `words` leaves out of an element."""
    for child in element:
        if reason := _why_unsung(child):
            yield LeftOut("".join(child.itertext()), reason)
        else:
            yield from unsung(child)


def in_order(verses: dict[str, list[str]], order: str) -> Iterator[RawLine]:
    """The rows of the verses, as `order` names them. An incomplete order would lose verses."""
    names = order.lower().split()
    for name in names if verses.keys() <= set(names) else verses:
        yield from map(RawLine, verses.get(name, ()))


def _roles(element: Element) -> set[str]:
    return {value for key, value in element.items() if local_name(key) in ("role", "ruby")}


def _why_unsung(element: Element) -> Unsung | None:
    names = (local_name(element.tag), *sorted(_roles(element)))
    return next((_UNSUNG[name] for name in names if name in _UNSUNG), None)
