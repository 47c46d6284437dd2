"""Train the tune model on renderings of the MIDI files, and write its two graphs.

pip install pretty_midi; pip install --no-deps tinysoundfont
python -m singable_export.shipped.tunes SOUND_FONT... [--output FOLDER]

The shipped one had Debian's FluidR3_GM.sf2 and TimGM6mb.sf2. No recording is trained on. Each
stage is kept in the work folder, so a stopped run resumes.
"""

import pickle
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
import torch

from singable.files import atomic_write
from singable.models.profiles import SHIPPED_PARTS
from singable.terminal import progress
from singable_export.shipped.data import EvaluationData, arguments
from singable_export.tunes.examples import Clip, tuneless_clip, two_versions
from singable_export.tunes.graphs import write_graphs
from singable_export.tunes.rendering import Band
from singable_export.tunes.scores import training_scores
from singable_export.tunes.training import heard_versions, train_notes, train_segments, train_steps

T = TypeVar("T")

PAIRS, TUNELESS_CLIPS = 2000, 200
NOTE_UPDATES, STEP_UPDATES, SEGMENT_UPDATES = 4500, 1800, 700


def render(data: EvaluationData, sound_fonts: list[Path]) -> tuple[list[list[Clip]], list[Clip]]:
    """Pairs of versions, and clips with no tune."""
    chance, scores, pairs = np.random.default_rng(0), list(training_scores(data)), []
    band = Band(sound_fonts, chance)
    with progress.task("Rendering", PAIRS) as report:
        for done in range(1, PAIRS + 1):
            pairs.append(two_versions(scores, band, chance))
            report(done)
    return pairs, [tuneless_clip(band) for _ in range(TUNELESS_CLIPS)]


def kept(folder: Path, name: str, make: Callable[[], T]) -> T:
    if not (path := folder / f"{name}.pickle").exists():
        content = pickle.dumps(make())
        with atomic_write(path) as file:
            file.write(content)
    return cast(T, pickle.loads(path.read_bytes()))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("sound_fonts", type=Path, nargs="+", help="General MIDI .sf2 files")
    parser.add_argument("--output", type=Path, default=SHIPPED_PARTS)
    args = parser.parse_args()
    data, stage = EvaluationData(args.data, args.work), partial(kept, args.work)
    torch.manual_seed(0)
    np.random.seed(0)
    pairs, tuneless = stage("clips", lambda: render(data, args.sound_fonts))
    clips = [clip for pair in pairs for clip in pair] + tuneless
    notes = stage("notes", lambda: train_notes(clips, NOTE_UPDATES))
    versions = stage("versions", lambda: list(heard_versions(pairs, notes)))
    steps = stage("steps", lambda: train_steps(versions, STEP_UPDATES))
    segments = stage("segments", lambda: train_segments(versions, steps, SEGMENT_UPDATES))
    write_graphs(notes, steps, segments, args.output)


if __name__ == "__main__":
    main()
