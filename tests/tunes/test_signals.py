"""One verdict from the words and the tune."""

from dataclasses import replace

import pytest

from singable import Match, Relation, Song, Verdict
from singable.catalogue.tunes import Labelled
from singable.matching import Calibration
from singable.matching.results import Reason, TuneMatch
from singable.matching.signals import weigh_signals
from singable.matching.tunes import TuneCandidate

CALIBRATION = Calibration("", 1, 0, match=0.7, review=0.1)


def words(work, verdict="review", reason="uncertain", confidence=0.5):
    judged = confidence, Verdict(verdict), Reason(reason), Relation.TRANSLATION
    match = Match(
        f"{work}-text", work, None, None, "en", {}, 9, *judged, 1, 1, None, None, ("pair",)
    )
    return match if verdict == "no_match" else replace(match, signals=("words",))


def tune(work, agrees=True, score=50):
    song = Song(f"{work}-audio", work=work)
    return TuneCandidate(Labelled(song, "und"), TuneMatch(song.id, agrees, score, 0, 1, ()))


def weighed(by_words, by_tune, all_versions=False):
    found = weigh_signals(by_words, by_tune, CALIBRATION, all_versions=all_versions)
    for one in found:
        expected = (
            "match" if one.confidence >= 0.7 else "review" if one.confidence >= 0.1 else "no_match"
        )
        assert one.verdict == expected
    return [(one.id, one.verdict, one.reason, one.signals) for one in found]


def test_a_tune_lifts_doubtful_words_of_the_same_work():
    assert weighed([words("a")], [tune("a")]) == [
        ("a-text", "match", "both_signals", ("words", "tune"))
    ]


@pytest.mark.parametrize(
    "doubtful",
    [
        words("a", confidence=0.15),
        replace(words("a"), lines=()),
        *(
            words("a", reason=one)
            for one in ("adaptation", "shared_passage", "too_few_words", "tie")
        ),
    ],
)
def test_other_doubts_stay_for_a_reviewer(doubtful):
    assert weighed([doubtful], [tune("a")]) == [
        ("a-text", "review", doubtful.reason, ("words", "tune"))
    ]


def test_two_works_with_one_tune_are_not_lifted():
    found = weighed(
        [words("a", confidence=0.45), words("b", confidence=0.4)], [tune("a"), tune("b")]
    )
    assert [verdict for _, verdict, *_ in found] == ["review", "review"]


def test_a_match_by_words_stands_whatever_the_tunes_say():
    assert weighed([words("a", "match", "confident", 0.99)], [tune("b"), tune("a", False, 3)]) == [
        ("a-text", "match", "confident", ("words",)),
        ("b-audio", "review", "same_tune", ("tune",)),
    ]


def test_a_tune_with_other_words_goes_before_what_matches_nothing():
    by_words = [words(work, "no_match", "weak_evidence", 0.01) for work in "ab"]
    assert [one[:3] for one in weighed(by_words, [tune("b"), tune("c", False, 3)])] == [
        ("b-audio", "review", "same_tune"),
        ("a-text", "no_match", "weak_evidence"),
        ("c-audio", "no_match", "weak_evidence"),
    ]


def test_all_versions_keeps_each_songs_own_signals():
    found = weighed([words("a")], [tune("a")], all_versions=True)
    assert [(name, signals) for name, *_, signals in found] == [
        ("a-text", ("words",)),
        ("a-audio", ("tune",)),
    ]
