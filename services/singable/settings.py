"""Every setting. Each is also an environment variable: `SINGABLE_` plus its name in capitals."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from platformdirs import user_cache_path, user_data_path
from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from singable.errors import InvalidInputError
from singable.limits import DEFAULT_LIMITS, Limits
from singable.signals import SIGNALS, GivenSignals, parse_signals

T = TypeVar("T", bound=BaseSettings)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SINGABLE_", env_ignore_empty=True, frozen=True)

    catalogue: str = Field(
        default_factory=lambda: str(user_data_path("singable") / "catalogue"),
        repr=False,  # A URL may hold a password.
    )
    cache: Path = Field(default_factory=lambda: user_cache_path("singable"))
    index_budget_gb: NonNegativeFloat = 8

    profile: str | None = None  # None means the catalogue's own, or the default for a new one.
    backbone: str | None = None
    whisper: str | None = None
    second_whisper: str | None = None
    trained_parts: Path | None = None
    device: Literal["cpu", "cuda"] = "cpu"
    threads: PositiveInt | None = None
    triton: str | None = None

    signals: str = ",".join(SIGNALS)
    separation: str | None = None
    hear: Literal["mix", "stem"] = "mix"

    annotator: str | None = None

    # The share of uploads that have a version in the catalogue: the prior of every confidence.
    version_share: float = Field(default=0.1, gt=0, lt=1)

    withhold_lyrics: bool = False

    max_lyrics_bytes: PositiveInt = DEFAULT_LIMITS.max_lyrics_bytes
    max_lyrics_lines: PositiveInt = DEFAULT_LIMITS.max_lyrics_lines
    max_audio_bytes: PositiveInt = DEFAULT_LIMITS.max_audio_bytes
    max_audio_minutes: PositiveFloat = DEFAULT_LIMITS.max_audio_minutes

    @field_validator("signals", mode="before")
    @classmethod
    def _known_signals(cls, given: GivenSignals) -> str:
        try:
            return ",".join(parse_signals(given))
        except InvalidInputError as error:
            raise ValueError("give words, tune or words,tune") from error

    @property
    def limits(self) -> Limits:
        return Limits(
            self.max_lyrics_bytes,
            self.max_lyrics_lines,
            self.max_audio_bytes,
            self.max_audio_minutes,
        )


def load_settings(**overrides: Any) -> Settings:
    """The settings in the environment, with each override that is not None on top."""
    return from_environment(Settings, overrides)


def from_environment(kind: type[T], overrides: Mapping[str, Any]) -> T:
    """As `load_settings`, for any class of settings. A bad value's error names its variable."""
    try:
        return kind(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        name = f"SINGABLE_{fault['loc'][0]}".upper()
        raise InvalidInputError(f"{name}={fault['input']}: {fault['msg']}") from error
