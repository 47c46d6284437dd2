"""One verdict from two signals. `match` needs the words, since different songs share tunes."""

from collections.abc import Sequence
from dataclasses import replace

from singable.catalogue.keys import work_name
from singable.matching.results import Match, Reason, Relation, Verdict
from singable.matching.scoring import Calibration
from singable.matching.tunes import TuneCandidate
from singable.matching.verdicts import UNSETTLED

# What the same tune multiplies the odds of doubtful words by. It is cautious, because the other
# hymns to a tune often have its themes too.
TUNE_ODDS = 5
_VERDICTS = (Verdict.MATCH, Verdict.REVIEW, Verdict.NO_MATCH)


def weigh_signals(
    by_words: Sequence[Match],
    by_tune: Sequence[TuneCandidate],
    calibration: Calibration,
    *,
    all_versions: bool,
) -> list[Match]:
    """The matches of both signals, best first. Each is for a work, or with `all_versions` a song.

    A tune never lowers a verdict of the words.
    """
    tunes: dict[str, TuneCandidate] = {}
    for one in by_tune:
        tunes.setdefault(one.match.song_id if all_versions else one.work, one)
    matches = []
    may_lift = not any(match.verdict is Verdict.MATCH for match in by_words)
    for match in by_words:
        tune = tunes.pop(match.id if all_versions else work_name(match.id, match.work), None)
        if not tune:
            matches.append(match)
        elif not tune.match.agrees:
            matches.append(replace(match, tune=tune.match))
        elif match.verdict is Verdict.NO_MATCH:
            matches.append(_by_tune_alone(tune, calibration))
        else:
            both = replace(match, signals=("words", "tune"), tune=tune.match)
            matches.append(_lifted(both, calibration) if may_lift else both)
    if (
        len({work_name(one.id, one.work) for one in matches if one.reason is Reason.BOTH_SIGNALS})
        > 1
    ):
        # Two works have the tune and some of the words, so neither is settled.
        return weigh_signals(
            by_words, by_tune, replace(calibration, match=2), all_versions=all_versions
        )
    matches += (_by_tune_alone(tune, calibration) for tune in tunes.values())
    return sorted(matches, key=_rank)


def _lifted(match: Match, calibration: Calibration) -> Match:
    """The match as a `match`, if only the strength of its words was in doubt, and not by much."""
    if match.reason is not Reason.UNCERTAIN or not match.lines or match.confidence is None:
        return match
    confidence = TUNE_ODDS * match.confidence / (1 + (TUNE_ODDS - 1) * match.confidence)
    if confidence < calibration.match:
        return match
    return replace(
        match, verdict=Verdict.MATCH, reason=Reason.BOTH_SIGNALS, confidence=round(confidence, 4)
    )


def _by_tune_alone(candidate: TuneCandidate, calibration: Calibration) -> Match:
    (song, language), tune = candidate.labelled, candidate.match
    held = min(max(UNSETTLED, calibration.review), (calibration.review + calibration.match) / 2)
    return Match(
        id=song.id,
        work=song.work,
        title=song.title,
        artist=song.artist,
        language=language,
        fields=dict(song.fields),
        score=tune.score,
        confidence=round(held, 4) if tune.agrees else 0.0,
        verdict=Verdict.REVIEW if tune.agrees else Verdict.NO_MATCH,
        reason=Reason.SAME_TUNE if tune.agrees else Reason.WEAK_EVIDENCE,
        relation=Relation.SAME_TUNE,
        query_coverage=0.0,
        song_coverage=0.0,
        query_span=None,
        song_span=None,
        lines=(),
        signals=("tune",) if tune.agrees else (),
        tune=tune,
    )


def _rank(match: Match) -> tuple[int, int, float]:
    """By verdict. Of reviews: both signals, then words, then a tune, then only a few words."""
    if match.verdict is not Verdict.REVIEW:
        return _VERDICTS.index(match.verdict), 0, 0
    if match.signals == ("tune",):
        return 1, 2, -match.score
    is_faint = match.reason in (Reason.SHARED_PASSAGE, Reason.TOO_FEW_WORDS)
    return 1, 0 if "tune" in match.signals else 3 if is_faint else 1, 0
