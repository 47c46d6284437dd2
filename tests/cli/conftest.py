import hashlib
import io
import json
import re
import sys
import wave
from dataclasses import dataclass, replace

import pytest
from safetensors.numpy import load, save

from singable import Engine, Song, Source
from singable.catalogue import StoredTranscript
from singable.cli import main
from singable.engine.reindexing import switch
from singable.lyrics import RawLine
from singable.matching import Scoring, Statistics
from singable.models.backend import open_models
from singable.review.records import Choice

HEARD = StoredTranscript(
    "abc", "model#1", "en", None, (RawLine("Salt on the window", 1.0, 2.0, 0.5),)
)


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def timeless(self):
        """The run without the times of its answers, in which no two runs agree."""
        return replace(self, out=re.sub(r'"answered_at": "[^"]+"', '"answered_at": ""', self.out))


def share_models(runtime, monkeypatch):
    """Gives each engine of the usual profile the line encoder that is already loaded."""
    loaded = runtime.models

    def opened(settings, cache):
        usual = cache.profile == runtime.profile and not settings.triton
        return loaded if usual else open_models(settings, cache)

    monkeypatch.setattr("singable.engine.runtime.open_models", opened)


@pytest.fixture
def singable(monkeypatch, capsys, catalogue, runtime):
    """Runs the command in this process, on a copy of the example catalogue."""
    share_models(runtime, monkeypatch)
    monkeypatch.setenv("SINGABLE_CATALOGUE", str(catalogue))
    monkeypatch.delenv("SINGABLE_SERVER", raising=False)

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["singable", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as end:
            main()
        return Run(end.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def heard_recording(engine, songs, tmp_path):
    """A file in which the catalogue remembers hearing `night-train`, which spares Whisper."""
    with wave.open(str(path := tmp_path / "heard.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(32_000))
    texts = filter(None, songs["night-train"].splitlines())
    lines = tuple(RawLine(text, 2.0 * n, 2.0 * n + 1, 0.9) for n, text in enumerate(texts))
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    heard = StoredTranscript(digest, engine.listening_model, "en", None, lines)
    engine.catalogue.put_transcript(heard)
    return path


@pytest.fixture
def fitted(engine, catalogue, examples):
    """A catalogue with its own statistics and calibration, transcripts, and a decision."""
    tensors = load(engine.encoder().statistics.content)
    statistics = Statistics(save(tensors | {"rarity": tensors["rarity"] * 2}))
    engine.catalogue.put_statistics(statistics.name, statistics.content)
    switch(engine._runtime, statistics.name)
    calibration = Scoring.of(engine.profile).calibration
    engine.save_calibration(replace(calibration, fingerprint=engine.info()["fingerprint"]))
    engine.catalogue.put_transcript(replace(HEARD, audio_sha256="query"))
    heard = Source("heard", transcripts=[HEARD.to_json() | {"used": True}])
    engine.add(examples / "unrelated.txt", heard)
    query = engine.prepare(examples / "paper-boats.es.txt")
    item_id = engine.enqueue(query, engine.search(query), everything=True)
    engine.reviews.decide(item_id, "first", Choice.ACCEPT, song_id="paper-boats")
    return catalogue


def contents(location):
    """All that a move must keep."""
    with Engine.open(location) as engine:
        state, items = engine.catalogue.state(), list(engine.export())
    songs = [item for item in items if isinstance(item, Song)]
    extras = [(item.kind, item.row) for item in items if not isinstance(item, Song)]
    assert {"statistics", "calibration", "heard", "review"} <= {kind for kind, _ in extras}
    return songs, state.fingerprint, sorted(json.dumps(one, sort_keys=True) for one in extras)
