"""Splits segments into words, each with its time and with how sure Whisper is of it."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from statistics import fmean

from singable.lyrics.words import UNSPACED, split_words
from singable.transcription.heard_words import Word, plain_text
from singable.transcription.segments import Segment
from singable.transcription.whisper import AlignedToken

_UNSPACED_ENDING = re.compile(f"[{UNSPACED}ー，。、！？」』]$")
# Alignment gives a rest to the word after it. Few words are held longer than this.
_LONGEST_WORD_SECONDS = 2.0


def timed_words(
    segments: Sequence[Segment], align: Callable[[str], list[AlignedToken]], offset: float
) -> list[Word]:
    """The words, each within its segment's times, of a window that starts at `offset` seconds."""
    texts = [s.text if _UNSPACED_ENDING.search(s.text) else f"{s.text} " for s in segments]
    whole = "".join(texts).rstrip()
    tokens = align(whole)
    stops = [token.stop for token in tokens]

    words, at = [], 0
    for segment, text in zip(segments, texts, strict=True):
        pieces = split_words(text)
        for place, piece in enumerate(pieces):
            first = min(bisect_right(stops, at), len(tokens) - 1)
            last = max(bisect_right(stops, at + len(piece.rstrip())), first + 1)
            at += len(piece)
            # Punctuation is neither sung nor a sign of how well the word was heard.
            own = [t for t in tokens[first:last] if plain_text(whole[t.stop - 1 : t.stop])]
            own = own or [tokens[first]]
            start, end = (
                min(max(time, segment.start), segment.end) for time in (own[0].start, own[-1].end)
            )
            if place == 0:
                start = max(start, end - _LONGEST_WORD_SECONDS)
            sureness = math.exp(fmean(math.log(max(token.probability, 1e-6)) for token in own))
            ends_segment = place == len(pieces) - 1
            words.append(Word(piece, offset + start, offset + end, sureness, ends_segment))
    return words
