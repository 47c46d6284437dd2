"""Compare syllable counts with those that scores and hymnals give.

The rules were tuned on the dev songs. The test songs are only reported.
"""

import argparse
import hashlib
import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from singable.lyrics.syllables import count_syllables


def is_test_song(song_id: str) -> bool:
    return hashlib.sha256(song_id.encode()).digest()[0] % 2 == 1


def summarise(errors: list[int]) -> dict[str, float]:
    return {
        "lines": len(errors),
        "exact": round(fmean(error == 0 for error in errors), 4),
        "within_one": round(fmean(abs(error) <= 1 for error in errors), 4),
        "bias": round(fmean(errors), 3),
    }


def measure(path: Path) -> dict[str, dict[str, dict[str, float]]]:
    errors: dict[str, dict[str, list[int]]] = {"test": defaultdict(list), "all": defaultdict(list)}
    with path.open(encoding="utf-8") as file:
        for row in map(json.loads, file):
            error = count_syllables(row["line"], row["language"]) - row["syllables"]
            errors["all"][row["language"]].append(error)
            if is_test_song(row["id"]):
                errors["test"][row["language"]].append(error)
    return {
        part: {language: summarise(found) for language, found in sorted(by_language.items())}
        for part, by_language in errors.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), metavar="DIR")
    path = parser.parse_args().data / "syllables" / "lines.jsonl"
    if not path.is_file():
        parser.error(f"{path} does not exist: give the evaluation data's folder with --data")
    figures = measure(path)
    print("part  language  lines   exact  within one    bias")
    for part, by_language in figures.items():
        for language, row in by_language.items():
            print(
                f"{part:<6}{language:<8}{row['lines']:>7}{row['exact']:>8.1%}"
                f"{row['within_one']:>12.1%}{row['bias']:>+8.2f}"
            )
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
