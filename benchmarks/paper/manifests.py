"""Write manifests for the paper's data sets, from the files as their makers publish them.

python -m benchmarks.paper.manifests covers80 coversongs/covers32k --output sets
python -m benchmarks.paper.manifests da-tacos METADATA.json AUDIO_FOLDER --output sets
python -m benchmarks.paper.manifests k-pop lyrics.json --output sets
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

from singable.files import atomic_write

Manifests = dict[str, list[dict[str, Any]]]

SEED = 0


def covers80(folder: Path) -> Manifests:
    """The recordings in Covers80's two lists, which name each as WORK/FILE with no extension."""
    lists = ((folder / f"list{number}.list").read_text("utf-8") for number in (1, 2))
    names = [name.strip() for text in lists for name in text.splitlines() if name.strip()]
    rows = [
        {"id": name, "work": name.partition("/")[0], "audio": str(folder / f"{name}.mp3")}
        for name in names
    ]
    return {"covers80": rows}


def da_tacos(metadata: Path, folder: Path) -> Manifests:
    """The performances that have a file named for their id, anywhere in the folder."""
    audio = {path.stem: path for path in sorted(folder.rglob("P_*")) if path.is_file()}
    rows = [
        {"id": name, "work": work, "audio": str(audio[name]), "instrumental": about["instrumental"]}
        for work, performances in json.loads(metadata.read_text("utf-8")).items()
        for name, about in performances.items()
        if name in audio
    ]
    return {"da-tacos": rows, "da-tacos-vocal": [r for r in rows if r["instrumental"] == "No"]}


def k_pop(lyrics: Path) -> Manifests:
    """Songs and line pairs, split 8:1:1 by song. A song is sections of (Korean, English) lines."""
    sections = json.loads(lyrics.read_text("utf-8"))
    aligned = {work: [pair for part in song for pair in part] for work, song in sections.items()}
    works = sorted(work for work, pairs in aligned.items() if pairs)
    random.Random(SEED).shuffle(works)
    tenth = len(works) // 10
    splits = {"test": works[:tenth], "dev": works[tenth : 2 * tenth], "train": works[2 * tenth :]}
    manifests: Manifests = {}
    for split, chosen in splits.items():
        manifests[f"k-pop-{split}-songs"] = [
            {"id": f"{work}-{code}", "work": work, "language": code, "lyrics": "\n".join(lines)}
            for work in chosen
            for code, lines in zip(("ko", "en"), zip(*aligned[work], strict=True), strict=True)
        ]
        manifests[f"k-pop-{split}-pairs"] = [
            {"line_a": korean, "lang_a": "ko", "line_b": english, "lang_b": "en"}
            for work in chosen
            for korean, english in aligned[work]
            if korean.strip() and english.strip()
        ]
    return manifests


def main() -> None:
    readers: dict[str, tuple[Any, list[str]]] = {
        "covers80": (covers80, ["folder"]),
        "da-tacos": (da_tacos, ["metadata", "folder"]),
        "k-pop": (k_pop, ["lyrics"]),
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    commands = parser.add_subparsers(dest="name", required=True)
    for name, (reader, inputs) in readers.items():
        command = commands.add_parser(name, description=reader.__doc__)
        command.add_argument("--output", type=Path, required=True)
        for one in inputs:
            command.add_argument(one, type=Path)
    args = parser.parse_args()
    reader, inputs = readers[args.name]
    paths = [getattr(args, one).resolve() for one in inputs]
    try:
        manifests = reader(*paths)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise SystemExit(f"That is not {args.name} as it is published: {error}") from error
    if empty := [name for name, rows in manifests.items() if not rows]:
        raise SystemExit(f"{paths[-1]} holds no songs for {empty[0]}")
    for name, rows in manifests.items():
        with atomic_write(args.output / f"{name}.jsonl") as file:
            file.writelines(f"{json.dumps(row)}\n".encode() for row in rows)
    print(json.dumps({name: len(rows) for name, rows in manifests.items()}))


if __name__ == "__main__":
    main()
