"""Takes a song's words out of a finished report."""

from dataclasses import replace

from singable.analysis.results import LineCheck, Report, Side
from singable.matching.matches import pair_without_text, without_text


def withheld(report: Report, *, query: bool, song: bool) -> Report:
    """The report without the words of the query, the song or both. Every figure stays."""

    def check_without_text(check: LineCheck) -> LineCheck:
        return replace(
            check,
            query=replace(check.query, text=None) if query else check.query,
            song=replace(check.song, text=None) if song and check.song else check.song,
        )

    return replace(
        report,
        match=report.match and without_text(report.match, query=query, song=song),
        query=_side_without_text(report.query) if query else report.query,
        song=_side_without_text(report.song) if song else report.song,
        pairs=tuple(pair_without_text(pair, query=query, song=song) for pair in report.pairs),
        translation=report.translation and tuple(map(check_without_text, report.translation)),
    )


def _side_without_text(side: Side) -> Side:
    lines = tuple(replace(line, text=None) for line in side.lines)
    return replace(side, withheld=True, lines=lines)
