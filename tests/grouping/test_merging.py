from itertools import pairwise

import pytest

from singable.grouping.links import Link
from singable.grouping.merging import Groups, choose_links, components, without_medleys
from singable.matching.results import Relation

ALL, FIRST_HALF, SECOND_HALF = 0xFFFF, 0x00FF, 0xFF00
UNRELATED = -6.0


def link(pair, odds, stretches=(ALL, ALL), is_copy=False):
    is_whole = stretches == (ALL, ALL)
    return Link(*pair, odds, odds, Relation.TRANSLATION, odds >= 1, is_whole, is_copy, stretches)


class Table:
    """The evidence for pairs that no neighbour search proposed."""

    def __init__(self, otherwise=UNRELATED, **odds):
        self.otherwise, self.odds, self.asked = otherwise, odds, 0

    def links(self, requests):
        for a, others in requests:
            for b in others:
                self.asked += 1
                yield link((a, b), self.odds.get(a + b, self.odds.get(b + a, self.otherwise)))


def merged(links, table=None):
    groups = Groups()
    for component in components(groups, links):
        for joining in choose_links(component, table or Table()):
            groups.join(joining)
    songs = sorted({song for one in links for song in one[:2]})
    names = dict.fromkeys(map(groups.name, songs))
    return ["".join(song for song in songs if groups.name(song) == name) for name in names]


@pytest.mark.parametrize(
    ("links", "unasked", "works"),
    [
        pytest.param({"ab": 0.5}, {}, ["a", "b"], id="a weak link joins nothing"),
        pytest.param({"ab": 20, "xy": 20, "bx": 9}, {}, ["ab", "xy"], id="nor one strong link"),
        pytest.param({"ab": 20, "xy": 20, "bx": 15}, {}, ["ab", "xy"], id="nor a sure one"),
        pytest.param({"ab": 20, "xy": 20, "bx": 3}, {"ay": 3}, ["abxy"], id="unless borne out"),
        pytest.param({"am": 8, "mx": 7}, {}, ["am", "x"], id="a song between two joins one"),
        pytest.param({"ab": 20, "bc": 0.5}, {"ac": 4}, ["ab", "c"], id="a review joins nothing"),
    ],
)
def test_a_link_holds_only_if_other_songs_confirm_it(links, unasked, works):
    assert merged([link(*one) for one in links.items()], Table(**unasked)) == works


def test_a_link_that_a_search_would_doubt_joins_nothing_however_strong():
    passage = link("ab", 9, (FIRST_HALF, FIRST_HALF))._replace(can_join=False)
    assert merged([passage]) == ["a", "b"]


def test_a_copy_confirms_no_link():
    links = [link("ab", 30, is_copy=True), link("ax", -0.5), link("bx", -0.5)]
    links = [one._replace(can_join=True) for one in links]
    table = Table()
    assert merged(links, table) == ["ab", "x"]
    assert table.asked == 0


def test_a_large_group_costs_a_few_alignments_a_song():
    songs = [f"song{number:04}" for number in range(2000)]
    links, table = [link(pair, 4) for pair in pairwise(songs)], Table(otherwise=4)
    assert len(merged(links, table)) == 1
    assert table.asked <= 3 * len(songs)


def test_a_song_whose_parts_are_like_different_songs_loses_its_links():
    halves = [link("ma", 9, (FIRST_HALF, ALL)), link("bm", 9, (ALL, SECOND_HALF))]
    shortened = [link("sx", 9, (FIRST_HALF, ALL)), link("sy", 9, (0x0FFF, ALL))]
    assert without_medleys(Groups(), halves + shortened) == shortened

    groups = Groups()
    groups.join(link("ab", 9))
    assert without_medleys(groups, halves) == halves
