"""Finds anthems, hymns and altered songs by their tunes, beside two chroma methods.

pip install librosa essentia; python -m benchmarks.audio.tunes [--split dev] [--no-peers]

The catalogue holds the split's anthems and hymns, and the sung recordings. Each recording is
searched among the others, and again with its whole work left out.
"""

import shutil
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.audio.chroma_peers import PEERS, Peer
from benchmarks.audio.editing import altered, cut, write_wav
from benchmarks.common.datasets import Datasets
from benchmarks.common.results import Result, kept, print_figures
from singable import Engine, Identification, Source
from singable.audio import SAMPLE_RATE, decode_audio
from singable.index.tunes import TuneFollower
from singable.models.tunes import tune_model_name
from singable.terminal import progress
from singable_export.shipped.data import add_all, arguments

CLIP_SECONDS = 30
SHIFTS, SPEEDS = (-5, 4, -2, 5, -4, 2, -3, 3), (0.8, 1.25, 0.9, 1.12)
KARAOKE = "-instrumental"  # After the id of the sung version.


@dataclass(frozen=True, slots=True)
class Track:
    id: str
    work: str
    audio: Path


def tracks_of(datasets: Datasets, split: str) -> dict[str, list[Track]]:
    """The recordings by set. The sung ones are Jamendo's and the rest for `test` and `dev`."""
    sets = {
        name: [
            Track(row["id"], row["work"], datasets.folder / "tunes" / name / row["audio"])
            for row in datasets.rows(f"tunes/{name}/manifest.jsonl")
            if row["split"] == split and not row.get("several_tunes")
        ]
        for name in ("anthems", "hymns")
    }
    rows = {row["id"]: row for row in datasets.rows("audio/manifest.jsonl")}
    sets["sung"] = [
        Track(row["id"], row["work"], datasets.folder / "audio" / row["audio"])
        for row in rows.values()
        if row["source"] != "instrumental" and (split == "test" or row["source"] != "jamendo")
    ]
    sets["karaoke"] = [
        Track(
            name, rows[name.removesuffix(KARAOKE)]["work"], datasets.folder / "audio" / row["audio"]
        )
        for name, row in rows.items()
        if name.endswith(KARAOKE) and name.removesuffix(KARAOKE) in rows
    ]
    return sets


def altered_copies(tracks: list[Track], change: str, folder: Path) -> Iterator[Track]:
    """The tracks transposed, at another tempo, or cut from a random place."""
    chance = np.random.default_rng(0)
    for number, track in enumerate(tracks):
        path, share = folder / f"{track.id}.{change}.wav", chance.random()
        if not path.exists():
            if change == "cut":
                samples = decode_audio(track.audio)
                start = share * max(len(samples) / SAMPLE_RATE - CLIP_SECONDS, 0)
                samples = cut(samples, start, start + CLIP_SECONDS)
            elif change == "transposed":
                samples = altered(
                    track.audio, speed=1, pitch=2 ** (SHIFTS[number % len(SHIFTS)] / 12)
                )
            else:
                samples = altered(track.audio, speed=SPEEDS[number % len(SPEEDS)], pitch=1)
            write_wav(path, samples)
        yield replace(track, id=path.stem, audio=path)


def stored_catalogue(datasets: Datasets, tracks: list[Track], split: str) -> Engine:
    """A new catalogue of the tracks' tunes. A field lists the works that each one is not."""
    shutil.rmtree(folder := datasets.work / f"tunes-{split}", ignore_errors=True)
    engine, works = datasets.engine(folder, signals="tune", threads=1), {one.work for one in tracks}
    rows = [
        {
            "id": one.id,
            "work": one.work,
            "audio": str(one.audio.absolute()),
            "not": sorted(works - {one.work}),
        }
        for one in tracks
    ]
    add_all(engine, datasets.manifest(f"tunes-{split}", rows))
    return engine


def tally(tracks: list[Track], answers: list[Identification]) -> Result:
    """How many have their own work first, and get `review` with `same_tune` for it or another."""
    counts = Counter({"queries": len(tracks), "first": 0, "right_review": 0, "wrong_review": 0})
    for track, answer in zip(tracks, answers, strict=True):
        is_right = bool(answer.matches) and answer.matches[0].work == track.work
        counts["first"] += is_right
        if answer.reason == "same_tune":
            counts["right_review" if is_right else "wrong_review"] += 1
    return dict(counts)


def scan_ranks(engine: Engine, tracks: list[Track], stored: list[Track]) -> Result:
    """How many have another recording of their work among the scan's first 1, 5 and 20."""
    index = TuneFollower(engine.catalogue, tune_model_name(), progress, 1).latest()
    works, ranks = {one.id: one.work for one in stored}, []
    for name, tune in engine.catalogue.tunes.get([one.id for one in tracks]).items():
        others = [works[one] for one in index.ranked(tune) if one != name]
        ranks.append(others.index(works[name]))
    return {f"scan_top_{most}": sum(rank < most for rank in ranks) for most in (1, 5, 20)}


def firsts_of_peer(peer: Peer, queries: dict[str, list[Track]], stored: list[Track]) -> Result:
    """How many queries have their own work first, by set."""
    features, firsts = {one.id: peer.features(decode_audio(one.audio)) for one in stored}, {}
    with progress.task(f"Comparing by {peer.name}", sum(map(len, queries.values()))) as report:
        done = 0
        for name, tracks in queries.items():
            firsts[name] = 0
            for track in tracks:
                others = [one for one in stored if one.id != track.id]
                scores = [peer.score(features[track.id], features[one.id]) for one in others]
                firsts[name] += others[int(np.argmax(scores))].work == track.work
                report(done := done + 1)
    return firsts


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    datasets = Datasets(args.data, args.work)
    sets = tracks_of(datasets, args.split)
    instrumental = sets["anthems"] + sets["hymns"]
    engine = stored_catalogue(datasets, instrumental + sets["sung"], args.split)
    versions = Counter(one.work for one in instrumental)
    paired = {
        name: [one for one in sets[name] if versions[one.work] > 1] for name in ("anthems", "hymns")
    }

    figures: Result = {"stored": engine.info()["tunes"]}
    for name, tracks in paired.items():
        figures[name] = tally(tracks, [engine.identify(engine.song(one.id)) for one in tracks])
        figures[name] |= scan_ranks(engine, tracks, instrumental + sets["sung"])
    for name in ("anthems", "hymns", "sung"):
        answers = [
            engine.identify(engine.song(one.id), where={"not": one.work}) for one in sets[name]
        ]
        figures[f"{name}, absent"] = tally(sets[name], answers)

    uploads = {"karaoke": sets["karaoke"]}
    for change in ("transposed", "tempo", "cut"):
        uploads[change] = list(altered_copies(sets["sung"], change, args.work / "altered-tunes"))
    for name, tracks in uploads.items():
        start = time.process_time()
        answers = [engine.identify(Source(one.id, audio=one.audio)) for one in tracks]
        figures[name] = tally(tracks, answers) | {
            "cpu_seconds": round((time.process_time() - start) / len(tracks), 2),
            "audio_seconds": round(fmean(one.audio_seconds or 0 for one in answers)),
        }
    for peer in () if args.no_peers else PEERS:
        path = args.work / f"tunes-{args.split}-{peer.name}.json"
        figures[peer.name] = kept(path, partial(firsts_of_peer, peer, paired, instrumental))
    print_figures(figures)


if __name__ == "__main__":
    main()
