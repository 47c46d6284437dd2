"""The answers of lyric services, saved whole: JSON, or QQ Music's XML, around a lyric text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from singable.errors import UnreadableInputError
from singable.lyrics.formats.lrc import NETEASE_CREDIT

# It may stand in a callback, in a Markdown fence or under a comment.
_JSON = re.compile(
    r"((?:```|//).*+\n\s*+|\w{1,40}\()?"
    r"""(?:(?:\[\s*+)?\{\s*+(?:"[^"\n]*"\s*:|'\w+':|\}\s*\Z)|\[\s*+\[\s*+[\d"])"""
)
_QRC = re.compile(r"(?:<\?xml[^<>]*>\s*)?<QrcInfos\b")
# Not an XML parser, which would turn the line breaks into spaces, and reject the bare & and ".
_QRC_CONTENT = re.compile(r'LyricContent="(.*?)(?:"\s*+/>|\Z)', re.DOTALL)
# Where NetEase, LRCLIB, Musixmatch and QQ Music keep the sung words, best first.
_PATHS = (
    *(("lrc", "lyric"), ("yrc", "lyric")),
    *(("syncedLyrics",), ("plainLyrics",)),
    *(("subtitle", "subtitle_body"), ("lyrics", "lyrics_body")),
    ("lyric",),
)
_WRAPPERS = ("message", "body", "data", "result")


def recognises(text: str) -> bool:
    """Whether `text` is QRC's wrapper, or JSON of any kind."""
    return bool(_QRC.match(text) or (_JSON.match(text) and not NETEASE_CREDIT.match(text)))


def unwrap(text: str) -> str:
    """The lyric text in an answer. It is empty if the service says that the song has no words."""
    if _QRC.match(text):
        return found[1] if (found := _QRC_CONTENT.search(text)) else ""
    before = (found := _JSON.match(text)) and found[1]
    try:
        answer = json.loads(text.removeprefix(before or "").rstrip(" \n);`"), strict=False)
    except (ValueError, RecursionError):
        answer = None
    for song in _levels(answer):
        if any(song.get(key) is True for key in ("instrumental", "nolyric", "noLyric")):
            return ""
        for path in _PATHS:
            value: Any = song
            for key in path:
                value = value.get(key) if isinstance(value, dict) else None
            if isinstance(value, str) and value.strip() and not recognises(value.lstrip()):
                return value
    raise UnreadableInputError(
        "the text is JSON, and not a lyric service's answer that holds lyrics: "
        "save them as plain text"
    )


def _levels(answer: object) -> Iterator[dict[str, Any]]:
    """The answer, and what it wraps."""
    if isinstance(answer, list) and len(answer) == 1:
        answer = answer[0]
    while isinstance(answer, dict):
        yield answer
        inner = (answer.get(key) for key in _WRAPPERS)
        answer = next((value for value in inner if isinstance(value, dict)), None)
