import gzip
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from singable.catalogue import EncodedLyrics, Song
from singable.catalogue.records import TRAITS
from singable.lyrics import Line, Lyrics

RELEASED = Path(__file__).parent.parent / "storage" / "released"


@pytest.fixture
def put():
    """Stores typed songs, by id, with made-up vectors of the catalogue's own fingerprint."""

    def put(store, texts, dims=416):
        entries = []
        for song_id, text in texts.items():
            lyrics = Lyrics(tuple(Line(line, "en", 4) for line in text.splitlines()), "en")
            vectors = np.ones((1, dims), np.int8)
            encoded = EncodedLyrics.of(lyrics, np.ones(1, TRAITS), vectors)
            entries.append((store.get(song_id), Song(song_id, lyrics=text), encoded))
        if store.state().fingerprint is None:
            store.activate("recipe", None)
        store.put(entries, store.state().fingerprint)

    return put


@pytest.fixture
def load_released():
    """Puts a catalogue of format 4, as the release made it, at an unused location."""

    def load_released(location):
        if "://" in location:
            dump = gzip.decompress((RELEASED / "postgres" / "dump.sql.gz").read_bytes())
            command = ["psql", "-q", "-v", "ON_ERROR_STOP=1", location]
            subprocess.run(command, input=dump, check=True, stdout=subprocess.DEVNULL)
        else:
            Path(location).mkdir(exist_ok=True)
            shutil.copy(RELEASED / "sqlite" / "catalogue.sqlite", location)
        return location

    return load_released


@pytest.fixture
def stored_bytes(request):
    """Gives the content of every file of a catalogue's database."""

    def stored_bytes(location):
        if "://" in location:
            files = request.getfixturevalue("postgres").files_of(location)
        else:
            files = Path(location).rglob("*")
        return b"".join(file.read_bytes() for file in files if file.is_file())

    return stored_bytes
