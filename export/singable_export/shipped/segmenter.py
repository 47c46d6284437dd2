"""Train a line segmenter as the shipped one was trained. It needs espeak-ng.

python -m singable_export.shipped.segmenter --output build/parts
"""

import random
import subprocess
import sys
import zlib
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from singable.audio import SAMPLE_RATE, Samples, decode_audio
from singable.transcription.whisper import WINDOW_SAMPLES
from singable_export.shipped.data import EvaluationData, Row, arguments

DEV_RECORDINGS = {
    "dead-smiling-pirates-i",
    "jonathan-coulton-code-monkey",
    "pornophonique-space-invaders",
    "steven-dunston-northern-star",
}
DEV_SHARE = 5  # One Jamendo song in so many, of those without audio.
LYRICS_PER_LANGUAGE = 150
LINES_OF_EACH = 16
SPOKEN_PER_LANGUAGE = 2
BACKING_LEVEL = 0.2
LONGEST_JOINED_SCREENS = 48


def is_dev(row: Row) -> bool:
    return zlib.crc32(row["id"].encode()) % DEV_SHARE == 0


def jamendo_songs(data: EvaluationData, name: str = "jamendo-without-audio") -> list[Row]:
    return [
        _song(row, [line["text"] for line in row["lines"]], row["words"])
        for row in data.rows(f"timings/{name}.jsonl")
    ]


def ultrastar_songs(data: EvaluationData) -> list[Row]:
    audio = {row["id"]: row["audio"] for row in data.rows("audio/manifest.jsonl")}
    songs = []
    for row in data.rows("timings/ultrastar.jsonl"):
        words = [word for line in row["lines"] for word in line["words"]]
        song = _song(row, _written_lines([line["text"] for line in row["lines"]]), words)
        if row["id"] in audio:
            song["audio"] = str(Path(*data.files(f"audio/{audio[row['id']]}")).resolve())
        songs.append(song)
    return songs


def untimed_songs(data: EvaluationData) -> list[Row]:
    """The opening of a few songs in each language, so that hymns do not drown the pop."""
    by_language = defaultdict(list)
    for row in data.rows("covers/train-songs.jsonl"):
        # Art songs were read off their scores, with words in pieces.
        if not row["id"].startswith("lieder"):
            lines = [line for line in row["lyrics"].splitlines() if line][:LINES_OF_EACH]
            by_language[row["language"]].append(_song(row, lines))
    chance = random.Random(0)
    return [
        song
        for songs in by_language.values()
        for song in chance.sample(songs, min(len(songs), LYRICS_PER_LANGUAGE))
    ]


def spoken_songs(data: EvaluationData, songs: list[Row], folder: Path) -> list[Row]:
    """Synthetic recordings in German, Spanish and French, which no training recording is in.

    espeak-ng speaks one window of a song over an instrumental, with the singer's own pauses.
    """
    backing = decode_audio(Path(*data.files("audio/vibe-ace.ogg")))[:WINDOW_SAMPLES]
    spoken = []
    for language in ("de", "es", "fr"):
        for song in [song for song in songs if song["language"] == language][:SPOKEN_PER_LANGUAGE]:
            lines, samples = _speak(song, folder / "line.wav")
            samples[: len(backing)] += BACKING_LEVEL * backing
            audio = folder / f"spoken-{song['id']}.wav"
            wavfile.write(audio, SAMPLE_RATE, samples)
            spoken.append(_song(song, lines) | {"id": audio.stem, "audio": str(audio.resolve())})
    return spoken


def _speak(song: Row, scratch: Path) -> tuple[list[str], Samples]:
    pauses = [b["start"] - a["end"] for a, b in pairwise(song["words"]) if a["line_end"]]
    lines, samples, start = [], np.zeros(WINDOW_SAMPLES, dtype=np.float32), 0
    for line, pause in zip(song["lyrics"].splitlines(), pauses, strict=False):
        command = ["espeak-ng", "-z", "-v", song["language"], "-s", "140", "-w", str(scratch)]
        subprocess.run(command, input=line.encode(), check=True)
        speech = decode_audio(scratch)
        if start + len(speech) > WINDOW_SAMPLES:
            break
        samples[start : start + len(speech)] = speech
        lines.append(line)
        start += len(speech) + round(np.clip(pause, 0, 2) * SAMPLE_RATE)
    return lines, samples


def training_songs(data: EvaluationData, folder: Path) -> list[Row]:
    jamendo = [song for song in jamendo_songs(data) if not is_dev(song)]
    return [
        *(song for song in ultrastar_songs(data) if song["id"] not in DEV_RECORDINGS),
        *jamendo,
        *spoken_songs(data, jamendo, folder),
        *untimed_songs(data),
    ]


def _song(row: Row, lines: list[str], words: list[Row] | None = None) -> Row:
    song = {"id": row["id"], "language": row["language"], "lyrics": "\n".join(lines)}
    return song | ({"words": words} if words else {})


def _written_lines(screens: list[str]) -> list[str]:
    """Lyric lines from karaoke screens. One in lower case continues a line, if that has room."""
    lines: list[str] = []
    for screen in screens:
        if lines and screen[0].islower() and len(lines[-1] + screen) < LONGEST_JOINED_SCREENS:
            screen = f"{lines.pop()} {screen}"
        lines.append(screen)
    return lines


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--output", required=True, help="the folder of trained parts to write to")
    args = parser.parse_args()
    data = EvaluationData(args.data, args.work)
    songs = data.manifest("segmenter-songs", training_songs(data, args.work))
    command = ["singable_export", "train-segmenter", songs, "--output", args.output]
    subprocess.run([sys.executable, "-m", *command], check=True)


if __name__ == "__main__":
    main()
