"""A DDEX ERN message, of version 3 or 4, as a manifest with a row for each recording.

Version 3 keeps a recording's details by territory, and names its artists in place. Version 4
refers to a list of parties, and from 4.3 keeps the ISRC and the files in editions.
"""

import re
from collections.abc import Iterator
from typing import IO, Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

from singable.errors import InvalidInputError, LimitExceededError, UnreadableInputError
from singable.lyrics.formats.elements import local_name
from singable.sources.codes import as_isrc, as_iswc
from singable.sources.columns import is_language
from singable.sources.kinds import LYRIC_SUFFIXES
from singable.sources.model import Place, Records

_LARGEST_MESSAGE = 2**25
_WRITER = re.compile("Composer|Lyricist|Author|Writer|Librettist|Adapter|Translator")
_IS_NOT_THE_SONG = ("IsPreview", "IsClip")
_TITLE = (
    "DisplayTitleText",
    "DisplayTitle/TitleText",
    "Title[@TitleType='DisplayTitle']/TitleText",
)


def ern_records(file: IO[bytes], head: bytes, name: str) -> Records:
    """A row for each sound recording and video, numbered from 1. `head` has been read."""
    message = _Message(_parse(head + file.read(_LARGEST_MESSAGE), name))
    for number, recording in enumerate(message.recordings, start=1):
        yield Place(name, number), message.row(recording)


def _parse(content: bytes, name: str) -> Element:
    """The message without namespaces, which differ with the version."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import fromstring

    if len(content) > _LARGEST_MESSAGE:
        raise LimitExceededError(f"{name} is over the limit of {_LARGEST_MESSAGE:,} bytes of XML")
    try:
        root: Element = fromstring(content.lstrip(b" \t\r\n"), forbid_dtd=True)
    except DefusedXmlException as error:
        raise UnreadableInputError(f"{name} has a DOCTYPE, which no DDEX message may") from error
    except (LookupError, ParseError, ValueError) as error:
        raise UnreadableInputError(f"{name} is damaged XML: {error}") from error
    for element in root.iter():
        element.tag = local_name(element.tag)
    if root.tag == "PurgeReleaseMessage":
        raise UnreadableInputError(
            f"{name} is a DDEX PurgeReleaseMessage: take its songs down with `singable remove`"
        )
    if root.tag != "NewReleaseMessage":
        raise UnreadableInputError(
            f"{name} is a DDEX {root.tag[:40]}, and only an ERN NewReleaseMessage is read"
        )
    return root


class _Message:
    """A NewReleaseMessage, with what its recordings refer to."""

    def __init__(self, root: Element) -> None:
        resources = root.findall("ResourceList/*")
        self.recordings = [one for one in resources if one.tag in ("SoundRecording", "Video")]
        self._parties = {
            _text(party, "PartyReference"): _text(party, "PartyName/FullName")
            for party in root.findall("PartyList/Party")
        }
        self._works = {
            _text(work, "MusicalWorkReference"): _text(work, "MusicalWorkId/ISWC")
            for work in root.findall("WorkList/MusicalWork")
        }
        # Version 3 lists a release for each track too. Only the main one has a barcode.
        releases = sorted(
            root.findall("ReleaseList/Release"),
            key=lambda one: (
                one.get("IsMainRelease") != "true",
                one.find("ReleaseId/ICPN") is None,
            ),
        )
        self._release = _with_details(releases[0]) if releases else Element("Release")
        self._items = {
            _text(item, "ReleaseResourceReference"): item
            for item in self._release.findall(".//ResourceGroupContentItem")
        }
        self._lyric_files: dict[str | None, str] = {}
        for text in (one for one in resources if _text(one, "Type", "TextType") == "LyricText"):
            file = next((one for one in _files(text) if one.lower().endswith(LYRIC_SUFFIXES)), "")
            related = "RelatedResource/ResourceRelatedResourceReference", "RelatedResource/*/ISRC"
            keys = _texts(text, "ResourceReference", "*/ISRC", *related)
            self._lyric_files |= dict.fromkeys(keys, file)

    def row(self, resource: Element) -> dict[str, Any] | InvalidInputError:
        recording, release = _with_details(resource), self._release
        reference = _text(recording, "ResourceReference")
        item = self._items.get(reference, Element("ResourceGroupContentItem"))
        isrc = _text(recording, *_id_paths(resource, "ISRC"))
        if not (song_id := isrc or _text(recording, *_id_paths(resource, "ProprietaryId"))):
            return InvalidInputError(f"the {resource.tag} has no ISRC and no ProprietaryId")
        works = _texts(recording, ".//ResourceMusicalWorkReference")
        codes = (*_texts(recording, "*/ISWC"), *map(self._works.get, works))
        iswcs = list(dict.fromkeys(filter(None, (as_iswc(code or "") for code in codes))))
        links = (reference, isrc, *_texts(item, "LinkedReleaseResourceReference"))
        languages = _texts(recording, "LanguageOfPerformance")
        row = {
            "id": as_isrc(song_id) or song_id,
            "title": _title(recording),
            "artist": _text(recording, "DisplayArtistName") or self._artists(recording),
            "work": iswcs[0] if len(iswcs) == 1 else None,  # A medley is no one work.
            "language": languages[0] if len(languages) == 1 and is_language(languages[0]) else None,
            "lyrics": next(filter(None, map(self._lyric_files.get, links)), None),
            "audio": next(_files(resource), None),
            "isrc": isrc,
            "iswc": iswcs[0] if len(iswcs) == 1 else iswcs,
            "album": _title(release),
            "upc": _text(release, "ReleaseId/ICPN"),
            "track": _text(item, "SequenceNumber"),
            "label": _text(recording, "LabelName")
            or _text(release, "LabelName")
            or self._parties.get(_text(release, "ReleaseLabelReference") or ""),
            "writers": self._writers(recording),
            "copyright": _text(recording, ".//PLineText"),
        }
        return {name: value for name, value in row.items() if value}

    def _artists(self, recording: Element) -> str:
        artists = recording.findall("DisplayArtist")
        return ", ".join(self._names(artists, "ArtistPartyReference"))

    def _writers(self, recording: Element) -> list[str]:
        writers = [
            one
            for one in recording
            if one.tag.endswith("Contributor")
            and any(_WRITER.search("".join(role.itertext())) for role in one if "Role" in role.tag)
        ]
        return self._names(writers, "ContributorPartyReference")

    def _names(self, parties: list[Element], reference: str) -> list[str]:
        names = (
            _text(one, "PartyName/FullName") or self._parties.get(_text(one, reference) or "")
            for one in parties
        )
        return list(dict.fromkeys(filter(None, names)))


def _with_details(element: Element) -> Element:
    """The element, with the children of its worldwide details, or else its first, as its own."""
    details = [child for child in element if child.tag.endswith("DetailsByTerritory")]
    details.sort(key=lambda one: "Worldwide" not in _texts(one, "TerritoryCode"))
    whole = Element(element.tag)
    whole.extend([*element, *(details[0] if details else ())])
    return whole


def _id_paths(resource: Element, code: str) -> tuple[str, ...]:
    holders = (f"{resource.tag}Id", "ResourceId", f"{resource.tag}Edition/ResourceId")
    return tuple(f"{holder}/{code}" for holder in holders)


def _title(element: Element) -> str | None:
    return _text(element, *_TITLE, "ReferenceTitle/TitleText", "Title/TitleText")


def _files(resource: Element) -> Iterator[str]:
    """The paths of a resource's files, but for previews. A URL gives only its file's name."""
    for details in (one for one in resource.iter() if re.match("Technical.*Details$", one.tag)):
        if _text(details, *_IS_NOT_THE_SONG) in ("true", "1"):
            continue
        for file in (*details.findall("File"), *details.findall("DeliveryFile/File")):
            if name := _text(file, "FileName"):
                folder = (_text(file, "FilePath") or "").removesuffix(name).strip("/")
                yield f"{folder}/{name}" if folder else name
            elif (uri := _text(file, "URI", "URL")) and (parts := re.match(r"(\w+):/*(.*)", uri)):
                yield uri if parts[1] == "s3" else unquote(parts[2].split("?")[0].split("/")[-1])
            elif uri:
                yield unquote(uri)


def _texts(element: Element, *paths: str) -> list[str]:
    """The texts at these paths. Of several languages or territories, the default is first."""
    found = (
        sorted(element.findall(path), key=lambda one: one.get("IsDefault") != "true")
        for path in paths
    )
    return [text for ones in found for one in ones if (text := (one.text or "").strip())]


def _text(element: Element, *paths: str) -> str | None:
    return next(iter(_texts(element, *paths)), None)
