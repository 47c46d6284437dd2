"""The fitted numbers that turn an alignment into a score, and a score into a confidence."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from singable.errors import ModelUnavailableError
from singable.files import atomic_write
from singable.matching.evidence import FEATURES
from singable.models.profiles import PROFILES, SCORING_PART, Profile
from singable.models.thresholds import Thresholds


@dataclass(frozen=True, slots=True)
class Calibration:
    """Turns scores into confidences, for the vectors of one fingerprint.

    `slope` times a score is a log-likelihood ratio, and `bias` is the log odds that there is no
    version. `match` and `review` are the least confidence for those verdicts.
    """

    fingerprint: str
    slope: float
    bias: float
    match: float
    review: float

    def confidences(self, scores: NDArray[np.float64], works: int) -> NDArray[np.float64]:
        """Each work's probability, against its rivals and against there being no version at all.

        A larger catalogue holds more chances of a lucky likeness, and so asks for more evidence.
        """
        logits = self.slope * scores - self.bias - math.log(works)
        top = logits.max(axis=-1, keepdims=True, initial=0)
        odds = np.exp(logits - top)
        return np.asarray(odds / (odds.sum(axis=-1, keepdims=True) + np.exp(-top)))

    def alone(self, score: float, works: int) -> float:
        """The confidence that a score would earn with no rival."""
        return (1 + math.tanh((self.slope * score - self.bias - math.log(works)) / 2)) / 2


@dataclass(frozen=True, slots=True)
class Scoring:
    """A profile's weight for each of `evidence.FEATURES`, its calibration and its thresholds."""

    weights: Mapping[str, float]
    calibration: Calibration
    thresholds: Thresholds = field(default_factory=Thresholds)

    @classmethod
    def of(cls, profile: Profile) -> "Scoring":
        """The profile's scoring. One that has none borrows `minilm`'s, and is uncalibrated."""
        path = profile.part(SCORING_PART) or PROFILES["minilm"].part(SCORING_PART)
        if path is None:
            raise ModelUnavailableError(f"this installation lacks its {SCORING_PART}")
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            weights = {name: stored["weights"][name] for name in FEATURES}
            calibration = Calibration(**stored["calibration"])
            if not all(map(math.isfinite, (*weights.values(), *astuple(calibration)[1:]))):
                raise ValueError("a number is not finite")
        except (OSError, KeyError, TypeError, ValueError) as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else error
            raise ModelUnavailableError(f"{path} is damaged ({cause})") from error
        return cls(weights, calibration, profile.thresholds)

    def save(self, path: Path) -> None:
        stored = {"weights": self.weights, "calibration": asdict(self.calibration)}
        with atomic_write(path) as file:
            file.write(f"{json.dumps(stored, indent=2)}\n".encode())
