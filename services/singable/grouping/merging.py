"""Merges groups along their links, best first, where other songs on both sides confirm a link."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from singable.grouping.links import NO_ODDS, Link, Linker, LinkRequest

# All are log odds, tuned on the dev queries.
LEAST_LINK = -1.0
ENOUGH = 0.0  # For the mean of a link and of the links between its groups.
SURE = 8.0  # A song joins a group on a single link, if that is whole and this strong.
MOST_ODDS = 4.0  # So that no link, however strong, outweighs the other songs' evidence against it.

REPRESENTATIVES = 4
SHARED_STRETCH = 0.25  # Two stretches that overlap by less are different parts of a song.


@dataclass(slots=True)
class Groups:
    """Disjoint sets of song ids (union-find). A song that is in no group takes no room."""

    _parents: dict[str, str] = field(default_factory=dict)
    _representatives: dict[str, list[str]] = field(default_factory=dict)

    def name(self, song: str) -> str:
        """The id of the song that names this song's group."""
        parents = self._parents
        while (parent := parents.get(song, song)) != song:
            parents[song] = parents.get(parent, parent)
            song = parent
        return song

    def representatives(self, song: str) -> list[str]:
        """The few songs that stand for this song's group: the first to join, copies aside."""
        name = self.name(song)
        return self._representatives.get(name, [name])

    def join(self, link: Link) -> None:
        large, small = sorted(
            map(self.name, link[:2]), key=lambda one: -len(self.representatives(one))
        )
        if large != small:
            ours, theirs = self.representatives(large), self.representatives(small)
            more = [song for song in theirs if not (link.is_copy and song in link[:2])]
            self._representatives[large] = [*ours, *more][:REPRESENTATIVES]
            self._representatives.pop(small, None)
            self._parents[small] = large

    def around(self, links: Iterable[Link]) -> "Groups":
        """A copy that holds only what merging along these links needs."""
        parents = {song: self.name(song) for link in links for song in link[:2]}
        return Groups(parents, {name: self.representatives(name) for name in parents.values()})


Component = tuple[Groups, list[Link]]


def components(groups: Groups, links: Iterable[Link]) -> Iterator[Component]:
    """The connected components of the links, each of which can be merged without the others."""
    links = [link for link in links if groups.name(link.a) != groups.name(link.b)]
    connected = groups.around(links)
    for link in links:
        connected.join(link)
    sets = defaultdict(list)
    for link in links:
        sets[connected.name(link.a)].append(link)
    return ((groups.around(own), own) for own in sets.values())


def choose_links(component: Component, linker: Linker) -> list[Link]:
    """The links of a component that are confirmed, in the order in which to join along them."""
    groups, links = component
    both_ways = defaultdict(list)
    for link in links:
        both_ways[_pair(*link[:2])].append(link.odds)
    odds = {pair: fmean(values) for pair, values in both_ways.items()}

    def support(ours: Sequence[str], theirs: Sequence[str]) -> float:
        ours, theirs = sorted((ours, theirs), key=len)
        unknown = (LinkRequest(a, [b for b in theirs if _pair(a, b) not in odds]) for a in ours)
        if requests := [request for request in unknown if request.others]:
            odds.update({_pair(*link[:2]): link.odds for link in linker.links(requests)})
        pairs = (_pair(a, b) for a in ours for b in theirs)
        return fmean(min(max(odds.get(pair, NO_ODDS), NO_ODDS), MOST_ODDS) for pair in pairs)

    def holds(link: Link) -> bool:
        strength = odds[_pair(*link[:2])]
        ours, theirs = ([s for s in groups.representatives(end) if s != end] for end in link[:2])
        if link.is_whole and strength >= SURE and not (ours and theirs):
            return True
        if not (ours or theirs):
            return strength >= ENOUGH
        others = support(
            ours[: REPRESENTATIVES - 1] or [link.a], theirs[: REPRESENTATIVES - 1] or [link.b]
        )
        return fmean((others, min(strength, MOST_ODDS))) >= ENOUGH

    joined = []
    for link in sorted(links, key=lambda one: (-odds[_pair(*one[:2])], one[:2])):
        if link.can_join and groups.name(link.a) != groups.name(link.b) and holds(link):
            groups.join(link)
            joined.append(link)
    return joined


def without_medleys(groups: Groups, links: Sequence[Link]) -> list[Link]:
    """The links, less those of any group whose separate parts are like different groups."""
    parts: dict[str, dict[str, int]] = defaultdict(dict)
    for link in sorted(links, key=lambda one: one.odds):  # The strongest is the one kept.
        a, b = groups.name(link.a), groups.name(link.b)
        if a != b and link.odds >= ENOUGH:
            parts[a][b], parts[b][a] = link.stretches
    medleys = {name for name, own in parts.items() if _fall_apart(set(own.values()))}
    return [link for link in links if medleys.isdisjoint(map(groups.name, link[:2]))]


def _fall_apart(stretches: set[int]) -> bool:
    """Whether some stretches cannot be reached from the others through ones that overlap."""
    reached = [max(stretches, key=int.bit_count)]
    for one in reached:
        touching = {
            other
            for other in stretches
            if (one & other).bit_count() >= SHARED_STRETCH * min(one.bit_count(), other.bit_count())
        }
        stretches -= touching
        reached += touching
    return bool(stretches)


def _pair(a: str, b: str) -> tuple[str, str]:
    return (a, b) if a < b else (b, a)
