"""Which language a recording is sung in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from singable.lyrics.model import RawLine
from singable.transcription.words import distinct_words

# This many different words show that a window holds singing; more should not outvote other verses.
_FULL_VOTE_WORDS = 20
# Whisper's wrong guesses on singing are hesitant. One this sure is a verse in another language.
_SURE_PROBABILITY = 0.9
# The say of a window that is well heard: a full vote at a usual confidence.
_WELL_HEARD = 0.5


class LanguageVote:
    """Windows vote by how much singing they hold, so an instrumental intro has no say."""

    def __init__(self) -> None:
        self._votes: defaultdict[str, float] = defaultdict(float)

    def cast(self, probabilities: Mapping[str, float], segments: Sequence[RawLine]) -> None:
        if weight := _say(segments):
            for language, probability in probabilities.items():
                self._votes[language] += weight * probability

    def best_guess(self, probabilities: Mapping[str, float]) -> str:
        """The language in which to hear a new window, given the votes so far."""
        own = max(probabilities, key=probabilities.__getitem__)
        if probabilities[own] >= _SURE_PROBABILITY:
            return own
        return max(
            probabilities,
            key=lambda code: self._votes.get(code, 0.0) + _WELL_HEARD * probabilities[code],
        )

    def winner(self) -> str | None:
        return max(self._votes, key=self._votes.__getitem__, default=None)


def keeps_own_language(probability: float, segments: Sequence[RawLine]) -> bool:
    """Whether a window that lost the vote is really sung in the language that it was heard in."""
    return probability >= _SURE_PROBABILITY and _say(segments) >= _WELL_HEARD / 2


def _say(segments: Sequence[RawLine]) -> float:
    if not segments:
        return 0.0
    words = len(distinct_words(" ".join(segment.text for segment in segments)))
    confidence = sum(segment.confidence for segment in segments) / len(segments)
    return min(words / _FULL_VOTE_WORDS, 1.0) * confidence
