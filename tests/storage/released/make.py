"""Makes the files beside it. Run it with the code of commit ae79449, never with a later one.

    PYTHONPATH=CHECKOUT/services:CHECKOUT/clients python make.py sqlite
    PYTHONPATH=CHECKOUT/services:CHECKOUT/clients python make.py postgres EMPTY_DATABASE_URL

Each folder holds what that release stored, and in seen.json what it read back and answered.
upload.ogg is ten seconds of examples/night-train.ogg.
"""

import gzip
import json
import shutil
import subprocess
import sys
from base64 import b64decode
from dataclasses import asdict
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from singable.catalogue.review_records import Choice

from singable import Engine, Source

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[2] / "examples"
QUERIES = ("paper-boats.ko.txt", "night-train.de.lrc")
# Its confidence is far from 0 and 1, so it shows which calibration is in use.
DOUBTFUL = "The river runs beside the town\nMy brother waits there in the rain"
ODD_IDS = ("Hello", "Hello ", "Caf\u00e9", "Cafe\u0301", "007", "two\nlines")
ROWS = list(map(json.loads, (EXAMPLES / "catalogue.jsonl").read_text("utf-8").splitlines()))
LINES = filter(None, (EXAMPLES / "unrelated.txt").read_text("utf-8").splitlines())
COUPLETS = list(map("\n".join, pairwise(LINES)))


def singable(location, *words):
    command = [sys.executable, "-m", "singable", *words, "--catalogue", location]
    subprocess.run(command, check=True)


def add_songs(engine, scratch):
    fields = {"isrc": "ZZ-A01-24-00001", "year": 1999, "territories": ["US", "KR"], "live": False}
    results = engine.add(
        EXAMPLES / "catalogue.jsonl",
        Source("paper-boats", artist="The Examples", fields=fields),
        Source("heard", audio=EXAMPLES / "night-train.ogg", work="night-train"),
        shutil.copy(EXAMPLES / "paper-boats.es.txt", scratch),
        Source("paper-boats.es", work="paper-boats"),
        *map(Source, ODD_IDS, COUPLETS),
        Source("taken-down", COUPLETS[-1]),
    )
    assert all(hasattr(result, "status") for result in results), results
    engine.remove("taken-down")


def calibrate(location, scratch):
    excerpts = [
        {"id": f"{row['id']}-{first}", "work": row["work"], "lyrics": "\n".join(lines)}
        for row in ROWS
        for first in range(4)
        for lines in [row["lyrics"].splitlines()[first : first + 4 + first]]
    ]
    (scratch / "labelled.jsonl").write_text("\n".join(map(json.dumps, excerpts)))
    singable(location, "calibrate", scratch / "labelled.jsonl", "--false-match-rate", "0.2")


def review(engine):
    def enqueue(query, **options):
        lyrics, result = engine.lyrics(query), engine.identify(query, top=2)
        return engine.reviews.enqueue(query, lyrics, result, everything=True, **options)

    queue = engine.reviews.store
    korean, german = (next(engine.read(EXAMPLES / name)) for name in QUERIES)
    item = enqueue(korean)
    slip = queue.decide(item, "reviewer-1", Choice.REJECT).decision
    queue.undo(item, slip.id, "reviewer-1", 60)
    queue.decide(item, "reviewer-1", Choice.ACCEPT, song_id="paper-boats", note="번역")
    upload = Source("upload", audio=HERE / "upload.ogg", fields={"channel": 7})
    queue.decide(enqueue(upload, keep_audio=True), "reviewer-2", Choice.OTHER, work="night-train")
    queue.decide(enqueue(engine.song("spare-key")), "reviewer-2", Choice.REJECT)
    enqueue(german)


def seen(engine):
    texts = [DOUBTFUL, *((EXAMPLES / name).read_text("utf-8") for name in QUERIES)]
    return {
        "songs": [asdict(song) for song in engine.songs()],
        "reviews": [
            row | {"mp3": row["mp3"] and sha256(b64decode(row["mp3"])).hexdigest()}
            for row in engine.reviews.store.rows()
        ],
        "answers": {text: asdict(engine.identify(Source("q", text), top=2)) for text in texts},
    }


def make(folder, url, scratch):
    location = url or str(scratch / "catalogue")
    with Engine.open(location) as engine:
        add_songs(engine, scratch)
        calibrate(location, scratch)
        review(engine)
        if not url:
            singable(location, "export", folder / "export.jsonl")
        # After the export, in which these fields would have overwritten the song's own columns.
        engine.add(Source("reserved", COUPLETS[-1], fields={"id": "b", "lyrics": "not its own"}))
        text = json.dumps(seen(engine), ensure_ascii=False)
    (folder / "seen.json").write_text(f"{text}\n", encoding="utf-8")
    if url:
        dump = subprocess.run(["pg_dump", "--no-owner", url], check=True, stdout=subprocess.PIPE)
        (folder / "dump.sql.gz").write_bytes(gzip.compress(dump.stdout, mtime=0))
    else:
        shutil.copy(Path(location) / "catalogue.sqlite", folder)


if __name__ == "__main__":
    (HERE / sys.argv[1]).mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch:
        make(HERE / sys.argv[1], sys.argv[2] if sys.argv[1] == "postgres" else None, Path(scratch))
