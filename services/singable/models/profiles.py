"""A profile names the models, and the small parts that were trained for them."""

from dataclasses import dataclass, replace
from pathlib import Path

from singable.errors import ModelUnavailableError

SHIPPED_PARTS = Path(__file__).parent / "trained"
ENCODER_PART = "encoder.safetensors"
STATISTICS_PART = "statistics.safetensors"
SCORING_PART = "scoring.json"
SEGMENTER_PART = "segmenter.safetensors"
NO_SEPARATION = "off"


@dataclass(frozen=True, slots=True)
class Profile:
    """`backbone` and `whisper` are hub names or folders; `parts` is a folder of trained files.

    `separation` names the model that takes the voice out of the mix, if one does.
    """

    backbone: str
    whisper: str
    parts: Path | None = None
    separation: str | None = None

    @property
    def prefix(self) -> str:
        """E5 models were trained with this in front of every text."""
        return "query: " if "e5" in Path(self.backbone).name.lower().split("-") else ""

    def part(self, name: str) -> Path | None:
        """A trained file, or None where the profile works without it."""
        return self.parts / name if self.parts and (self.parts / name).is_file() else None


PROFILES = {
    "default": Profile(
        backbone="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        whisper="openai/whisper-small",
        parts=SHIPPED_PARTS / "default",
    ),
    "large": Profile(
        backbone="intfloat/multilingual-e5-large",
        whisper="openai/whisper-large-v3",
        separation="htdemucs",
    ),
}


def choose_profile(
    name: str = "default",
    backbone: str | None = None,
    whisper: str | None = None,
    parts: Path | None = None,
    separation: str | None = None,
) -> Profile:
    """A named profile with the user's replacements. Another backbone drops the shipped parts."""
    if name not in PROFILES:
        raise ModelUnavailableError(f"no profile named {name!r}: choose {' or '.join(PROFILES)}")
    if parts is not None and not parts.is_dir():
        raise ModelUnavailableError(f"{parts}: no such folder of trained parts")
    profile = PROFILES[name]
    if backbone and backbone != profile.backbone:
        profile = replace(profile, backbone=backbone, parts=None)
    if separation:
        profile = replace(profile, separation=None if separation == NO_SEPARATION else separation)
    return replace(profile, whisper=whisper or profile.whisper, parts=parts or profile.parts)
