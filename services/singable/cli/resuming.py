"""Lets a run of `identify` that was stopped go on where it left off.

Each answer is appended to a progress file as it comes, without lyrics or labels, so a takedown need
not reach the file. An entry counts only for the same input, options, models and revision.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, tee
from pathlib import Path
from typing import IO, Any

from singable.bulk.checkpoint import STALE, input_key, kept_form, with_labels, with_lines
from singable.cli.backends import Backend, Inputs
from singable.cli.options import RayOptions
from singable.cli.output import counted
from singable.cli.screening import Answer
from singable.engine import Identification
from singable.files import is_special_file, write_errors
from singable.lyrics import Lyrics
from singable.matching.results import Verdict
from singable.sources import Failure, Source
from singable.sources.s3 import is_s3
from singable.terminal import notice

SONGS_REMEMBERED = 1024
# What `info` says that an answer depends on.
_FACTS = (
    *("version", "catalogue", "revision", "fingerprint", "whisper", "second_whisper"),
    *("separation", "signals", "version_share", "withhold_lyrics"),
)

Keyed = tuple[str | None, Source | Failure]


def progress_file(job: RayOptions) -> Path | None:
    """Returns where a run notes its progress: in its checkpoint, or hidden beside its output."""
    if job.ray:  # Its workers keep the checkpoint themselves.
        return None
    if job.checkpoint:
        return Path(job.checkpoint, "answers.progress")
    if not job.output or is_s3(job.output) or is_special_file(output := Path(job.output)):
        return None
    return output.with_name(f".{output.name}.progress")


class ResumedRun:
    """A run of `identify` that takes from its progress file every answer that still holds.

    Unless it `needs_lines`, those answers come without the text of their paired lines.
    """

    def __init__(
        self,
        backend: Backend,
        inputs: Inputs,
        search: Mapping[str, Any],
        path: Path,
        *,
        needs_lines: bool,
    ) -> None:
        self._backend, self._inputs, self._search = backend, inputs, search
        self._path, self._needs_lines = path, needs_lines
        self._facts = backend.info()
        self._job = (
            inputs.use,
            inputs.signals,
            inputs.quick,
            search,
            [self._facts.get(name) for name in _FACTS],
        )
        self._song = lru_cache(SONGS_REMEMBERED)(backend.song)
        self._lyrics = lru_cache(SONGS_REMEMBERED)(self._song_lyrics)
        self._offsets: dict[str, int] = {}

    def answers(self) -> Iterator[Answer]:
        """Yields an answer for each input, in order."""
        recalled = 0
        with self._opened() as file:
            keyed = map(self._keyed, self._inputs.read_by(self._backend.read))
            for is_kept, run in groupby(keyed, lambda one: one[0] in self._offsets):
                if not is_kept:
                    yield from self._screened(file, run)
                    continue
                for one in counted(run, "Taking up the earlier run's answers"):
                    answer = self._recalled(file, *one)
                    recalled += answer is not None
                    yield from [answer] if answer else self._screened(file, [one])
        yield from self._backend.identify(replace(self._inputs, paths=()), **self._search)
        if self._offsets:
            notice(f"{recalled} answers were taken from the earlier run")

    def _opened(self) -> IO[bytes]:
        """Opens the file, and notes where each entry lies."""
        with write_errors(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            file = self._path.open("a+b")
            offset = file.seek(0)
            for line in file:
                if not line.endswith(b"\n"):  # A kill or a full disk has cut it short.
                    file.truncate(offset)
                elif key := line.partition(b" ")[0].decode(errors="replace"):
                    self._offsets[key] = offset + len(key) + 1
                offset += len(line)
        return file

    def _keyed(self, source: Source | Failure) -> Keyed:
        return input_key(source, self._job) if isinstance(source, Source) else None, source

    def _screened(self, file: IO[bytes], run: Iterable[Keyed]) -> Iterator[Answer]:
        keys, sources = tee(run)
        inputs = replace(self._inputs, paths=(), ids=(), sources=(source for _, source in sources))
        for answer in self._backend.identify(inputs, **self._search):
            key, _ = next(keys)
            # A decision is not kept, since its note may quote the song.
            if isinstance(answer, Identification) and not answer.decision:
                entry = kept_form(answer) | {"last_decided_at": self._facts.get("last_decided_at")}
                with write_errors(self._path):
                    file.write(f"{key} {json.dumps(entry)}\n".encode())
                    file.flush()
            yield answer

    def _recalled(
        self, file: IO[bytes], key: str | None, source: Source | Failure
    ) -> Identification | None:
        assert key and isinstance(source, Source)
        with suppress(*STALE):
            file.seek(self._offsets[key])
            kept = json.loads(file.readline())
            answer = with_labels(kept, source, self._song)
            may_be_decided = answer.item or answer.verdict in (Verdict.MATCH, Verdict.REVIEW)
            if may_be_decided and kept["last_decided_at"] != self._facts.get("last_decided_at"):
                return None
            if not (self._needs_lines and any(match.lines for match in answer.matches)):
                return answer
            if answer.heard_seconds != answer.audio_seconds:  # `words` would hear all of it.
                return None
            [words] = self._backend.words(Inputs((), use=self._inputs.use, sources=[source]))
            if not isinstance(words, Failure):
                return with_lines(answer, kept, words[1], self._lyrics)
        return None

    def _song_lyrics(self, song_id: str) -> Lyrics | None:
        if self._facts.get("withhold_lyrics"):
            return None
        return self._backend.lyrics(self._song(song_id), use=None)
