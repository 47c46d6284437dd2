"""`Lyrics` as the text of a lyric or subtitle file."""

import html
from collections.abc import Callable, Iterator

from singable.errors import InvalidInputError
from singable.lyrics.model import Lyrics

# LRC gives the last line no end, but a subtitle needs one.
_LAST_CUE_SECONDS = 4.0


def format_lyrics(lyrics: Lyrics, format: str) -> str:
    """`lyrics` as txt, lrc, srt or vtt. Subtitles need a start time on every line."""
    if format not in _WRITERS:
        raise InvalidInputError(f"unknown format {format!r}: choose from {', '.join(_WRITERS)}")
    return "".join(f"{row}\n" for row in _WRITERS[format](lyrics))


def _txt(lyrics: Lyrics) -> Iterator[str]:
    return (line.text for line in lyrics.lines)


def _lrc(lyrics: Lyrics) -> Iterator[str]:
    for line, next_start in zip(lyrics.lines, _next_starts(lyrics), strict=False):
        yield line.text if line.start is None else _stamp(line.start) + line.text
        # A stamp with no words clears the screen for a pause.
        if line.end is not None and (next_start is None or next_start - line.end >= 0.01):
            yield _stamp(line.end)


def _srt(lyrics: Lyrics) -> Iterator[str]:
    for number, (timing, text) in enumerate(_cues(lyrics), start=1):
        yield from (str(number), timing.replace(".", ","), text, "")


def _vtt(lyrics: Lyrics) -> Iterator[str]:
    yield from ("WEBVTT", "")
    for timing, text in _cues(lyrics):
        yield from (timing, html.escape(text, quote=False), "")


def _cues(lyrics: Lyrics) -> Iterator[tuple[str, str]]:
    for line, next_start in zip(lyrics.lines, _next_starts(lyrics), strict=False):
        if line.start is None:
            raise InvalidInputError("subtitles need a time for every line: use txt or lrc")
        end = line.end or max(line.start, next_start or line.start + _LAST_CUE_SECONDS)
        yield f"{_clock(line.start)} --> {_clock(end)}", line.text


def _next_starts(lyrics: Lyrics) -> list[float | None]:
    return [*(line.start for line in lyrics.lines[1:]), None]


def _stamp(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"[{minutes:02}:{hundredths / 100:05.2f}]"


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


_WRITERS: dict[str, Callable[[Lyrics], Iterator[str]]] = {
    "txt": _txt,
    "lrc": _lrc,
    "srt": _srt,
    "vtt": _vtt,
}
