"""XML: parses it safely, and hands it to the reader of its format."""

import re
from collections.abc import Iterator
from html.entities import name2codepoint
from xml.etree.ElementTree import ParseError

from singable.errors import UnreadableInputError
from singable.lyrics.formats import openlyrics, opensong, ttml
from singable.lyrics.formats.elements import local_name
from singable.lyrics.model import Row

_XML_OPENING = re.compile(r"<\?xml|<!DOCTYPE|(?:<!--[^>]*>\s*)?<(?:\w+:)?(?:tt|song)[\s>]")
# With no declaration, it is XML if one element holds it all, and is not HTML pasted with lyrics.
_ROOT = re.compile(
    r"<(?!(?:p|div|span|pre|font|[abiu]|em|strong|center|blockquote|[uo]l|ruby|h\d|small)\b)"
    r"([A-Za-z][\w:.-]*+)[^<>]*>",
    re.IGNORECASE,
)
# With no declarations of its own, a DOCTYPE can be left unread.
_BARE_DOCTYPE = re.compile(r"<!DOCTYPE[^\[<>]*>")
_NAMED_ENTITY = re.compile(r"&([A-Za-z]{2,8});")


def recognises(text: str) -> bool:
    """Whether `text` is XML."""
    if _XML_OPENING.match(text):
        return True
    root = _ROOT.match(text)
    if root and root[0].endswith("/>") and "=" in root[0]:
        return text.rstrip() == root[0]
    return bool(root and text.rstrip().endswith(f"</{root[1]}>"))


def read(text: str, language: str | None) -> Iterator[Row]:
    """The rows of a TTML, OpenLyrics or OpenSong document."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import fromstring

    text = _NAMED_ENTITY.sub(_numbered, _BARE_DOCTYPE.sub("", text, count=1))
    try:
        root = fromstring(text, forbid_dtd=True)
        name = local_name(root.tag)
        if name == "tt":
            yield from ttml.read(root, language)
        elif name == "song" and root.find("{*}lyrics/{*}verse") is not None:
            yield from openlyrics.read(root, language)
        elif name == "song" and root.find("lyrics") is not None and not root.findall("lyrics/*"):
            yield from opensong.read(root)
        else:
            raise UnreadableInputError(
                f"the text is XML (<{name[:40]}>), but neither TTML nor OpenLyrics nor OpenSong"
            )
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
