"""`Recording`: an audio file whose probe, hash and samples are each worked out once."""

from collections.abc import Iterator
from pathlib import Path

from singable.audio.decoding import SAMPLE_RATE, Samples, Sound, decode, stereo_blocks
from singable.audio.probing import check_audio_file
from singable.files import file_digest, read_errors
from singable.limits import DEFAULT_LIMITS, Limits
from singable.stages import stage


class Recording:
    """Making one refuses a file that is missing, empty or past the limits, without decoding it."""

    def __init__(self, path: Path, limits: Limits = DEFAULT_LIMITS) -> None:
        self._stated_seconds = check_audio_file(path, limits)
        self.path, self.limits = path, limits
        # Not `cached_property`, whose shared lock in Python 3.11 would make threads take turns.
        self._sha256: str | None = None
        self._sound: Sound | None = None

    @property
    def sha256(self) -> str:
        if self._sha256 is None:
            with read_errors(self.path):
                self._sha256 = file_digest(self.path)
        return self._sha256

    @property
    def seconds(self) -> float:
        """Its length, by its header. Only a file whose header has none is decoded for it."""
        return self._stated_seconds or len(self.samples) / SAMPLE_RATE

    @property
    def samples(self) -> Samples:
        """The sound as 16 kHz mono."""
        return self.decode().samples

    def stereo_blocks(self, rate: int) -> Iterator[Samples]:
        """The same sound at the same level, as left and right rows, a second at a time."""
        return stereo_blocks(self.path, self.limits, rate, self.decode().gain)

    def decode(self) -> Sound:
        """The decoded sound. The first call logs whatever of the file is not in it."""
        if self._sound is None:
            with stage("decode"):
                self._sound = decode(self.path, self.limits)
        return self._sound
