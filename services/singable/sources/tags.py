"""The lyrics in a recording's tags: ID3, MP4, Vorbis comments and ASF."""

import re
from pathlib import Path
from statistics import fmean

from singable.files import read_errors
from singable.limits import check_size
from singable.lyrics import decode_text
from singable.lyrics.garbling import refuse_lost_letters
from singable.sources.model import ReadOptions

# Taggers agree on no one name. FFmpeg adds the language, as in "lyrics-eng".
_LYRIC_FIELD = re.compile(r"(?:(?:un)?synced[ _]?)?lyrics(?:[-:].*)?|uslt")
_MEDIAMONKEY_LANGUAGE = re.compile(r"\A[a-z]{3}\|\|")
_STAMPED_ROW = re.compile(r"^(\[\d+:\d\d\.\d\d\])(.*)", re.MULTILINE)
# Rows that average fewer bytes are a karaoke tag's words or syllables, not lines.
_SHORTEST_USUAL_LINE = 8
_FEWEST_FRAGMENTS = 8


def tagged_lyrics(audio: Path, options: ReadOptions) -> list[str]:
    """The text of each lyric tag, best first: timed lines, then plain text, then timed words."""
    from tinytag import TinyTag, TinyTagException

    with read_errors(audio), audio.open("rb") as file:
        try:  # Given no name, it goes by content, as the decoder does.
            tags = TinyTag.get(file_obj=file, duration=False, encoding=options.encoding)
        except TinyTagException:
            return []  # If the sound is as bad as the tags, listening will say so.
    name = f"the lyrics tag of {audio}"
    texts = [
        _decoded(_MEDIAMONKEY_LANGUAGE.sub("", text), name, options)
        for field, values in tags.other.items()
        if _LYRIC_FIELD.fullmatch(field)
        for text in values
        if text.strip()
    ]
    lines = [text for text in texts if not _is_fragments(text)]
    lines.sort(key=lambda text: _STAMPED_ROW.search(text) is None)
    return [*lines, *map(_joined, filter(_is_fragments, texts))]


def _decoded(text: str, name: str, options: ReadOptions) -> str:
    """A tag's true text. Where ID3 says Latin-1, old taggers wrote their own page or UTF-8."""
    check_size(len(text.encode()), name, options.limits)
    refuse_lost_letters(text, name)
    if options.encoding or text.isascii() or max(text) > "\xff":
        return text
    return decode_text(text.encode("latin-1"), name)


def _is_fragments(text: str) -> bool:
    lengths = [len(words.encode()) for _, words in _STAMPED_ROW.findall(text) if words.strip()]
    return len(lengths) >= _FEWEST_FRAGMENTS and fmean(lengths) < _SHORTEST_USUAL_LINE


def _joined(fragments: str) -> str:
    """Timed syllables as lines. tinytag drops their line breaks, so a capital opens a line."""
    rows = _STAMPED_ROW.findall(fragments)
    is_spaced = any(words != words.strip() for _, words in rows) or not fragments.isascii()
    lines: list[str] = []
    for stamp, words in rows:
        if not lines or (words[:1].isupper() and words.strip() != "I"):
            lines.append(stamp)
        lines[-1] += words if is_spaced else f"{words} "
    return "\n".join(lines)
