"""Extract the phrase pairs that an alignment allows, and score them."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from singable.annotation.phrases import LONGEST_PHRASE, PhraseTable
from singable.annotation.words import Tokens
from singable_export.annotation.alignment import Links

LONGEST_TRANSLATION = 6
TRANSLATIONS_KEPT = 10
RANKING = (1, 0.5, 0.5, 0.5)  # Of the four log probabilities, for choosing those that are kept.


def phrase_table(texts: Sequence[tuple[Tokens, Tokens]], alignment: Sequence[Links]) -> PhraseTable:
    forward = _word_scores(texts, alignment)
    backward = _word_scores(
        [(target, source) for source, target in texts],
        [{(j, i) for i, j in links} for links in alignment],
    )
    counts: Counter[tuple[str, str]] = Counter()
    lexical: dict[tuple[str, str], tuple[float, float]] = {}
    for (source, target), links, of_target, of_source in zip(
        texts, alignment, forward, backward, strict=True
    ):
        for across, down in consistent_spans(links, len(source), len(target)):
            pair = " ".join(source[across]), " ".join(target[down])
            counts[pair] += 1
            weights = sum(of_target[down]), sum(of_source[across])
            lexical[pair] = max(weights, lexical.get(pair, weights))

    sources, targets = Counter[str](), Counter[str]()
    for (phrase, translation), count in counts.items():
        sources[phrase] += count
        targets[translation] += count
    table: PhraseTable = defaultdict(list)
    for (phrase, translation), count in counts.items():
        shares = math.log(count / sources[phrase]), math.log(count / targets[translation])
        scores = [round(score, 3) for score in (*shares, *lexical[phrase, translation])]
        table[phrase].append((translation, [*scores, float(count == 1)]))
    return {
        phrase: heapq.nlargest(TRANSLATIONS_KEPT, options, key=_rank)
        for phrase, options in table.items()
    }


def consistent_spans(links: Links, sources: int, targets: int) -> Iterator[tuple[slice, slice]]:
    """Pairs of spans with a link between them, and none from either to outside the other."""
    of_source: list[list[int]] = [[] for _ in range(sources)]
    of_target: list[list[int]] = [[] for _ in range(targets)]
    for i, j in links:
        of_source[i].append(j)
        of_target[j].append(i)
    for start in range(sources):
        reached: list[int] = []
        for end in range(start + 1, min(start + LONGEST_PHRASE, sources) + 1):
            if not (reached := reached + of_source[end - 1]):
                continue
            low, high = min(reached), max(reached) + 1
            if high - low > LONGEST_TRANSLATION:
                break
            if any(not start <= i < end for row in of_target[low:high] for i in row):
                continue
            for first in range(low, -1, -1):  # Unaligned words on either side may come along.
                if first < low and of_target[first]:
                    break
                for last in range(high, min(first + LONGEST_TRANSLATION, targets) + 1):
                    if last > high and of_target[last - 1]:
                        break
                    yield slice(start, end), slice(first, last)


def _word_scores(
    texts: Sequence[tuple[Tokens, Tokens]], alignment: Sequence[Links]
) -> list[list[float]]:
    """For each target word, the log of its mean probability given each word linked to it."""
    rows = []
    for (source, target), links in zip(texts, alignment, strict=True):
        linked = defaultdict(list)
        for i, j in links:
            linked[j].append(source[i])
        rows.append(
            [[(given, word) for given in linked[j] or [""]] for j, word in enumerate(target)]
        )
    counts = Counter(pair for row in rows for pairs in row for pair in pairs)
    totals = Counter(given for row in rows for pairs in row for given, _ in pairs)
    shares = {pair: count / totals[pair[0]] for pair, count in counts.items()}
    return [
        [math.log(sum(map(shares.__getitem__, pairs)) / len(pairs)) for pairs in row]
        for row in rows
    ]


def _rank(option: tuple[str, list[float]]) -> float:
    return sum(weight * score for weight, score in zip(RANKING, option[1], strict=False))
