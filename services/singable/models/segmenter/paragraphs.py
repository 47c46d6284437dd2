"""Split lyrics that were pasted as a paragraph into lines."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from singable.lyrics.splitting import LONGEST_PIECE, Splitter, fits, split_line
from singable.lyrics.words import split_words
from singable.models import Models
from singable.models.segmenter.word_runs import WordRun, line_ends
from singable.stages import stage

# Breaks that are still visible need no model: " / ", or "the rain,And".
_SEPARATOR = re.compile(r"\s*[/|]+\s+|\s+[/|]+\s*")
_GLUED = re.compile(r"(?<=[^\W\d_]{2})[,.;:!?]*(?=[^\W\d_])")
_LEAST_GLUED_SHARE = 0.06  # Of the words. Fewer are names such as McCartney.


def paragraph_splitter(models: Callable[[], Models]) -> Splitter:
    """A splitter that uses the segmenter. It calls `models` only for a row that is too long."""

    def split(text: str, longest: int) -> Iterator[str]:
        if fits(text, longest):
            yield text
            return
        for part in filter(None, _at_visible_breaks(text)):
            if fits(part, LONGEST_PIECE):
                yield part
            else:
                for line in _segmented(part, models()):
                    # Thai has no spaces to break at, so one word may hold several lines.
                    yield from split_line(line, LONGEST_PIECE)

    return split


def _at_visible_breaks(text: str) -> list[str]:
    glued = [
        found.end()
        for found in _GLUED.finditer(text)
        if text[found.end()].isupper() and text[found.start() - 1].islower()
    ]
    if len(glued) < _LEAST_GLUED_SHARE * len(text.split()):
        glued = []
    parts = (text[start:stop] for start, stop in pairwise([0, *glued, len(text)]))
    return [piece for part in parts for piece in _SEPARATOR.split(part)]


def _segmented(text: str, models: Models) -> list[str]:
    words = split_words(text)
    with stage("segment"):
        [probabilities] = models.segment([WordRun(words)])
    ends = line_ends(words, probabilities, LONGEST_PIECE)
    return ["".join(words[start:stop]).strip() for start, stop in pairwise([0, *ends])]
