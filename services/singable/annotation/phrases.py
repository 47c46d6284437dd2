"""Phrase-based translation of a lyric into its annotation: the table, and a monotone decoder."""

import gzip
import heapq
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import count
from operator import mul
from pathlib import Path
from typing import Any, NamedTuple

from singable.annotation.model import Answer, Excerpt
from singable.annotation.ngrams import END, START, LanguageModel
from singable.annotation.saved import PHRASES, read_manifest, saving
from singable.annotation.tokenisation import Tokens, text_of, tokens_of
from singable.files import atomic_write

# By the lyric's phrase: each translation, and the first seven of `FEATURES`.
PhraseTable = dict[str, list[tuple[str, list[float]]]]

FEATURES = (
    "forward",  # Log relative frequencies, smoothed, in each direction.
    "backward",
    "lexical_forward",  # The same from the phrase's words.
    "lexical_backward",
    "seen_once",
    "rarity",  # One over the root of the times that it was seen.
    "unlinked",  # Words on either side that the alignment left alone.
    "copied",  # Words in a phrase that is left as it is.
    "words",
    "phrases",
    "language_model",
)
LONGEST_PHRASE = 4
BEAM = 10
UNSEEN = [0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0]


class Edge(NamedTuple):
    """An edge of the search graph: one phrase, appended to the hypotheses that end in `before`."""

    before: "Node"
    words: Tokens
    features: tuple[float, ...]
    language_model: float
    score: float


@dataclass(slots=True)
class Node:
    """The hypotheses that cover the same words and end alike, with the score of the best."""

    score: float
    edges: list[Edge] = field(default_factory=list)


class PhraseAnnotator:
    """Explains a line by translating it phrase by phrase."""

    name, is_a_look_up = "phrases", False

    def __init__(
        self,
        table: PhraseTable,
        language_model: LanguageModel,
        capitals: dict[str, str],
        weights: Sequence[float],
    ) -> None:
        self._table, self._language_model, self._capitals = table, language_model, capitals
        self.weights = weights

    @classmethod
    def load(cls, folder: Path) -> "PhraseAnnotator":
        weights = [float(read_manifest(folder)["weights"][name]) for name in FEATURES]
        saved = json.loads(gzip.decompress((folder / PHRASES).read_bytes()))
        model = LanguageModel(**saved["language_model"])
        return cls(saved["table"], model, saved["capitals"], weights)

    def save(self, folder: Path, **facts: Any) -> None:
        model = asdict(self._language_model)
        saved = {"table": self._table, "language_model": model, "capitals": self._capitals}
        weights = dict(zip(FEATURES, self.weights, strict=True))
        with (
            saving(folder, self.name, weights=weights, **facts),
            atomic_write(folder / PHRASES) as file,
        ):
            file.write(gzip.compress(json.dumps(saved).encode(), 3))

    def explain(self, excerpts: Sequence[Excerpt]) -> Iterator[Answer]:
        for excerpt in excerpts:
            words, _ = next(self.translations(tokens_of(excerpt.lyric)))
            yield Answer(text_of(words, self._capitals))

    def translations(self, lyric: Tokens) -> Iterator[tuple[Tokens, list[float]]]:
        """Yield each translation with its features, best first, by A* search from the end."""
        order = count(step=-1)  # Of equals, the newest first: it is the nearest to being whole.
        last = self._search(lyric)
        queue: list[tuple[float, int, Node, float, tuple[Edge, ...]]] = [(0, 0, last, 0, ())]
        while queue:
            _, _, node, behind, path = heapq.heappop(queue)
            if not node.edges:
                rows = ((*edge.features, edge.language_model) for edge in path)
                words = tuple(word for edge in path for word in edge.words)
                yield words, [sum(column) for column in zip(*rows, strict=True)]
            for edge in node.edges:
                score = behind + edge.score
                best = round(edge.before.score + score, 9)
                heapq.heappush(queue, (-best, next(order), edge.before, score, (edge, *path)))

    def _search(self, lyric: Tokens) -> Node:
        stacks: list[dict[Tokens, Node]] = [{} for _ in range(len(lyric) + 1)]
        stacks[0][(START,)] = Node(0)
        extend, model_weight = self._language_model.extend, self.weights[-1]
        for start in range(len(lyric)):
            beam = heapq.nlargest(BEAM, stacks[start].items(), key=lambda item: item[1].score)
            for end, words, features in self._options(lyric, start):
                own_score = sum(map(mul, features, self.weights))
                for history, before in beam:
                    fluency, ending = extend(history, words)
                    score = own_score + model_weight * fluency
                    if (node := stacks[end].get(ending)) is None:
                        node = stacks[end][ending] = Node(before.score + score)
                    node.score = max(node.score, before.score + score)
                    node.edges.append(Edge(before, words, features, fluency, score))
        nothing, last = (0.0,) * (len(FEATURES) - 1), Node(0)
        for history, before in stacks[-1].items():
            fluency, _ = extend(history, (END,))
            last.edges.append(Edge(before, (), nothing, fluency, model_weight * fluency))
        return last

    def _options(
        self, lyric: Tokens, start: int
    ) -> Iterator[tuple[int, Tokens, tuple[float, ...]]]:
        for end in range(start + 1, min(start + LONGEST_PHRASE, len(lyric)) + 1):
            phrase = " ".join(lyric[start:end])
            passed_through = [(phrase, UNSEEN)] if end == start + 1 else []
            for translation, scores in self._table.get(phrase, passed_through):
                words = tuple(translation.split(" "))
                copied = len(words) * (translation == phrase)
                yield end, words, (*scores, copied, len(words), 1)
