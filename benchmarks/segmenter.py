"""Line-break F1 on held-out lyrics pasted as one paragraph: the segmenter against the rule.

python benchmarks/segmenter.py
python benchmarks/segmenter.py --train build/parts    # first trains a head as the shipped one was
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path

from segmenter_data import Row, is_dev, jamendo_songs, training_songs
from workbench import Workbench, arguments

from singable.lyrics.parsing import parse_lines
from singable.lyrics.splitting import LONGEST_PIECE, Splitter, split_line
from singable.models.segmenter.paragraphs import paragraph_splitter

SONGS_PER_SET = 12
MOST_LINES = 60

PASTINGS: dict[str, Callable[[str], str]] = {
    "as_written": lambda line: line,
    "bare": lambda line: " ".join(re.sub(r"[^\w\s'’-]", " ", line.lower()).split()),
}


def held_out(bench: Workbench) -> dict[str, list[Row]]:
    """The head has seen no Czech, and none of these works."""
    hymns = bench.rows("covers/test/hymns.jsonl")
    sets = {
        "korean_hymns": bench.rows("covers/test/korean.jsonl"),
        "chinese_hymns": [song for song in hymns if song["language"] == "zh"],
        "czech_musicals": bench.rows("covers/test/musicals.jsonl"),
    }
    return {
        "pop_dev": [song for song in jamendo_songs(bench) if is_dev(song)],
        "pop_test": jamendo_songs(bench, "jamendo-test"),
        **{name: songs[:SONGS_PER_SET] for name, songs in sets.items()},
    }


def f1(songs: list[Row], pasting: Callable[[str], str], split: Splitter) -> float:
    right = count = 0
    for song in songs:
        lines = [pasting(line.text) for line in parse_lines(song["lyrics"])[:MOST_LINES]]
        paragraph = " ".join(lines)
        if song["language"] == "zh":  # Spaces would give the breaks away.
            paragraph = paragraph.replace(" ", "")
        expected, found = breaks(lines), breaks(split(paragraph, LONGEST_PIECE))
        right += 2 * len(expected & found)
        count += len(expected) + len(found)
    return round(right / count, 3)


def breaks(lines: Iterable[str]) -> set[int]:
    """How many letters come before each break. The end of the song is no break."""
    return set(list(accumulate(sum(map(str.isalnum, line)) for line in lines))[:-1])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--train", type=Path, metavar="FOLDER", help="to write a new head to")
    args = parser.parse_args()
    bench = Workbench(args.data, args.work, args.train)
    if args.train:
        songs = bench.manifest("segmenter-songs", training_songs(bench, args.work))
        command = ["singable_export", "train-segmenter", songs, "--output", str(args.train)]
        subprocess.run([sys.executable, "-m", *command], check=True)

    models = bench.runtime().models
    splitters = {"rule": split_line, "segmenter": paragraph_splitter(lambda: models)}
    figures = {
        name: {
            manner: {label: f1(songs, pasting, split) for label, split in splitters.items()}
            for manner, pasting in PASTINGS.items()
        }
        for name, songs in held_out(bench).items()
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
