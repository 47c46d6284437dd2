"""The first pass: Chamfer scores made fair across languages, of every song or of a shortlist."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.index import Index, Mask, Positions
from singable.index.index import Scores, count_distinct
from singable.matching.normalisation import Reference

VERSIONS_PER_WORK = 8  # Among those reranked, so that one much-covered work cannot fill them.
RANKED_WHOLE = 20_000  # Songs. In a larger catalogue only the best are put in order.
SHORTLIST_SHARES = (0.002, 0.04)  # The wider one only if no song of the narrow one stands out:
STANDING_OUT = 4.2  # Standard deviations above the best that chance gives in such a catalogue.
SHORTEST_SHORTLIST = 2_000


class Scan:
    def __init__(self, index: Index) -> None:
        self._index = index

    def order(self, query: EncodedLyrics, allowed: Mask, works: int, exact: bool) -> Positions:
        """Allowed songs, best first: all of a small catalogue, else at least `works` works."""
        index, reference = self._index, self._reference
        scores = index.scores(query, reference.positions)
        fair = reference.fairness(scores)

        def ranked(positions: Positions, raw: Scores) -> tuple[Positions, float]:
            values = fair.apply(raw, index.sizes[positions], index.languages[positions])
            return positions[best_first(values, allowed[positions])], float(values.max())

        if index.census:
            return ranked(shortlist := np.flatnonzero(allowed), index.scores(query, shortlist))[0]
        if self._is_small:
            return ranked(reference.positions, scores)[0]
        if exact or index.device == "cuda":  # There a full scan is assumed to be the faster.
            count = works * VERSIONS_PER_WORK
            return self._varied(
                lambda among: index.best(query, count, *fair, among), allowed, works
            )
        for shortlist in self._shortlists(query, allowed, works):
            order, best = ranked(shortlist, index.scores(query, shortlist))
            if best > STANDING_OUT + math.sqrt(2 * math.log(len(index))):
                break
        return order

    @cached_property
    def _is_small(self) -> bool:
        return int(np.count_nonzero(self._index.alive)) <= RANKED_WHOLE

    @cached_property
    def _reference(self) -> Reference:
        if census := self._index.census:
            return Reference(self._index, census.sample)
        return Reference.whole(self._index) if self._is_small else Reference.sampled(self._index)

    def _shortlists(self, query: EncodedLyrics, allowed: Mask, works: int) -> Iterator[Positions]:
        """Ever more songs whose mean vector is most like the query's, as rising positions."""
        index, reference = self._index, self._reference
        rough = index.resemblance(query)
        # Else the songs of the query's own language could take every place.
        fair = reference.fairness(rough[reference.positions])
        resemblance = fair.apply(rough, index.sizes, index.languages)
        counts = {max(SHORTEST_SHORTLIST, round(s * len(index)), works) for s in SHORTLIST_SHARES}
        for count in sorted(counts):
            best = partial(_highest, resemblance, count)
            yield np.sort(self._varied(best, allowed, max(works, count // VERSIONS_PER_WORK)))

    def _varied(self, best: Callable[[Mask], Positions], allowed: Mask, works: int) -> Positions:
        """Asks for the `best` again, among other works, while a few works fill all the places."""
        found = best(allowed)
        while count_distinct(self._index.works[found]) < works:
            allowed = allowed & ~np.isin(self._index.works, self._index.works[found])
            if not allowed.any():
                break
            found = np.concatenate([found, best(allowed)])
        return found


def _highest(values: Scores, count: int, among: Mask) -> Positions:
    if np.count_nonzero(among) <= count:
        return np.flatnonzero(among)
    values = values if among.all() else np.where(among, values, -np.inf)
    return np.flatnonzero(values >= np.partition(values, -count)[-count])


def best_first(scores: NDArray[np.floating], allowed: Mask) -> Positions:
    order = np.argsort(-scores, kind="stable")
    return order[allowed[order]]


def finalists(index: Index, order: Positions, works: int) -> list[int]:
    """The best songs of the first `works` works in `order`."""
    versions: Counter[int] = Counter()
    chosen = []
    for position in order:
        work = index.works[position]
        if work not in versions and len(versions) == works:
            break
        versions[work] += 1
        if versions[work] <= VERSIONS_PER_WORK:
            chosen.append(int(position))
    return chosen
