"""The first pass: ranks songs by their normalised Chamfer score.

Each step is dearer than the one before, and is given fewer songs: it compares their mean vectors,
then the signs of their lines' vectors, and then those vectors themselves.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from singable.catalogue import EncodedLyrics
from singable.index import Index, Mask, Positions
from singable.index.index import Scores, count_distinct
from singable.matching.normalisation import Normaliser, Reference
from singable.stages import stage

RERANKED_LINES = 1200  # Works times query lines: a clip is cheap to align and hard to scan for.
RERANKED_WORKS = (40, 300)
VERSIONS_PER_WORK = 8  # Among those reranked, so that one much-covered work cannot fill them.
SCANNED_WHOLE = 600  # Songs. In a larger catalogue, rough scores choose those to scan:
SCANNED_PER_WORK, SCANNED_SHARE, SCANNED_BESIDES = 1.25, 0.005, 55
PROBES = 24  # Songs that are scanned whatever their rough scores, to show how the two relate.
RANKED_WHOLE = 20_000  # Songs. In a larger catalogue only the best are put in order.
SMALL_SAMPLE_SIZES = 300, 12  # As `SAMPLE_SIZES`, for the rough scores of a smaller catalogue.
SHORTLISTED_LINES = 9_000  # Songs times query lines: a clip's mean says little of its song's.
SHORTEST_SHORTLIST = 600
SHORTLIST_SHARES = (0.002, 0.04)  # The wider one only if no song of the narrow one stands out:
STANDING_OUT = 4.2  # Standard deviations above the best that chance gives in such a catalogue.
SOUNDED_SHORTLIST, SOUNDED_WORKS = 400, 4
_STRIDE = 61


class Scan:
    """Puts the songs of an index in order for one query after another."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def order(self, query: EncodedLyrics, allowed: Mask, works: int, exact: bool) -> Positions:
        """The allowed songs, best first: all of a small catalogue, else at least `works` works."""
        index = self._index
        with stage("scan"):
            if not self._starts_roughly(exact):
                usual = index.scores(query, self._reference.positions)
                return self._exact_order(query, usual, allowed, works)
            resemblance, sample = self._resemblance(query), self._sample
            for shortlist in self._shortlists(resemblance, len(query.traits), allowed, works):
                # By the signs.
                songs = _union(shortlist, sample.positions)
                rough = index.rough_scores(query, songs)
                usual = rough[np.searchsorted(songs, sample.positions)]
                order, _ = self._ranked(songs, rough, sample.fit(usual), allowed)
                # By the vectors.
                count = (
                    round(SCANNED_PER_WORK * works + SCANNED_SHARE * len(songs)) + SCANNED_BESIDES
                )
                scanned = _union(_spanning(index, order, works, count), self._probes)
                scores = index.scores(query, scanned)
                their_rough = rough[np.searchsorted(songs, scanned)]
                normaliser = sample.fit(sample.estimate(usual, scanned, their_rough, scores))
                best, highest = self._ranked(scanned, scores, normaliser, allowed)
                order = followed_by(best, order)
                if highest > STANDING_OUT + math.sqrt(2 * math.log(len(index))):
                    break
            if self._is_small:
                by_mean = np.argsort(-resemblance)
                return followed_by(order, by_mean[allowed[by_mean]])
            return order

    def by_sound(
        self, query: EncodedLyrics, sound_dims: int, allowed: Mask, exact: bool
    ) -> Positions:
        """A shortlist of the allowed songs, best first by the sound of their lines alone.

        To the line encoder a romanised line is noise, so `order` would miss its song.
        """
        index, sounded = self._index, query.sound_alone(sound_dims)
        with stage("scan"):
            count = max(SOUNDED_SHORTLIST, round(SHORTLIST_SHARES[0] * len(index)))
            if index.sample:
                songs = np.flatnonzero(allowed)
            else:
                songs = _highest(index.resemblance(sounded), count, allowed)
            if self._starts_roughly(exact):
                scores = index.rough_scores(sounded, songs, sound_dims)
            else:
                scores = index.scores(sounded, songs)
            return songs[np.argsort(-scores, kind="stable")]

    def _starts_roughly(self, exact: bool) -> bool:
        # A database has made its shortlist already. On a GPU a full scan is assumed to be faster.
        index = self._index
        return not (exact or index.sample or index.device == "cuda") and self._songs > SCANNED_WHOLE

    def _exact_order(
        self, query: EncodedLyrics, usual: Scores, allowed: Mask, works: int
    ) -> Positions:
        """The order with no rough scores. `usual` are the scores of the reference songs."""
        index, reference = self._index, self._reference
        normaliser = reference.fit(usual)
        if index.sample:
            shortlist = np.flatnonzero(allowed)
            return self._ranked(shortlist, index.scores(query, shortlist), normaliser, allowed)[0]
        if self._is_small:
            return self._ranked(reference.positions, usual, normaliser, allowed)[0]
        scan_all = partial(index.best, query, works * VERSIONS_PER_WORK, *normaliser)
        return self._varied(scan_all, allowed, works)

    def _ranked(
        self, positions: Positions, scores: Scores, normaliser: Normaliser, allowed: Mask
    ) -> tuple[Positions, float]:
        """The allowed ones of these songs by normalised score, and the highest such score."""
        index, is_allowed = self._index, allowed[positions]
        values = normaliser.apply(scores, index.sizes[positions], index.languages[positions])
        return positions[best_first(values, is_allowed)], float(values[is_allowed].max())

    @cached_property
    def _songs(self) -> int:
        return int(np.count_nonzero(self._index.alive))

    @property
    def _is_small(self) -> bool:
        return self._songs <= RANKED_WHOLE

    @cached_property
    def _reference(self) -> Reference:
        if sample := self._index.sample:
            return Reference(self._index, sample.positions)
        return Reference.whole(self._index) if self._is_small else Reference.sampled(self._index)

    @cached_property
    def _sample(self) -> Reference:
        """The reference for rough scores."""
        return (
            Reference.sampled(self._index, SMALL_SAMPLE_SIZES)
            if self._is_small
            else self._reference
        )

    @cached_property
    def _probes(self) -> Positions:
        """Some songs of the sample, drawn by their ids' hashes so that replicas agree."""
        songs = self._sample.positions
        return songs[np.argsort(self._index.keys[songs])[:PROBES]]

    def _resemblance(self, query: EncodedLyrics) -> Scores:
        """Each song's score by its mean vector."""
        index, reference = self._index, self._reference
        scores = index.resemblance(query)
        # Normalised, or the songs of the query's own language could take every place.
        return reference.fit(scores[reference.positions]).apply(
            scores, index.sizes, index.languages
        )

    def _shortlists(
        self, resemblance: Scores, lines: int, allowed: Mask, works: int
    ) -> Iterator[Positions]:
        """A narrow shortlist and then a wide one, for a query of so many lines."""
        fewest = max(SHORTEST_SHORTLIST, SHORTLISTED_LINES // lines, works)
        songs = len(resemblance)
        for count in sorted({max(fewest, round(share * songs)) for share in SHORTLIST_SHARES}):
            best = partial(_highest, resemblance, count)
            yield self._varied(best, allowed, max(works, count // VERSIONS_PER_WORK))

    def _varied(self, best: Callable[[Mask], Positions], allowed: Mask, works: int) -> Positions:
        """The `best` songs. While they hold too few works, adds the `best` of the other works."""
        found = best(allowed)
        while count_distinct(self._index.works[found]) < works:
            allowed = allowed & ~np.isin(self._index.works, self._index.works[found])
            if not allowed.any():
                break
            found = np.concatenate([found, best(allowed)])
        return found


def _union(a: Positions, b: Positions) -> Positions:
    """The positions in either, rising. NumPy's own takes several times as long."""
    both = np.sort(np.concatenate([a, b]))
    return both.compress(np.append(True, both[1:] != both[:-1]))


def followed_by(first: Positions, others: Positions) -> Positions:
    """These positions, and then those of `others` that are not among them."""
    is_taken = np.zeros(max(first.max(), others.max()) + 1, dtype=bool)
    is_taken[first] = True
    return np.concatenate([first, others[~is_taken[others]]])


def _highest(values: Scores, count: int, among: Mask) -> Positions:
    """The positions of the `count` highest values that `among` allows, in no order."""
    if np.count_nonzero(among) <= count:
        return np.flatnonzero(among)
    values = values if among.all() else np.where(among, values, -np.inf)
    # A sample gives a floor that a few more values than `count` reach, and spares sorting the rest.
    sample = values[::_STRIDE]
    place = min(len(sample), 2 * count // _STRIDE + 32)
    contenders = np.flatnonzero(values >= np.partition(sample, -place)[-place])
    if len(contenders) < count:
        contenders = np.arange(len(values))
    highest = values[contenders]
    return contenders.compress(highest >= np.partition(highest, -count)[-count])


def _spanning(index: Index, order: Positions, works: int, count: int) -> Positions:
    """The first `count` songs of an order, or more if they hold fewer than `works` works."""
    while count < len(order) and count_distinct(index.works[order[:count]]) < works:
        count *= 2
    return order[:count]


def best_first(scores: NDArray[np.floating], allowed: Mask) -> Positions:
    """The allowed positions, by falling score."""
    order = np.argsort(-scores, kind="stable")
    return order[allowed[order]]


def works_to_rerank(query: EncodedLyrics) -> int:
    """How many works are worth aligning with a query of this length."""
    return int(np.clip(RERANKED_LINES // len(query.traits), *RERANKED_WORKS))


def finalists(index: Index, order: Positions, works: int) -> list[int]:
    """The songs to rerank: the best few of each of the first `works` works in `order`."""
    versions: Counter[int] = Counter()
    chosen = []
    order = _spanning(index, order, works + 1, 2 * works)
    for position, work in zip(order.tolist(), index.works[order].tolist(), strict=True):
        if work not in versions and len(versions) == works:
            break
        versions[work] += 1
        if versions[work] <= VERSIONS_PER_WORK:
            chosen.append(position)
    return chosen
