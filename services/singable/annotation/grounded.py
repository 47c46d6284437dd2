"""The default annotator, which writes nothing that it has not looked up."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from singable.annotation.glossary import Glossary
from singable.annotation.model import AnnotationPair, Answer, Excerpt
from singable.annotation.pairs import read_annotated, write_annotated
from singable.annotation.retrieval import Examples
from singable.annotation.saved import EXAMPLES, saving

VERY_CLOSE = 0.9  # A TF-IDF cosine. Below it, an annotation is mostly about another line.
FEWEST_WORDS_OF_ITS_OWN = 6


class GroundedAnnotator:
    """Gives a person's annotation of the same line, or else the line with its slang looked up."""

    name, is_a_look_up = "grounded", True

    def __init__(self, pairs: Sequence[AnnotationPair] = ()) -> None:
        self._glossary, self._examples = Glossary(), Examples(pairs)

    @classmethod
    def load(cls, folder: Path) -> "GroundedAnnotator":
        return cls(read_annotated(folder / EXAMPLES))

    def explain(self, excerpts: Sequence[Excerpt]) -> Iterator[Answer]:
        return map(self._answer, excerpts)

    def _answer(self, excerpt: Excerpt) -> Answer:
        pair, similarity = next(self._examples.nearest(excerpt.lyric), (None, 0.0))
        if pair and similarity >= VERY_CLOSE and _may_be_one_song(pair.excerpt, excerpt):
            return Answer(pair.annotation, pair.excerpt, similarity)
        reading = self._glossary.read(excerpt.lyric, f"{excerpt.before}\n{excerpt.after}")
        if reading.glosses:
            return Answer(reading.plain, glosses=reading.glosses)
        return Answer(reason="no_grounds")


def save_grounded(pairs: Sequence[AnnotationPair], folder: Path) -> None:
    with saving(folder, GroundedAnnotator.name):
        write_annotated(pairs, folder / EXAMPLES)


def _may_be_one_song(annotated: Excerpt, asked: Excerpt) -> bool:
    """A short line is in many songs, and a note on it holds only for its own."""
    is_long = len(set(asked.lyric.lower().split())) >= FEWEST_WORDS_OF_ITS_OWN
    return is_long or not asked.song or annotated.song.casefold() in ("", asked.song.casefold())
