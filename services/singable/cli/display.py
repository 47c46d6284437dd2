"""Identifications and lyrics, laid out for a person."""

from collections.abc import Sequence

from rich.text import Text

from singable.analysis import wording as say
from singable.cli.output import print_table, stdout
from singable.engine import Identification
from singable.lyrics import LeftOut, Lyrics
from singable.matching.results import Match, Reason, Relation, Verdict
from singable.terminal import printable

LINES_SHOWN = 12
STYLES = {Verdict.MATCH: "bold green", Verdict.REVIEW: "bold yellow"}


def show_identification(result: Identification) -> None:
    """Prints the verdict, the candidates, and the paired lines of those that match."""
    how = "heard" if result.heard_by else "read"
    is_by_tune = "words" not in result.options.get("signals", ["words"])
    if result.heard_seconds != result.audio_seconds:
        how += f" {result.heard_seconds or 0:.0f} of {result.audio_seconds:.0f} s"
    how = "by its tune" if is_by_tune else f"{how}, {result.language}"
    headline(f"{result.query} ({how})", result.verdict, result.reason)
    if made := result.decision:
        decided = " ".join(filter(None, (made.decision, made.song_id or made.work)))
        stdout().print(
            printable(f"decided by {made.reviewer} on {made.decided_at[:10]}: {decided}")
        )
    if result.matches:
        _candidates(result.matches)
    for place, match in enumerate(result.matches):
        if match.verdict is Verdict.MATCH or (place == 0 and match.verdict is Verdict.REVIEW):
            _side_by_side(result.query, match)
            _tune(result.query, match)
    stdout().print()


def show_lyrics(name: str, lyrics: Lyrics) -> None:
    stdout().print(printable(f"{name} ({lyrics.language}): {len(lyrics.lines)} lines"))
    rows = (
        (number, _clock(line.start), _clock(line.end), line.language, line.syllables, line.text)
        for number, line in enumerate(lyrics.lines, start=1)
    )
    print_table(["line", "start", "end", "language", "syllables", "text"], rows)


def show_left_out(left_out: Sequence[LeftOut]) -> None:
    if left_out:
        stdout().print()
        print_table(["left out as", "text"], ((one.reason, one.text) for one in left_out))


def headline(subject: str, verdict: Verdict, reason: Reason) -> None:
    styled = (verdict.value, STYLES.get(verdict, "bold"))
    stdout().print(Text.assemble(printable(subject), ": ", styled, f", {say.REASONS[reason]}"))


def _candidates(matches: Sequence[Match]) -> None:
    rows = (
        (
            match.id,
            match.title,
            match.verdict,
            say.confidence(match),
            f"{match.score:.2f}",
            "" if match.verdict is Verdict.NO_MATCH else match.relation,
            ""
            if match.relation is Relation.SAME_TUNE
            else f"{match.query_coverage:.0%} / {match.song_coverage:.0%}",
        )
        for match in matches
    )
    stdout().print()
    print_table(["id", "title", "verdict", "confidence", "score", "relation", "coverage"], rows)


def _side_by_side(query: str, match: Match) -> None:
    if not match.lines:
        return
    rows = (
        (
            say.position(pair.query),
            say.text(pair.query),
            f"{pair.similarity:.2f}",
            say.text(pair.song),
            say.position(pair.song),
        )
        for pair in match.lines[:LINES_SHOWN]
    )
    stdout().print()
    print_table(["line", printable(query), "alike", printable(match.id), "line"], rows)
    if len(match.lines) > LINES_SHOWN:
        stdout().print(f"and {len(match.lines) - LINES_SHOWN} more: --json lists them all")


def _tune(query: str, match: Match) -> None:
    if not (tune := match.tune):
        return
    stdout().print()
    stdout().print(printable(f"{tune.song_id}: {say.tune(tune)}"))
    if tune.spans:
        rows = (
            (
                f"{say.clock(one.query_start)}-{say.clock(one.query_end)}",
                f"{say.clock(one.song_start)}-{say.clock(one.song_end)}",
            )
            for one in tune.spans
        )
        print_table([printable(query), printable(tune.song_id)], rows)


def _clock(seconds: float | None) -> str:
    if seconds is None:
        return ""
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}"
