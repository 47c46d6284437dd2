"""The groups that are proposed, as users get them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import tanh

from singable.grouping.links import Link
from singable.grouping.merging import ENOUGH
from singable.grouping.rounds import Clustering
from singable.matching.results import Relation
from singable.matching.verdicts import UNSETTLED


@dataclass(frozen=True, slots=True)
class Member:
    """A song in a group. `work` is the user's own label, as it is stored."""

    id: str
    work: str | None


@dataclass(frozen=True, slots=True)
class Likeness:
    """Song `b` as a match for song `a`, with no rivals. `confidence` is None if uncalibrated."""

    a: str
    b: str
    score: float
    confidence: float | None
    relation: Relation


@dataclass(frozen=True, slots=True)
class Group:
    """Songs that seem to be one work, named by the first of their ids.

    `links` join them all. `kept_apart` has the best strong link to each other group.
    """

    group: str
    songs: tuple[Member, ...]
    links: tuple[Likeness, ...]
    kept_apart: tuple[Likeness, ...]


def proposals(
    clustering: Clustering, ids: Sequence[str], works: Mapping[str, str], calibrated: bool
) -> Iterator[Group]:
    """The groups in the order of `ids`, which are sorted. Every song is in exactly one."""

    def likeness(link: Link) -> Likeness:
        most = 1 if link.can_join else UNSETTLED
        confidence = round(min((1 + tanh(link.odds / 2)) / 2, most), 4) if calibrated else None
        return Likeness(link.a, link.b, round(link.score, 2), confidence, link.relation)

    name = clustering.groups.name
    songs, links = defaultdict(list), defaultdict(list)
    for link in clustering.joined:
        links[name(link.a)].append(link)
    for song in ids:
        if name(song) in links:
            songs[name(song)].append(song)
    apart: dict[str, dict[str, Link]] = defaultdict(dict)
    for link in sorted(clustering.unfollowed, key=lambda one: -one.odds):
        if link.odds >= ENOUGH:
            apart[name(link.a)].setdefault(name(link.b), link)
            apart[name(link.b)].setdefault(name(link.a), link)
    for song in ids:
        own = name(song)
        if (members := songs.get(own, [song]))[0] == song:
            yield Group(
                song,
                tuple(Member(member, works.get(member)) for member in members),
                tuple(map(likeness, links.get(own, ()))),
                tuple(map(likeness, apart.get(own, {}).values())),
            )
