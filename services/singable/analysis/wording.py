"""The wording of a report, shared by the terminal and the HTML page."""

from collections import Counter
from collections.abc import Sequence

from singable.analysis.layout import lines_of
from singable.analysis.results import Chorus, LineCheck, Report, SharedPassage, Side
from singable.matching.results import Comparison, Match, Passage, Reason, Span, TuneMatch, Verdict

WITHHELD = "(withheld)"
MOST_PLACES_NAMED = 8
WORST_SHOWN = 6
REASONS = {
    Reason.CONFIDENT: "the words agree",
    Reason.MEDLEY: "its parts match different songs",
    Reason.VERBATIM: "the words are all but identical",
    Reason.BOTH_SIGNALS: "the words are alike, and the tune agrees",
    Reason.UNCERTAIN: "alike, but not enough to be sure",
    Reason.TIE: "several works fit as well as each other",
    Reason.SHARED_PASSAGE: "only a passage is shared",
    Reason.ADAPTATION: "the song's frame with its words changed, as in a parody",
    Reason.SAME_TUNE: "only the tune agrees",
    Reason.TOO_FEW_WORDS: "too few words are shared to be sure",
    Reason.UNCALIBRATED: "these models are not calibrated: see `singable calibrate`",
    Reason.ROMANISED: "this catalogue cannot be searched by sound until it is reindexed",
    Reason.WEAK_EVIDENCE: "nothing is alike enough",
    Reason.NO_CANDIDATES: "there are no songs to search",
    Reason.NO_WORDS: "no words were found",
    Reason.STOCK_PHRASES: "there are only stock phrases",
    Reason.NO_TUNE: "no tune was found",
}
NOTHING_SHARED = "No lines are more alike than chance would make them."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))


def numbers(span: Span) -> str:
    return "-".join(map(str, sorted({span.first_line, span.last_line})))


def position(span: Span) -> str:
    return numbers(span) if span.start is None else f"{numbers(span)} {clock(span.start)}"


def text(passage: Passage) -> str:
    return WITHHELD if passage.text is None else passage.text


def place(span: Span) -> str:
    lines = f"line{'s' if span.last_line > span.first_line else ''} {numbers(span)}"
    return lines if span.start is None else f"{lines} (at {clock(span.start)})"


def confidence(match: Match) -> str:
    return "-" if match.confidence is None else f"{min(match.confidence, 0.999):.1%}"


def tune(found: TuneMatch) -> str:
    if found.semitones is None:
        return "another tune"
    shift = (
        f"{count(abs(found.semitones), 'semitone')} {'higher' if found.semitones > 0 else 'lower'}"
    )
    key = shift if found.semitones else "in the same key"
    return f"the same tune, {key}, at {found.tempo:g} times the tempo"


def names(report: Report) -> tuple[str, str]:
    """What to call the two songs, so that they can be told apart."""
    query, song = report.query, report.song
    for a, b in ((query.title or query.id, song.title or song.id), (query.id, song.id)):
        if a != b:
            return a, b
    return f"{query.id} (first)", f"{song.id} (second)"


def figures(result: Comparison) -> list[tuple[str, str]]:
    if not (match := result.match):
        return []
    found = [("score", f"{match.score:.2f}"), ("paper's score", str(result.paper_score))]
    if match.verdict is Verdict.NO_MATCH:
        return found
    return [
        ("relation", match.relation.replace("_", " ")),
        ("confidence", confidence(match)),
        *found,
    ]


def source(side: Side, language: str) -> str:
    how = "heard" if side.heard_by else "from text"
    return ", ".join(filter(None, (side.artist, language, "withheld" if side.withheld else how)))


def facts(side: Side) -> str:
    """The heading of the figures that stand beside each line."""
    timed = any(line.start is not None for line in side.lines)
    return f"{'time · ' if timed else ''}syllables{' · rhyme' if side.verses else ''}"


def coverage(side: Side) -> str:
    covered = Counter(line.covered for line in side.lines)
    text = f"{covered['alike']:,} of {count(len(side.lines), 'line')} alike"
    return (
        f"{text}, {covered['position']:,} more paired by position" if covered["position"] else text
    )


def passage(shared: SharedPassage) -> str:
    how = "word for word" if shared.verbatim else "in other words"
    return f"{count(len(lines_of(shared.query)), 'line')} {how}, similarity {shared.similarity:.2f}"


def choruses(side: Side) -> list[tuple[str, str]]:
    """A label and a description for each chorus."""
    described = []
    for label, found in _labelled(side):
        size = count(len(lines_of(found.spans[0])), "line")
        places = ", ".join(map(numbers, found.spans[:MOST_PLACES_NAMED]))
        more = " and on" if len(found.spans) > MOST_PLACES_NAMED else ""
        described.append((label, f"{size} sung {len(found.spans):,} times: lines {places}{more}"))
    if described:
        return described
    repeats = sum(bool(line.repeats) for line in side.lines)
    return [("chorus", f"none, but {count(repeats, 'line')} sung again" if repeats else "none")]


def chorus_labels(side: Side) -> dict[int, str]:
    """The label of each chorus, by the lines at which it begins."""
    return {span.first_line: label for label, found in _labelled(side) for span in found.spans}


def _labelled(side: Side) -> list[tuple[str, Chorus]]:
    labels = ("chorus", *(f"repeat {number}" for number in range(2, len(side.choruses) + 1)))
    return list(zip(labels, side.choruses, strict=False))


def rhyme(side: Side) -> str:
    if side.verses is None:
        return "known only for English, Spanish, German and Korean"
    rhymed = sum(bool(line.rhyme) for line in side.lines)
    if not rhymed:
        return "no lines rhyme"
    scheme, verses = Counter(verse.scheme for verse in side.verses).most_common(1)[0]
    text = f"{rhymed:,} of {count(len(side.lines), 'line')} rhyme"
    if verses * 2 <= len(side.verses) or len(set(scheme)) == len(scheme):
        return text
    return f"{text}, {'in' if verses == len(side.verses) else 'mostly in'} {scheme}"


def fit(check: LineCheck) -> str:
    if check.song is None:
        return "no original"
    extra = check.query.syllables - check.song.syllables
    return f"{abs(extra)} too {'many' if extra > 0 else 'few'}" if extra else "fit"


def meaning(check: LineCheck) -> str:
    return check.meaning if check.similarity is None else f"{check.meaning} {check.similarity:.2f}"


def worst(checks: Sequence[LineCheck]) -> list[LineCheck]:
    return [check for check in checks[:WORST_SHOWN] if check.severity]


def tallies(checks: Sequence[LineCheck]) -> list[tuple[str, int, int]]:
    """For each thing checked: how many lines pass, of how many that could be judged."""
    found = {
        "fit the syllables": [check.syllables == "fits" for check in checks if check.syllables],
        "keep the meaning": [check.meaning == "kept" for check in checks],
        "keep the rhyme": [check.rhyme == "kept" for check in checks if check.rhyme],
    }
    return [(label, sum(passed), len(passed)) for label, passed in found.items() if passed]
