"""Explains a song's lines. Nothing is loaded until a line needs it."""

from collections.abc import Iterator, Sequence
from threading import Lock
from typing import TYPE_CHECKING

from singable.annotation import Explanation
from singable.annotation.model import Annotator, Answer, Excerpt
from singable.engine.queries import Query
from singable.engine.runtime import Runtime
from singable.errors import InvalidInputError, NoLyricsError
from singable.lyrics import UNDETERMINED, Line, Lyrics
from singable.models import Generator
from singable.models.backend import open_generator
from singable.models.lazy import once
from singable.stages import stage

if TYPE_CHECKING:
    from singable.annotation.instruction import Setup

LONGEST_LINE = 1000  # Characters.
FEWEST_WORDS_TO_TELL = 5  # A lone "Baby, baby" is easily taken for another language.


class Annotating:
    """The annotator that the settings name, and its generator. Threads may share it."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._generator: Generator | None = None
        self._opening = Lock()

    @once
    def annotator(self) -> Annotator:
        from singable.annotation.loading import load_annotator  # SciPy is slow to import.

        return load_annotator(self._runtime.settings.annotator, self._open_generator)

    def explain(self, query: Query, numbers: Sequence[int] | None) -> list[Explanation]:
        """An explanation for each of the lines with these numbers, or else for all."""
        lyrics = query.lyrics
        numbers = _checked(numbers, len(lyrics.lines))
        if query.is_stored and self._runtime.settings.withhold_lyrics:
            # An explanation quotes or paraphrases its line.
            return [Explanation(number, None, "declined", reason="withheld") for number in numbers]
        lines = [lyrics.lines[number - 1] for number in numbers]
        answers: dict[str, Answer] = {}
        asked: dict[str, Excerpt] = {}  # A chorus is explained once.
        for number, line in zip(numbers, lines, strict=True):
            if reason := _refusal(line, lyrics):
                answers[line.text] = Answer(reason=reason)
            elif line.text not in asked:
                asked[line.text] = _excerpt(query, number)
        if asked:
            answers |= zip(asked, self.answers(list(asked.values())), strict=True)
        return [
            self._explanation(number, line.text, answers[line.text])
            for number, line in zip(numbers, lines, strict=True)
        ]

    def explainable(self, query: Query) -> list[int]:
        """The numbers of the lines that `explain` would not decline. No language model is run."""
        if query.is_stored and self._runtime.settings.withhold_lyrics:
            return []
        lines = enumerate(query.lyrics.lines, start=1)
        numbers = [number for number, line in lines if not _refusal(line, query.lyrics)]
        if not (numbers and self.annotator.is_a_look_up):
            return numbers
        answers = self.annotator.explain([_excerpt(query, number) for number in numbers])
        return [number for number, answer in zip(numbers, answers, strict=True) if answer.text]

    def answers(self, excerpts: Sequence[Excerpt]) -> Iterator[Answer]:
        answers = self.annotator.explain(excerpts)
        with self._runtime.progress.task("Explaining lines", len(excerpts)) as report:
            for done in range(1, len(excerpts) + 1):
                with stage("explain"):
                    answer = next(answers)
                yield answer
                report(done)

    def close(self) -> None:
        with self._opening:
            if self._generator:
                self._generator.close()
            self._generator = None

    def _open_generator(self, setup: "Setup") -> Generator:
        settings, cache = self._runtime.settings, self._runtime.cache
        with self._opening:
            if self._generator is None:
                self._generator = open_generator(settings, cache, setup.model, setup.adapter)
            return self._generator

    def _explanation(self, number: int, line: str, answer: Answer) -> Explanation:
        if not answer.text:
            return Explanation(number, line, "declined", reason=answer.reason)
        if not answer.source:
            name = self.annotator.name
            return Explanation(
                number, line, answer.origin, answer.text, None, name, glosses=answer.glosses
            )
        return Explanation(
            number,
            line,
            "retrieved",
            answer.text,
            annotator=self.annotator.name,
            retrieved_from=None if self._runtime.settings.withhold_lyrics else answer.source.lyric,
            retrieved_song=answer.source.song or None,
            similarity=answer.similarity,
        )


def _checked(numbers: Sequence[int] | None, total: int) -> Sequence[int]:
    if not total:
        raise NoLyricsError("there are no lyric lines to explain")
    for number in numbers or ():
        if not 1 <= number <= total:
            raise InvalidInputError(f"there is no line {number}: the lines are 1 to {total}")
    return range(1, total + 1) if numbers is None else list(dict.fromkeys(numbers))


def _refusal(line: Line, lyrics: Lyrics) -> str | None:
    if not _may_be_english(line, lyrics):
        return "not_english"
    return "too_long" if len(line.text) > LONGEST_LINE else None


def _may_be_english(line: Line, lyrics: Lyrics) -> bool:
    too_little = len(lyrics.lines) == 1 and len(line.text.split()) < FEWEST_WORDS_TO_TELL
    return line.language in ("en", UNDETERMINED) or (too_little and line.text.isascii())


def _excerpt(query: Query, number: int) -> Excerpt:
    texts = ["", *(line.text for line in query.lyrics.lines), ""]
    before, line, after = texts[number - 1 : number + 2]
    return Excerpt(line, before, after, query.source.title or "", query.source.artist or "")
