"""Word errors, line breaks and CPU time on the Jamendo recordings, beside faster-whisper.

python -m benchmarks.audio.transcription [--only stock | singable]

Both run on one thread with the same int8 model. Whisper's answers are kept in the work folder, each
with the CPU time that it took, which counts again whenever it is reused. So every row of the
ablation breaks the very same words, and a run that is stopped can go on.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.datasets import Datasets
from benchmarks.common.whisper_cache import CachedWhisper
from singable.audio import SAMPLE_RATE, decode_audio
from singable.engine.runtime import Runtime
from singable.evaluation.transcription import Hearing, summarise_hearings
from singable.files import atomic_write
from singable.models.segmenter.inference import segment_by_rule
from singable.models.segmenter.word_runs import Floats, WordRun
from singable.settings import load_settings
from singable.transcription.line_breaks import Segmenter
from singable_export.shipped.data import arguments

Row = dict[str, Any]
Heard = tuple[list[str], Counter[str]]  # Lines, and CPU seconds by stage.


class Stock:
    """faster-whisper with its defaults. It samples when it falls back, so runs differ a little."""

    def __init__(self, model: Path, work: Path) -> None:
        self._model, self._folder = model, work / "transcription" / "stock"

    def hear(self, row: Row) -> Heard:
        path = self._folder / f"{row['id']}.json"
        if not path.exists():
            model = _stock_model(self._model)
            start = time.process_time()
            segments, _ = model.transcribe(str(row["audio"]), language=row["language"])
            lines = [segment.text.strip() for segment in segments]
            seconds = time.process_time() - start
            with atomic_write(path) as file:
                file.write(json.dumps({"lines": lines, "cpu_seconds": seconds}).encode())
        heard = json.loads(path.read_text(encoding="utf-8"))
        return heard["lines"], Counter(listen=heard["cpu_seconds"])


@cache
def _stock_model(folder: Path) -> Any:
    from faster_whisper import WhisperModel

    return WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=1)


class Ours:
    """Singable's transcriber, with each stage timed."""

    def __init__(self, runtime: Runtime, work: Path) -> None:
        self._transcriber, self.segment = runtime.transcriber, runtime.models.segment
        self._whisper = CachedWhisper(runtime.transcriber, runtime.cache.built_whisper(), work)
        self.segment([WordRun(["loaded ", "untimed"])])

    def hear(self, row: Row, segmenter: Segmenter | None = None, given: bool = True) -> Heard:
        seconds: Counter[str] = Counter()

        def timed(stage: str, work: Callable[..., Any], *args: Any, **options: Any) -> Any:
            start = time.process_time() + self._whisper.saved
            result = work(*args, **options)
            seconds.update({stage: time.process_time() + self._whisper.saved - start})
            return result

        listening = timed(
            "listen",
            self._transcriber.listen,
            timed("decode", decode_audio, row["audio"]),
            row["language"] if given else None,
            segmenter=lambda runs: timed("segment", segmenter or self.segment, runs),
        )
        transcript = timed("listen", listening.finish)
        seconds["listen"] -= seconds["segment"]
        return [line.text for line in transcript.lines], seconds

    def whisper_segments(self, row: Row) -> Heard:
        lines: list[str] = []

        def note(runs: Sequence[WordRun]) -> list[Floats]:
            for run in runs:
                if run.audio is not None:  # The others repeat the words at a window's edge.
                    ends = np.flatnonzero(run.segment_ends or []) + 1
                    lines.extend("".join(run.words[a:b]).strip() for a, b in pairwise([0, *ends]))
            return segment_by_rule(runs)

        return lines, self.hear(row, note)[1]


def without(segmenter: Segmenter, *cues: str) -> Segmenter:
    hidden: dict[str, Any] = dict.fromkeys(cues)
    return lambda runs: segmenter([replace(run, **hidden) for run in runs])


def by_pauses(runs: Sequence[WordRun]) -> list[Floats]:
    """A segmenter by timing alone: even odds of a break if the next word starts 0.8 s later."""
    strides = [np.diff(np.asarray(run.times)[:, 0], append=np.inf) for run in runs]
    return [(1 / (1 + np.exp(5 * (0.8 - stride)))).astype(np.float32) for stride in strides]


def measure(name: str, hear: Callable[[Row], Heard], rows: list[Row], timed: bool = False) -> Row:
    hearings, seconds = [], Counter[str]()
    for row in rows:
        lines, own = hear(row)
        hearings.append(Hearing(row["lyrics"], row["language"], lines))
        seconds.update(own)
        wer = summarise_hearings(hearings[-1:])["wer"]
        print(f"{name}: {row['id']}, WER {wer}, {own.total():.0f} s", file=sys.stderr, flush=True)
    figures: Row = summarise_hearings(hearings)
    if timed:
        stages = {**seconds, "all": seconds.total()}
        figures["cpu_seconds"] = round(seconds.total())
        figures["songs_per_cpu_hour"] = {s: round(3600 * len(rows) / t) for s, t in stages.items()}
    print(name, figures, flush=True)
    return figures


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["stock", "singable"])
    args = parser.parse_args()
    manifest = Datasets(args.data, args.work).rows("audio/manifest.jsonl")
    rows = [
        row | {"audio": args.data / "audio" / row["audio"]}
        for row in manifest
        if row["source"] == "jamendo"
    ]
    runtime = Runtime(load_settings(catalogue=str(args.work / "none"), threads=1))
    samples = sum(len(decode_audio(row["audio"])) for row in rows)
    figures: Row = {"audio_seconds": round(samples / SAMPLE_RATE)}
    if args.only != "singable":
        stock = Stock(runtime.cache.built_whisper(), args.work)
        figures["stock"] = measure("stock", stock.hear, rows, timed=True)
    if args.only != "stock":
        ours = Ours(runtime, args.work)
        figures["singable"] = measure("singable", ours.hear, rows, timed=True)
        text_only = without(ours.segment, "audio", "times", "segment_ends")
        variants: dict[str, Callable[[Row], Heard]] = {
            "without_audio_branch": lambda row: ours.hear(row, without(ours.segment, "audio")),
            "text_only": lambda row: ours.hear(row, text_only),
            "whisper_segments": ours.whisper_segments,
            "pause_rule": lambda row: ours.hear(row, by_pauses),
            "pause_and_punctuation_rule": lambda row: ours.hear(row, segment_by_rule),
            "language_detected": lambda row: ours.hear(row, given=False),
        }
        figures |= {name: measure(name, hear, rows) for name, hear in variants.items()}
    if args.only is None:
        spent = figures["singable"]["cpu_seconds"] / figures["stock"]["cpu_seconds"]
        figures["cpu_time_ratio"] = round(spent, 3)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
