"""A full comparison, laid out for a terminal."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from singable.analysis import wording as say
from singable.analysis.layout import Row, rows
from singable.analysis.results import LineCheck, Report, Side
from singable.cli.display import headline
from singable.cli.output import print_table, stdout
from singable.matching.results import Passage
from singable.terminal import printable

MOST_UNPAIRED_SHOWN = 3
MOST_VERSES_SHOWN = 12
HEAT_MAP_SIZE = 24
SHADES = {0.2: "░", 0.3: "▒", 0.45: "▓", 0.6: "█"}


def show_report(report: Report) -> None:
    """Prints the verdict, each side's figures, the paired lines and the heat map."""
    headline(f"{report.a} and {report.b}", report.verdict, report.reason)
    if not report.match:
        return
    _say(", ".join(f"{label} {value}" for label, value in say.figures(report)))
    names = say.names(report)
    for name, side in zip(names, (report.query, report.song), strict=True):
        _heading(f"{name} ({say.source(side, side.language)})")
        _say(f"  coverage  {side.coverage:.0%}: {say.coverage(side)}")
        _say(f"  rhyme     {say.rhyme(side)}{_schemes(side)}")
        for label, text in say.choruses(side):
            _say(f"  {label:9} {text}")
    if report.passages:
        _heading("Shared passages")
    for shared in report.passages:
        places = f"{say.place(shared.query)} and {say.place(shared.song)}"
        _say(f"  {places}: {say.passage(shared)}")
    _heading("Line by line")
    _side_by_side(report, names)
    if report.translation:
        _heading(f"{names[0]} as a translation, worst lines first")
        _translation(report.translation)
    _heading(f"Heat map: {names[0]} down, {names[1]} across")
    _heat_map(report)


def _say(text: str) -> None:
    stdout().print(printable(text))


def _heading(text: str) -> None:
    stdout().print(f"\n{printable(text)}", style="bold")


def _schemes(side: Side) -> str:
    if not side.verses or not any(line.rhyme for line in side.lines):
        return ""
    schemes = " ".join(verse.scheme for verse in side.verses[:MOST_VERSES_SHOWN])
    return f": {schemes}{' ...' if len(side.verses) > MOST_VERSES_SHOWN else ''}"


def _side_by_side(report: Report, names: tuple[str, str]) -> None:
    if not report.pairs:
        _say(say.NOTHING_SHARED)
        return
    query, song = map(printable, names)
    headers = ["line", query, "syl.", "alike", "syl.", song, "line"]
    print_table(headers, (cells for row in rows(report) for cells in _cells(report, row)))
    if any(pair.support == "position" for pair in report.pairs):
        _say("In brackets: paired by position alone.")


def _cells(report: Report, row: Row) -> Iterator[list[object]]:
    if pair := row.pair:
        alike = f"{pair.similarity:.2f}" if pair.support == "alike" else f"({pair.similarity:.2f})"
        yield [*_columns(pair.query), alike, *_columns(pair.song)[::-1]]
        return
    ours, theirs = _unpaired(report.query, row.query), _unpaired(report.song, row.song)
    for at in range(max(len(ours), len(theirs))):
        left, right = (side[at] if at < len(side) else ["", "", ""] for side in (ours, theirs))
        yield [*left, "-", *right[::-1]]


def _unpaired(side: Side, numbers: range) -> list[list[object]]:
    if len(numbers) > MOST_UNPAIRED_SHOWN:
        return [[f"{numbers[0]}-{numbers[-1]}", f"({len(numbers):,} other lines)", ""]]
    lines = ((number, side.lines[number - 1]) for number in numbers)
    return [
        _columns(Passage(n, n, one.start, one.end, one.text, one.syllables)) for n, one in lines
    ]


def _columns(passage: Passage) -> list[object]:
    return [say.position(passage), say.text(passage), passage.syllables]


def _translation(checks: Sequence[LineCheck]) -> None:
    _say(
        ", ".join(f"{passed} of {judged} {label}" for label, passed, judged in say.tallies(checks))
    )
    if not (worst := say.worst(checks)):
        return
    cells = (
        (
            say.numbers(check.query),
            say.text(check.query),
            check.song and say.text(check.song),
            say.fit(check),
            say.meaning(check),
            check.rhyme or "-",
        )
        for check in worst
    )
    print_table(["line", "translation", "original", "syllables", "meaning", "rhyme"], cells)
    if more := sum(bool(check.severity) for check in checks) - len(worst):
        _say(f"and {more:,} more with a fault: --html and --json list them all")


def _heat_map(report: Report) -> None:
    values = np.array(report.heat_map.values)
    sizes = [math.ceil(cells / HEAT_MAP_SIZE) for cells in values.shape]
    for axis, size in enumerate(sizes):
        values = np.maximum.reduceat(values, np.arange(0, values.shape[axis], size), axis=axis)
    cells = ["· ", *(shade * 2 for shade in SHADES.values())]
    down = sizes[0] * report.heat_map.lines_per_row
    across = sizes[1] * report.heat_map.lines_per_column
    ticks = (f"{column * across + 1:<8}" for column in range(0, values.shape[1], 4))
    _say(" " * 5 + "".join(ticks).rstrip())
    for at, row in enumerate(np.digitize(values, list(SHADES)).tolist()):
        _say(f"{at * down + 1:4} {''.join(cells[level] for level in row)}".rstrip())
    _say(" " * 5 + "  ".join(f"{shade} from {least}" for least, shade in SHADES.items()))
