"""The CPU time and peak memory of `singable add --dry-run` on a label's sheet, by its size."""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import xlsxwriter

from benchmarks.common.timing import positive

HEADER = [
    "UPC",
    "Album Title",
    "Track No",
    "Track Title",
    "Primary Artist",
    "ISRC",
    "ISWC",
    "Lyrics",
]
WORDS = "ferry harbour morning river window letter summer shadow carry follow gather wander".split()  # noqa: SIM905


def rows(count: int, lines: int) -> Iterator[list[str | int]]:
    """The header, and a song of random words in each row."""
    chance = random.Random(0)
    yield list(HEADER)
    for n in range(1, count + 1):
        lyrics = "\n".join(" ".join(chance.choices(WORDS, k=6)) for _ in range(lines))
        album: list[str | int] = [f"{n // 10:012}", f"Album {n // 10}", n % 10 + 1]
        yield [*album, f"Song {n}", f"Artist {n // 50}", f"XXA01{n:07}", f"T{n:09}0", lyrics]


def write_sheet(path: Path, count: int, lines: int) -> None:
    if path.suffix == ".csv":
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows(count, lines))
        return
    with xlsxwriter.Workbook(path) as workbook:  # With shared strings, as Excel saves it.
        sheet = workbook.add_worksheet()
        for number, row in enumerate(rows(count, lines)):
            sheet.write_row(number, 0, row)


def dry_run(path: Path, count: int) -> tuple[float, float]:
    """The command's CPU seconds and peak megabytes. Exits unless it would add every row."""
    command = [sys.executable, "-m", "singable", "add", str(path), "--dry-run", "--json"]
    command += ["--catalogue", str(path.with_name("catalogue"))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        added = sum(b'"status": "added"' in line for line in process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    if added != count:
        raise SystemExit(f"{path.name}: {added} of {count} rows would be added")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=positive, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--lines", type=positive, default=4, help="of lyrics in each row")
    arguments = parser.parse_args()
    # A child's peak memory starts from its parent's, so the sheets are written elsewhere.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        for suffix in (".csv", ".xlsx"):
            for count in arguments.rows:
                path = Path(folder, f"{count}{suffix}")
                writer.submit(write_sheet, path, count, arguments.lines).result()
                seconds, megabytes = dry_run(path, count)
                size = path.stat().st_size / 1e6
                print(
                    f"{path.name:12}{size:7.1f} MB{seconds:8.1f} CPU-s{megabytes:7.0f} MB at peak"
                )


if __name__ == "__main__":
    main()
