"""The geometry of the report's SVG, in units of one line or one cell."""

from bisect import bisect_right
from collections import defaultdict
from itertools import groupby

from singable.analysis.results import HeatMap, Pair, Report, Side, Support

# Where each shade begins. Chance seldom passes the second.
LEVELS = (0.1, 0.2, 0.3, 0.45, 0.6, 0.8)
MOST_LINES_APART = 60  # In a longer strip, the gaps between lines would hide the lines.


def level(similarity: float) -> int:
    return bisect_right(LEVELS, similarity)


def shades(heat_map: HeatMap) -> list[tuple[int, str]]:
    """An SVG path for each shade of the heat map."""
    paths = defaultdict(list)
    for y, row in enumerate(heat_map.values):
        x = 0
        for shade, cells in groupby(map(level, row)):
            width = len(list(cells))
            paths[shade].append(_box(x, y, width, 1))
            x += width
    return [(shade, "".join(boxes)) for shade, boxes in sorted(paths.items()) if shade]


def marks(report: Report) -> list[tuple[float, float, Pair]]:
    """The middle of each pair, as percentages, with no more than one pair in a cell."""
    heat_map, found = report.heat_map, {}
    for pair in report.pairs:
        x = _middle(pair.song.first_line, pair.song.last_line, heat_map.lines_per_column)
        y = _middle(pair.query.first_line, pair.query.last_line, heat_map.lines_per_row)
        across, down = 100 * x / len(heat_map.values[0]), 100 * y / len(heat_map.values)
        found[int(x), int(y)] = round(across, 2), round(down, 2), pair
    return list(found.values())


def strip(side: Side, covered: Support | None) -> str:
    """The lines that are covered in this way, as bars whose height tells the ways apart."""
    gap = 0.12 if len(side.lines) <= MOST_LINES_APART else 0
    height = {"alike": 1, "position": 0.55, None: 0.18}[covered]
    places = (at for at, line in enumerate(side.lines) if line.covered == covered)
    return "".join(_box(at + gap / 2, 1 - height, 1 - gap, height) for at in places)


def _middle(first_line: int, last_line: int, lines_per_cell: int) -> float:
    return ((first_line - 1) // lines_per_cell + (last_line - 1) // lines_per_cell + 1) / 2


def _box(x: float, y: float, width: float, height: float) -> str:
    return f"M{x:g} {y:g}h{width:g}v{height:g}h-{width:g}z"
