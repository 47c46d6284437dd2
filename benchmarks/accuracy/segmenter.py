"""Line-break F1 on held-out lyrics pasted as one paragraph: the segmenter against the rule.

python -m benchmarks.accuracy.segmenter [--parts build/parts]
"""

import json
import re
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path

from benchmarks.common.datasets import Datasets
from singable.lyrics.parsing import parse_lines
from singable.lyrics.splitting import LONGEST_PIECE, Splitter, split_line
from singable.models.segmenter.paragraphs import paragraph_splitter
from singable_export.shipped.data import Row, arguments
from singable_export.shipped.segmenter import is_dev, jamendo_songs

SONGS_PER_SET = 12
MOST_LINES = 60

PASTINGS: dict[str, Callable[[str], str]] = {
    "as_written": lambda line: line,
    "bare": lambda line: " ".join(re.sub(r"[^\w\s'’-]", " ", line.lower()).split()),
}


def held_out(datasets: Datasets) -> dict[str, list[Row]]:
    """Sets of songs that the head was not trained on. It has seen no Czech at all."""
    hymns = datasets.rows("covers/test/hymns.jsonl")
    sets = {
        "korean_hymns": datasets.rows("covers/test/korean.jsonl"),
        "chinese_hymns": [song for song in hymns if song["language"] == "zh"],
        "czech_musicals": datasets.rows("covers/test/musicals.jsonl"),
    }
    return {
        "pop_dev": [song for song in jamendo_songs(datasets) if is_dev(song)],
        "pop_test": jamendo_songs(datasets, "jamendo-test"),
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
    parser.add_argument("--parts", type=Path, metavar="FOLDER", help="holds a head of your own")
    args = parser.parse_args()
    datasets = Datasets(args.data, args.work, args.parts)
    models = datasets.engine().models
    splitters = {"rule": split_line, "segmenter": paragraph_splitter(lambda: models)}
    figures = {
        name: {
            manner: {label: f1(songs, pasting, split) for label, split in splitters.items()}
            for manner, pasting in PASTINGS.items()
        }
        for name, songs in held_out(datasets).items()
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
