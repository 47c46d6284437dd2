"""The order in which two songs are shown side by side, with every line of both in its place."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from singable.analysis.results import Pair, Report
from singable.matching.results import Span


@dataclass(frozen=True, slots=True)
class Row:
    """The line numbers on each side of one row: a pair, or lines that have no partner."""

    query: range
    song: range
    pair: Pair | None = None


def rows(report: Report) -> Iterator[Row]:
    """The rows in the query's order. Unpaired song lines follow the song line before them."""
    paired = {number for pair in report.pairs for number in lines_of(pair.song)}
    spare = {}
    for is_paired, run in groupby(range(1, len(report.song.lines) + 1), paired.__contains__):
        if not is_paired:
            numbers = list(run)
            spare[numbers[0]] = range(numbers[0], numbers[-1] + 1)
    ours = theirs = 1
    for pair in (*report.pairs, None):
        stop = pair.query.first_line if pair else len(report.query.lines) + 1
        gap = Row(range(ours, stop), spare.pop(theirs, range(0)))
        if gap.query or gap.song:
            yield gap
        if pair:
            yield Row(lines_of(pair.query), lines_of(pair.song), pair)
            ours, theirs = pair.query.last_line + 1, pair.song.last_line + 1


def lines_of(span: Span) -> range:
    return range(span.first_line, span.last_line + 1)
