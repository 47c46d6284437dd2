"""Prepare annotated lyrics as the paper does: English only, no bare links, and split by song."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence

from singable.annotation.model import AnnotationPair
from singable.errors import InvalidInputError
from singable.lyrics import UNDETERMINED
from singable.lyrics.language import detect_language

FEWEST_WORDS_BESIDE_A_LINK = 5  # "Watch the video here:" explains nothing.

_LINK = re.compile(r"<?(?:https?://|www\.)[^\s<>]+>?", re.IGNORECASE)
_LABELLED_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]+\)|<a\b[^<>]*>([^<>]*)</a>", re.IGNORECASE)
_WORD = re.compile(r"\w+(?:['’]\w+)*")
_SENTENCE_END = re.compile(r"([.!?][\"”’')]*) +(?=[\"“‘(]?[A-Z0-9])")
_ABBREVIATION = re.compile(r"\b(?:[A-Z]|Mrs?|Ms|Dr|St|Jr|Sr|Mt|vs|ft|feat|Vol|Pt|e\.g|i\.e)\.$")


def cleaned(pairs: Sequence[AnnotationPair]) -> tuple[list[AnnotationPair], Counter[str]]:
    """The pairs that are kept, without their links, and how many were dropped for each reason."""
    kept, dropped = [], Counter[str]()
    for pair in pairs:
        text = _LINK.sub("", _LABELLED_LINK.sub(r"\1\2", pair.annotation))
        if text != pair.annotation and len(_WORD.findall(text)) < FEWEST_WORDS_BESIDE_A_LINK:
            dropped["only a link"] += 1
        elif detect_language([text]) not in ("en", UNDETERMINED):
            dropped["not English"] += 1
        else:
            kept.append(AnnotationPair(pair.excerpt, text.strip()))
    return kept, dropped


def held_out(
    pairs: Sequence[AnnotationPair], share: float
) -> tuple[list[AnnotationPair], list[AnnotationPair]]:
    """The pairs split by song: the rest, and `share` of them. A lyric with no song is its own."""
    songs = sorted(set(map(song_of, pairs)), key=_shuffled)
    if len(songs) < 2:
        raise InvalidInputError("too few songs to hold any out: give more, or name them in `song`")
    held = set(songs[: min(max(1, round(share * len(songs))), len(songs) - 1)])
    rest = [pair for pair in pairs if song_of(pair) not in held]
    return rest, [pair for pair in pairs if song_of(pair) in held]


def song_of(pair: AnnotationPair) -> str:
    excerpt = pair.excerpt
    return (f"{excerpt.song}\n{excerpt.artist}" if excerpt.song else excerpt.lyric).casefold()


def by_sentence(pairs: Sequence[AnnotationPair]) -> list[AnnotationPair]:
    """Each sentence of an annotation as a pair of its own, with the same lyric."""
    return [
        AnnotationPair(pair.excerpt, one) for pair in pairs for one in _sentences(pair.annotation)
    ]


def _sentences(text: str) -> list[str]:
    def broken(end: re.Match[str]) -> str:
        lead = text[max(0, end.start() - 8) : end.start() + 1]
        return end[0] if _ABBREVIATION.search(lead) else f"{end[1]}\n"

    return [line for line in _SENTENCE_END.sub(broken, text).splitlines() if line.strip()]


def _shuffled(song: str) -> bytes:
    return hashlib.sha256(song.encode(errors="replace")).digest()
