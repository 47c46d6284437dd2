"""Find the originals of translations that a synthetic voice speaks over an instrumental.

python -m benchmarks.audio.spoken_translations

It stands in for recordings of sung translations, of which the data has none. It needs espeak-ng.
Audio is kept in the work folder and transcripts in its catalogue, so a stopped run resumes.
"""

import json
import random
import shutil
import subprocess
import wave
from collections import Counter, defaultdict
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.datasets import Datasets
from singable import Identification, Source
from singable.audio import SAMPLE_RATE, Samples, decode_audio
from singable.files import atomic_write
from singable.lyrics.parsing import parse_lines
from singable_export.shipped.data import arguments

SETS = ("art-songs", "hymns", "korean", "musicals")
# Japanese is left out: espeak-ng cannot read kanji.
VOICES = {code: code for code in ("cs", "de", "es", "fr", "ko", "ru")} | {"zh": "cmn-latn-pinyin"}
BACKING = "vibe-ace"
SEED = 0
WORDS_A_MINUTE = 140
LONGEST_SECONDS = 55
INTRO_SECONDS = 2
PAUSE_SECONDS = 0.4
VOICE_OVER_BACKING_DB = 6


def choose(datasets: Datasets, split: str, count: int) -> list[dict[str, Any]]:
    """Translations whose English original is in the catalogue, taking the languages in turn."""
    catalogue = datasets.rows("covers/catalogue.jsonl")
    originals = {row["work"] for row in catalogue if row["language"] == "en"}
    rows = [row for name in SETS for row in datasets.rows(f"covers/{split}/{name}.jsonl")]
    rows = sorted((row for row in rows if row["work"] in originals), key=lambda row: row["id"])
    random.Random(SEED).shuffle(rows)
    by_language = ([row for row in rows if row["language"] == code] for code in VOICES)
    return list(islice(filter(None, chain.from_iterable(zip_longest(*by_language))), count))


def speak(line: str, language: str, scratch: Path) -> Samples:
    command = ["espeak-ng", "-v", VOICES[language], "-s", str(WORDS_A_MINUTE), "-w", str(scratch)]
    subprocess.run([*command, "--stdin"], input=line.encode(), check=True)
    return decode_audio(scratch)


def record(row: dict[str, Any], backing: Samples, path: Path) -> str:
    """Writes as many of the song's opening lines as fit, and returns them."""
    voice = np.zeros(INTRO_SECONDS * SAMPLE_RATE, dtype=np.float32)
    lines = []
    for line in parse_lines(row["lyrics"]):
        sound = speak(line.text, row["language"], path)
        sound = np.pad(sound, (0, int(PAUSE_SECONDS * SAMPLE_RATE)))
        if len(voice) + len(sound) > LONGEST_SECONDS * SAMPLE_RATE:
            break
        voice = np.concatenate([voice, sound])
        lines.append(line.text)
    backing = np.resize(backing, len(voice))
    mix = voice / voice.std() * 10 ** (VOICE_OVER_BACKING_DB / 20) + backing / backing.std()
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((mix / np.abs(mix).max() * 32_767).astype("<i2").tobytes())
    return "\n".join(lines)


def outcome(result: Identification, work: str) -> dict[str, int]:
    works = [match.work for match in result.matches]
    first, matched = works[:1] == [work], result.verdict == "match"
    counts = {
        "songs": 1,
        "right_first": first,
        "right_in_five": work in works,
        "right_match": matched and first,
        "right_review": result.verdict == "review" and first,
        "wrong_match": matched and not first,
    }
    return {name: int(count) for name, count in counts.items()}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--songs", type=int, default=30)
    args = parser.parse_args()
    if not shutil.which("espeak-ng"):
        raise SystemExit("espeak-ng is not installed")
    datasets = Datasets(args.data, args.work)
    engine = datasets.catalogue("covers")
    [track] = (row for row in datasets.rows("audio/manifest.jsonl") if row["id"] == BACKING)
    backing = decode_audio(args.data / "audio" / track["audio"])
    folder = args.work / "spoken"
    folder.mkdir(exist_ok=True)

    heard, typed = Counter[str](), Counter[str]()
    by_language = defaultdict[str, Counter[str]](Counter)
    for row in choose(datasets, args.split, args.songs):
        audio, words = (folder / f"{row['id']}.{suffix}" for suffix in ("wav", "txt"))
        if not words.exists():
            with atomic_write(words) as file:
                file.write(record(row, backing, audio).encode())
        # No language is given. The same lines typed show what perfect listening would find.
        result = engine.identify(Source(row["id"], audio=audio), top=5)
        control = engine.identify(Source(row["id"], lyrics=words.read_text("utf-8")), top=5)
        own = outcome(result, row["work"])
        own["right_language"] = int(result.language == row["language"])
        heard.update(own)
        by_language[row["language"]].update(own)
        typed.update(outcome(control, row["work"]))
        place = "first" if own["right_first"] else "in five" if own["right_in_five"] else "-"
        print(row["id"], row["language"], result.language, result.verdict, place, flush=True)
    figures = {"heard": heard, "same_lines_typed": typed, "heard_by_language": by_language}
    print(json.dumps({"synthetic": True, "split": args.split, **figures}))


if __name__ == "__main__":
    main()
