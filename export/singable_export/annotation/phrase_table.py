"""Extract the phrase pairs that an alignment allows, and score them."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from singable.annotation.phrases import LONGEST_PHRASE, PhraseTable
from singable.annotation.tokenisation import Tokens
from singable_export.annotation.alignment import Links

LONGEST_TRANSLATION = 6
TRANSLATIONS_KEPT = 6
DISCOUNT = 0.85
RANKING = (1, 0.2, 0.2, 0.3)  # Of the four log probabilities, for choosing those that are kept.


def phrase_table(texts: Sequence[tuple[Tokens, Tokens]], alignment: Sequence[Links]) -> PhraseTable:
    """The best translations of each phrase in the aligned texts, with their features."""
    forward = _word_scores(texts, alignment)
    backward = _word_scores(
        [(target, source) for source, target in texts],
        [{(j, i) for i, j in links} for links in alignment],
    )
    counts: Counter[tuple[str, str]] = Counter()
    best: dict[tuple[str, str], tuple[float, float, int]] = {}  # Of each pair's alignments.
    for (source, target), links, of_target, of_source in zip(
        texts, alignment, forward, backward, strict=True
    ):
        sources, targets = {i for i, _ in links}, {j for _, j in links}
        free_sources = [i not in sources for i in range(len(source))]
        free_targets = [j not in targets for j in range(len(target))]
        for across, down in consistent_spans(links, len(source), len(target)):
            pair = " ".join(source[across]), " ".join(target[down])
            counts[pair] += 1
            unlinked = sum(free_sources[across]) + sum(free_targets[down])
            scores = sum(of_target[down]), sum(of_source[across]), unlinked
            best[pair] = max(scores, best.get(pair, scores))

    totals = Counter[str](), Counter[str]()  # By side.
    kinds = [Counter(pair[side] for pair in counts) for side in (0, 1)]
    for (phrase, translation), count in counts.items():
        totals[0][phrase] += count
        totals[1][translation] += count
    table: PhraseTable = defaultdict(list)
    for pair, count in counts.items():
        *lexical, unlinked = best[pair]
        # What is discounted from the counts is shared out as the words' own probabilities say.
        shares = (
            math.log((count - DISCOUNT + DISCOUNT * kind[text] * math.exp(words)) / total[text])
            for text, words, kind, total in zip(pair, lexical, kinds, totals, strict=True)
        )
        features = *shares, *lexical, float(count == 1), count**-0.5, unlinked
        table[pair[0]].append((pair[1], [round(feature, 3) for feature in features]))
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
