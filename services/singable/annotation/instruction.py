"""An annotator that prompts an instruction model with a line's context and similar examples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from singable.annotation.model import AnnotationPair, Answer, Excerpt
from singable.annotation.pairs import read_annotated
from singable.annotation.retrieval import Examples
from singable.annotation.saved import ADAPTER, EXAMPLES, read_manifest
from singable.models import Generator
from singable.models.generation import Decoding, Turns, whole_sentences
from singable.models.hub import short_name

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
EXAMPLES_SHOWN = 2
LONGEST_CONTEXT = 340  # Characters of an example, a neighbour or a title.
SAME_LINE = 0.99  # From this similarity, a person has explained these very words.
# With no example to follow, a small model would rather repeat the question than answer it.
LEAD_IN = "The singer means that"


@dataclass(frozen=True, slots=True)
class Setup:
    """The configuration of an instruction annotator. The defaults need no training data."""

    model: str = DEFAULT_MODEL
    adapter: Path | None = None
    pairs: Sequence[AnnotationPair] = ()
    decoding: Decoding = field(default_factory=Decoding)
    context: bool = True  # Without it, the model reads the bare line, as it was trained to.

    @classmethod
    def load(cls, folder: Path) -> "Setup":
        saved = read_manifest(folder)
        adapter = folder / ADAPTER if saved["fine_tuned"] else None
        pairs = read_annotated(folder / EXAMPLES)
        return cls(saved["model"], adapter, pairs, Decoding(**saved["decoding"]), saved["context"])


class InstructionAnnotator:
    """Explains lines with an instruction model, which `generator` opens when it is first needed."""

    is_a_look_up = False

    def __init__(self, setup: Setup, generator: Callable[[], Generator]) -> None:
        self.name = short_name(setup.model) + (", fine-tuned" if setup.adapter else "")
        self._examples = Examples(setup.pairs)
        self._setup, self._generator = setup, generator

    def explain(self, excerpts: Sequence[Excerpt]) -> Iterator[Answer]:
        nearest = [
            list(islice(self._examples.nearest(excerpt.lyric), EXAMPLES_SHOWN))
            for excerpt in excerpts
        ]
        known = [bool(found) and found[0][1] >= SAME_LINE for found in nearest]
        replies = self._replies(
            [
                conversation(excerpt, [pair for pair, _ in found], self._setup.context)
                for excerpt, found, is_known in zip(excerpts, nearest, known, strict=True)
                if not is_known
            ]
        )
        for found, is_known in zip(nearest, known, strict=True):
            if is_known:
                pair, similarity = found[0]
                yield Answer(pair.annotation, pair.excerpt, similarity)
            else:
                yield Answer(next(replies))

    def _replies(self, conversations: Sequence[Turns]) -> Iterator[str]:
        replies = self._generator().generate(conversations, self._setup.decoding)
        for turns, reply in zip(conversations, replies, strict=True):
            yield " ".join((turns[-1] + reply).split()) if reply.strip() else ""


def conversation(
    excerpt: Excerpt, examples: Sequence[AnnotationPair], context: bool = True
) -> Turns:
    """The prompt for an excerpt. The examples are earlier turns, with the nearest last."""
    if not context:
        return [excerpt.lyric, ""]
    turns = []
    for example in reversed(examples):
        shown = Excerpt(_shortened(example.excerpt.lyric))
        turns += [_question(shown), _shortened(example.annotation)]
    return [*turns, _question(excerpt), "" if examples else LEAD_IN]


def _question(excerpt: Excerpt) -> str:
    facts = {
        "Song": excerpt.song,
        "Artist": excerpt.artist,
        "The line before": excerpt.before,
        "The line after": excerpt.after,
    }
    lines = [f"{name}: {_shortened(value)}" for name, value in facts.items() if value]
    return "\n".join([*lines, f"Explain this line in plain words: {excerpt.lyric}"])


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_CONTEXT else whole_sentences(text[:LONGEST_CONTEXT])
