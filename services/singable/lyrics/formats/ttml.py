"""TTML, as subtitles and as Apple Music's lyrics."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from singable.lyrics.formats.cues import Cue, read_cues
from singable.lyrics.formats.elements import keeps_space, local_name, unsung, words
from singable.lyrics.model import LeftOut, RawLine, Row, Unsung
from singable.lyrics.words import UNSPACED

_CLOCK_TIME = re.compile(r"(?:(?:(\d{1,3}):)?(\d{1,3}):)?(\d{1,6}(?:\.\d+)?)(?::(\d{1,3}))?")
_OFFSET_TIME = re.compile(r"(\d{1,15}(?:\.\d+)?)(h|ms|m|s|f|t)")
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_IN_HEAD = {"translation": Unsung.TRANSLATION, "transliteration": Unsung.ROMANISATION}


def read(root: Element, language: str | None) -> Iterator[Row]:
    """The timed rows. Times count from the start of the song, as lyric services write them."""
    for name, reason in _IN_HEAD.items():
        for line in root.iterfind(f"{{*}}head//{{*}}{name}/{{*}}text"):
            yield LeftOut("".join(line.itertext()), reason)
    units, spaced = _units(root), _spans_are_spaced(root)
    rows = []
    for body in root.iterfind("{*}body"):
        inherited = root.get(_LANGUAGE, ""), keeps_space(root, False)
        for paragraph, own, preserve in _paragraphs(body, *inherited):
            yield from unsung(paragraph)
            text = words(paragraph, preserve, spaced)
            rows.append((own, RawLine(text, *_times(paragraph, units))))
    translated = _translations(rows, language)
    for own, row in rows:
        reason = Unsung.ROMANISATION if "latn" in own else Unsung.TRANSLATION
        if own in translated:
            yield LeftOut(row.text, reason)
    sung = [row for own, row in rows if own not in translated]
    cues = [
        Cue(row.start, row.end, re.findall(r"\S(?:.*\S)?", row.text), row.text)
        for row in sung
        if row.start is not None and row.end is not None
    ]
    yield from read_cues(cues) if len(cues) == len(sung) else sung


def _paragraphs(
    element: Element, language: str, preserve: bool
) -> Iterator[tuple[Element, str, bool]]:
    """Each paragraph, with the language and the `xml:space` that it has or inherits."""
    language, preserve = element.get(_LANGUAGE, language).lower(), keeps_space(element, preserve)
    if local_name(element.tag) == "p":
        yield element, language, preserve
    else:
        for child in element:
            yield from _paragraphs(child, language, preserve)


def _translations(rows: list[tuple[str, RawLine]], language: str | None) -> set[str]:
    """The languages whose rows run alongside the sung ones. A verse at its own time is sung."""
    starts: dict[str, list[float | None]] = defaultdict(list)
    for own, row in rows:
        starts[own].append(row.start and round(row.start))
    if len(starts) < 2:
        return set()
    sung = starts.pop(next((own for own in starts if own.split("-")[0] == language), rows[0][0]))
    times = set(sung)
    return {
        own
        for own, theirs in starts.items()
        if sum(start in times for start in theirs) * 2 > len(theirs)
        and (None not in theirs or len(theirs) == len(sung))
    }


def _spans_are_spaced(root: Element) -> bool:
    """Whether timed spans carry their own spaces, or are in a script that has none."""
    texts = [span.text for span in root.iterfind(".//{*}span[@begin]") if span.text]
    texts = [text for text in texts if not text.isspace() and "\n" not in text]
    spaced = sum(text != text.strip() or bool(re.match(f"[{UNSPACED}]", text)) for text in texts)
    return spaced * 8 > len(texts)


def _times(paragraph: Element, units: dict[str, float]) -> tuple[float | None, float | None]:
    spans = paragraph.findall("{*}span[@begin]") or [paragraph]
    start = _seconds(paragraph.get("begin") or spans[0].get("begin"), units)
    end = _seconds(paragraph.get("end") or spans[-1].get("end"), units)
    duration = _seconds(paragraph.get("dur"), units)
    if end is None and start is not None and duration is not None:
        end = round(start + duration, 3)
    return start, end


def _units(root: Element) -> dict[str, float]:
    """The seconds in each unit of time. With no rate of its own, a tick is a (sub)frame."""
    given = {local_name(key): value for key, value in root.items()}
    rates = {key: int(value) for key, value in given.items() if re.fullmatch(r"[1-9]\d{,9}", value)}
    ratio = re.fullmatch(r"([1-9]\d{,5}) ([1-9]\d{,5})", given.get("frameRateMultiplier", ""))
    frames = rates.get("frameRate", 30) * (int(ratio[1]) / int(ratio[2]) if ratio else 1)
    ticks = frames * rates.get("subFrameRate", 1) if "frameRate" in rates else 1
    tick = 1 / rates.get("tickRate", ticks)
    return {"h": 3600, "m": 60, "s": 1, "ms": 0.001, "f": 1 / frames, "t": tick}


def _seconds(time: str | None, units: dict[str, float]) -> float | None:
    if clock := _CLOCK_TIME.fullmatch(time or ""):
        hours, minutes, seconds, frames = (float(part or 0) for part in clock.groups())
        return round(hours * 3600 + minutes * 60 + seconds + frames * units["f"], 3)
    if offset := _OFFSET_TIME.fullmatch(time or ""):
        return round(float(offset[1]) * units[offset[2]], 3)
    return None
