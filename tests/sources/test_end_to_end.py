"""Limits, tags and users' text, through the real command."""

import json
import subprocess
import sys

import av
import numpy as np
import pytest

MEMORY_CAP = 2**30
WORDS = "Paper boats are sailing down the street\nMorning rain is falling on the town"


def singable(*arguments):
    def cap_memory():
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    command = [sys.executable, "-m", "singable", *map(str, arguments)]
    cap = cap_memory if sys.platform == "linux" else None
    return subprocess.run(command, capture_output=True, encoding="utf-8", preexec_fn=cap)


def silence(path, minutes, **tags):
    minute = av.AudioFrame.from_ndarray(np.zeros((1, 60_000), np.int16), "s16", "mono")
    minute.rate = 1000
    with av.open(path, "w") as container:
        container.metadata.update(tags)
        stream = container.add_stream("flac", rate=1000, layout="mono")
        stream.options = {"frame_size": "4096"}
        for minute.pts in range(0, minutes * 60_000, 60_000):
            container.mux(stream.encode(minute))
        container.mux(stream.encode(None))
    return path


def sparse(path, size):
    with path.open("wb") as file:
        file.write(b"la la\n" * 1000)
        file.truncate(size)


def test_input_past_each_limit_is_refused_under_a_memory_cap(tmp_path, catalogue):
    folder = tmp_path / "songs"
    folder.mkdir()
    sparse(folder / "1.txt", 2 * MEMORY_CAP)
    (folder / "2.lrc").write_text("[00:01.00]la la\n" * 2001)
    (folder / "3.txt").write_text("la " * 300_000)
    sparse(folder / "4.wav", 2 * MEMORY_CAP)
    silence(folder / "5.flac", minutes=180)
    lyrics = ("la " * 30 + "\n") * 200_000
    (folder / "6.jsonl").write_text(json.dumps({"id": "a", "lyrics": lyrics}))
    (folder / "7.json").write_text(json.dumps([{"id": "a", "lyrics": lyrics}]))
    (folder / "8.csv").write_text(f'id,lyrics\na,"{lyrics}"\n')

    run = singable("add", *sorted(folder.iterdir()), "--catalogue", catalogue, "--json")
    errors = [json.loads(row)["error"] for row in run.stdout.splitlines()]
    assert run.returncode == 1, run.stderr
    assert {error["code"] for error in errors} == {"limit_exceeded"}
    assert [error["message"].partition("SINGABLE_MAX_")[2].split(")")[0] for error in errors] == [
        *("LYRICS_BYTES", "LYRICS_LINES", "LYRICS_LINES", "AUDIO_BYTES", "AUDIO_MINUTES"),
        *["LYRICS_BYTES"] * 3,
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="needs control characters in a file's name")
def test_nothing_that_a_user_wrote_steers_the_terminal(tmp_path):
    steering = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e"
    song = tmp_path / f"a{steering}.txt"
    song.write_text(f"{WORDS} {steering} <link> :smile:", encoding="utf-8")
    run = singable("lines", song, tmp_path / f"[bold]gone{steering}")
    assert ":smile:" in run.stdout
    assert "[bold]gone" in run.stderr
    assert not set("\x1b\x07\x9b\u202e") & set(run.stdout + run.stderr)


def test_a_tag_is_stored_and_shown_but_replaces_no_lyrics(engine, tmp_path):
    path = silence(tmp_path / "tagged.flac", minutes=1, LYRICS=WORDS)
    assert [line.text for line in engine.lyrics(path, use="lyrics").lines] == WORDS.split("\n")
    engine.add(path)
    assert (engine.song("tagged").lyrics, engine.song("tagged").transcript) == (WORDS, None)

    path.with_suffix(".txt").write_text("The night train leaves at four", encoding="utf-8")
    engine.add(path, replace=True)
    path.with_suffix(".txt").unlink()
    engine.add(path)
    assert engine.song("tagged").lyrics == "The night train leaves at four"


def test_a_tag_is_no_evidence_of_what_a_recording_is(engine, songs, tmp_path):
    path = silence(tmp_path / "upload.flac", minutes=1, LYRICS=next(iter(songs.values())))
    assert engine.identify(path).verdict == "no_lyrics"
    assert engine.identify(path, use="lyrics").verdict == "match"
