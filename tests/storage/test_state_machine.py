"""Random sequences of writes, backups and restores, checked against a model in memory.

STORAGE_TEST_RUNS=300 runs that many sequences, with a new seed each time.
"""

import os
import random
import shutil
import subprocess
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

import psycopg
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from singable import Engine, Failure, Song, Source
from singable.index import follower
from singable.review.records import Choice
from singable.sources import Extra, read_delivery, write_export

RUNS = int(os.environ.get("STORAGE_TEST_RUNS", 0))
REVIEWER = "reviewer"
VECTOR_BYTES = 64  # Enough to be unique, and few enough to lie within one page of a database.

IDS = st.sampled_from(["a", "A", "007", "b c", "Café", "노래", "x/y%", "'; --"])
FIELDS = st.dictionaries(
    st.sampled_from(["isrc", "year"]), st.sampled_from(["", "007", 7, 0.5, True, ["US", "KR"]])
)
LABELS = st.sampled_from([None, "one", "Ünï"])
PICKS = st.integers(0, 7)

EXAMPLES = (Path(__file__).parents[2] / "examples" / "catalogue.jsonl").read_text("utf-8")
WORDS = sorted({word for word in EXAMPLES.split() if word.isascii() and word.isalpha()})


def lyrics_number(number):
    """Three lines that no other song has."""
    chance = random.Random(number)
    return "\n".join(" ".join(chance.sample(WORDS, 6)).capitalize() for _ in range(3))


def source_of(song_id, text, *, heard, **more):
    if not heard:
        return Source(song_id, text, language="en", **more)
    transcript = {
        "audio_sha256": random.Random(text).randbytes(32).hex(),
        "model": "a speech model",
        "language": "en",
        "given_language": "en",
        "lines": [{"text": line} for line in text.splitlines()],
        "used": True,
    }
    return Source(song_id, language="en", transcripts=[transcript], **more)


@dataclass(frozen=True)
class Entry:
    """All that the test gives a song. `heard` says that its text is a transcript."""

    text: str
    heard: bool
    title: str | None
    work: str | None
    fields: dict

    @classmethod
    def of(cls, song):
        source = song.as_source() if isinstance(song, Song) else song
        heard = [line["text"] for one in source.transcripts for line in one["lines"]]
        text = source.lyrics or "\n".join(heard)
        return cls(text, bool(heard), source.title, source.work, dict(source.fields))


@dataclass
class Model:
    """What a catalogue should hold.

    `texts` has every text that each stored song has had, and `removed` those that must be in no
    file. For each review item, `uploads` has its text and `decisions` has (choice, song, undone)
    by decision id, and `set_aside` how many of those its return to the queue overturned. `intact`
    are the items that no takedown can have touched.
    """

    models: dict
    songs: dict = field(default_factory=dict)
    texts: dict = field(default_factory=dict)
    removed: set = field(default_factory=set)
    uploads: dict = field(default_factory=dict)
    decisions: dict = field(default_factory=dict)
    set_aside: dict = field(default_factory=dict)
    intact: set = field(default_factory=set)

    def put(self, song_id, entry):
        self.songs[song_id] = entry
        self.texts.setdefault(song_id, set()).add(entry.text)
        self.removed.discard(entry.text)

    def remove(self, song_id):
        # A takedown cannot recognise an upload of words that the song has since lost.
        earlier = self.texts.pop(song_id) - set(self.uploads.values())
        self.removed |= {self.songs.pop(song_id).text, *earlier}
        self.intact.clear()

    def standing(self, item):
        """The id of the decision that stands, or None."""
        made = list(self.decisions[item].items())[self.set_aside.get(item, 0) :]
        standing = [key for key, (*_, undone) in made if not undone]
        return standing[-1] if standing else None

    def take_in(self, export):
        """Add an export, with `replace`. Decisions are merged, and an undone one stays undone."""
        for song_id, entry in export.songs.items():
            self.put(song_id, entry)
        self.removed -= set(export.uploads.values()) - export.removed
        self.intact = (self.intact - export.uploads.keys()) | (self.intact & export.intact)
        new = export.set_aside.keys() - self.uploads.keys()
        self.set_aside |= {item: export.set_aside[item] for item in new}
        self.uploads |= export.uploads
        for item, decisions in export.decisions.items():
            known = self.decisions.setdefault(item, {})
            known |= {key: one for key, one in decisions.items() if key not in known or one[-1]}


class SQLite:
    def __init__(self, scratch):
        self.location = mkdtemp(dir=scratch)
        self._file = Path(self.location, "catalogue.sqlite")

    def back_up(self):
        return self._file.read_bytes()

    def restore(self, backup, *, in_place):
        """As `cp` would, or as `mv` would."""
        if not in_place:
            self._file.unlink()
        self._file.write_bytes(backup)

    def files(self):
        return Path(self.location).rglob("*")


class PostgreSQL:
    def __init__(self, server):
        self._server, self.location = server, server.create_database()
        self._name = self.location.rpartition("/")[2]
        for earlier in self._indexes():
            shutil.rmtree(earlier)

    def back_up(self):
        return subprocess.check_output(["pg_dump", self.location])

    def restore(self, backup, *, in_place):
        """Into an emptied schema, or into a new database of the same name."""
        if in_place:
            self._run(self._name, "DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
        else:
            drop = f"DROP DATABASE {self._name} WITH (FORCE)"
            self._run("postgres", drop, f"CREATE DATABASE {self._name}")
        psql = ["psql", "--quiet", "--set=ON_ERROR_STOP=1", self.location]
        subprocess.run(psql, input=backup, stdout=subprocess.DEVNULL, check=True)

    def files(self):
        """Our tables, the planner's samples of them and the index, but not the server's log."""
        rows = self._run(
            self._name,
            "CHECKPOINT",
            "SELECT current_setting('data_directory'), pg_relation_filepath(oid) FROM pg_class "
            "WHERE relfilenode > 0 AND (oid >= 16384 OR relname ~ 'pg_statistic$|pg_toast_2619$')",
        )
        return [
            *(Path(*row) for row in rows),
            *(file for index in self._indexes() for file in index.rglob("*")),
        ]

    def _indexes(self):
        return Path(os.environ["SINGABLE_CACHE"]).glob("index*")

    def _run(self, database, *statements):
        with psycopg.connect(self._server.url(database), autocommit=True) as sql:
            for statement in statements:
                cursor = sql.execute(statement)
            return cursor.fetchall() if cursor.description else None


class CatalogueMachine(RuleBasedStateMachine):
    """Two engines stay open on one catalogue.

    `engine` is checked after every step. `other` writes some of the steps, and is checked seldom,
    so that it falls far behind.
    """

    def __init__(self, new_database, choices_of_models, scratch):
        super().__init__()
        self.new_database, self.choices_of_models = new_database, choices_of_models
        self.scratch = Path(mkdtemp(dir=scratch))
        self.new_texts, self.next_text = map(lyrics_number, count()), None
        self.vectors = {}  # For each text, its first line's vectors as they were ever stored.
        self.engine = self.other = None

    def teardown(self):
        self.close()
        shutil.rmtree(self.scratch)

    def close(self):
        for engine in filter(None, (self.engine, self.other)):
            engine.close()

    def writer(self, by_other):
        return self.other if by_other else self.engine

    def take_text(self):
        text, self.next_text = self.next_text or next(self.new_texts), None
        return text

    def store(self, engine, *inputs, **options):
        results = engine.add(*inputs, **options)
        assert not [result for result in results if isinstance(result, Failure)]
        return results

    def write_export(self, name):
        items = (one.as_source() if isinstance(one, Song) else one for one in self.engine.export())
        write_export(items, path := str(self.scratch / name))
        return path

    def open_new_database(self):
        self.database, self.first_model = self.new_database(), deepcopy(self.model)
        with Engine.open(self.database.location, **self.model.models) as engine:
            engine.check_ready(create=True)
            engine.reindex()
        self.reopen()

    @initialize(ids=st.lists(IDS, min_size=2, unique=True))
    def start(self, ids):
        self.model = Model(self.choices_of_models[0])
        self.open_new_database()
        self.add(ids, heard=False, title=None, work=None, fields={}, by_other=False)
        self.enqueue(0)
        self.decide(0, Choice.ACCEPT, 0, by_other=False)
        self.back_up()
        self.export()

    @rule(
        ids=st.lists(IDS, min_size=1, max_size=3, unique=True),
        heard=st.booleans(),
        title=LABELS,
        work=LABELS,
        fields=FIELDS,
        by_other=st.booleans(),
    )
    def add(self, ids, heard, title, work, fields, by_other):
        """A song that is there is replaced."""
        entries = {song_id: Entry(self.take_text(), heard, title, work, fields) for song_id in ids}
        sources = [
            source_of(song_id, entry.text, heard=heard, title=title, work=work, fields=fields)
            for song_id, entry in entries.items()
        ]
        results = self.store(self.writer(by_other), *sources, replace=True)
        for song_id, result in zip(ids, results, strict=True):
            assert result.status == ("updated" if song_id in self.model.songs else "added")
            self.model.put(song_id, entries[song_id])

    @precondition(lambda self: self.model.songs)
    @rule(at=PICKS, title=LABELS, fields=FIELDS, reword=st.booleans(), by_other=st.booleans())
    def update(self, at, title, fields, reword, by_other):
        """What is not given stays as it was."""
        song_id = pick(self.model.songs, at)
        old = self.model.songs[song_id]
        text = self.take_text() if reword and not old.heard else None
        self.store(self.writer(by_other), Source(song_id, text, title=title, fields=fields))
        new = replace(old, text=text or old.text, title=title or old.title)
        self.model.put(song_id, replace(new, fields=old.fields | fields))

    @precondition(lambda self: self.model.songs)
    @rule(places=st.lists(PICKS, min_size=1, max_size=2), by_other=st.booleans())
    def remove(self, places, by_other):
        ids = sorted({pick(self.model.songs, at) for at in places})
        self.writer(by_other).remove(*ids)
        for song_id in ids:
            self.model.remove(song_id)
        self.nothing_removed_is_left()  # At once: no later search may be needed to finish it.

    @precondition(lambda self: self.model != self.exported[1])
    @rule()
    def export(self):
        self.exported = self.write_export("kept.jsonl"), deepcopy(self.model)

    @precondition(lambda self: self.model != self.exported[1])
    @rule(by_other=st.booleans())
    def add_the_export_again(self, by_other):
        path, exported = self.exported
        self.store(self.writer(by_other), path, replace=True)
        self.model.take_in(exported)

    @precondition(lambda self: self.model != self.first_model)
    @rule()
    def move_to_a_new_catalogue(self):
        path = self.write_export("moved.jsonl")
        self.close()
        self.open_new_database()
        self.store(self.engine, path)

    @rule(at=PICKS)
    def reindex(self, at):
        """To the same models or to others. The open engines follow."""
        self.model.models = self.choices_of_models[at % len(self.choices_of_models)]
        with Engine.open(self.database.location, **self.model.models) as engine:
            engine.reindex()

    @rule(at=st.none() | PICKS)
    def enqueue(self, at):
        """An upload with the words of a stored song, or of the next song that will be added."""
        if at is None or not self.model.songs:
            text = self.next_text = self.take_text()
        else:
            text = self.model.songs[pick(self.model.songs, at)].text
        query = self.engine.prepare(Source("upload", text, language="en"))
        item = self.engine.enqueue(query, self.engine.search(query), everything=True)
        self.model.uploads[item] = text
        self.model.decisions.setdefault(item, {})
        self.model.intact.add(item)
        if self.model.standing(item) and (returned := self.engine.reviews.get(item).returned):
            assert returned.song_id in self.model.songs
            self.model.set_aside[item] = len(self.model.decisions[item])

    @rule(at=PICKS, choice=st.sampled_from(Choice), song=PICKS, by_other=st.booleans())
    def decide(self, at, choice, song, by_other):
        queue, item = self.writer(by_other).reviews, pick(self.model.uploads, at)
        candidates = [match["id"] for match in queue.get(item).matches]
        choosable = {Choice.ACCEPT: candidates, Choice.OTHER: self.model.songs}.get(choice)
        song_id = pick(choosable, song) if choosable else None
        if song_id is None and choice in (Choice.ACCEPT, Choice.OTHER):
            choice = Choice.REJECT
        standing = self.model.standing(item)
        made = queue.decide(item, REVIEWER, choice, song_id=song_id, replaces=standing).decision
        self.model.decisions[item][made.id] = choice, song_id, False

    @precondition(lambda self: any(map(self.model.standing, self.model.uploads)))
    @rule(at=PICKS)
    def undo(self, at):
        item = pick(filter(self.model.standing, self.model.uploads), at)
        decisions, standing = self.model.decisions[item], self.model.standing(item)
        self.engine.reviews.undo(item, standing, REVIEWER, 60)
        decisions[standing] = *decisions[standing][:2], True

    @precondition(lambda self: self.model != self.backup[1])
    @rule()
    def back_up(self):
        self.backup = self.database.back_up(), deepcopy(self.model)

    @precondition(lambda self: self.model != self.backup[1])
    @rule(in_place=st.booleans(), while_open=st.booleans())
    def restore(self, in_place, while_open):
        content, model = self.backup
        if not while_open:
            self.close()
        self.database.restore(content, in_place=in_place)
        in_backup = set(model.uploads.values()).union(*model.texts.values())
        self.model = replace(
            deepcopy(model), removed=self.model.removed - in_backup | model.removed
        )
        if not while_open:
            self.reopen()

    @rule()
    def reopen(self):
        """With no setting, so the catalogue must know its own models."""
        self.close()
        self.engine, self.other = (Engine.open(self.database.location) for _ in range(2))

    @rule()
    def search_with_the_other_engine(self):
        self.check_found(self.other)

    @invariant()
    def the_catalogue_is_as_the_model_has_it(self):
        assert {song.id: Entry.of(song) for song in self.engine.songs()} == self.model.songs
        self.check_found(self.engine)
        self.check_queue()
        self.check_export()
        self.nothing_removed_is_left()

    def check_found(self, engine):
        """Each song comes first for its own words, and the candidates are the stored songs."""
        for song_id, entry in self.model.songs.items():
            query = Source("query", entry.text, language="en")
            best, *others = engine.identify(query, top=100, all_versions=True).matches
            assert (best.id, best.title, best.query_coverage) == (song_id, entry.title, 1)
            assert best.verdict != "no_match"  # The tiny backbone has no calibration for `match`.
            assert {one.id for one in (best, *others)} == self.model.songs.keys()

        # The rerank reads the database, so only the scan's scores show damage to the index.
        snapshot = engine.snapshot()
        index, fingerprint = snapshot.searcher.index, snapshot.state.fingerprint
        assert index.alive.sum() == len(self.model.songs)
        stored = engine.catalogue.encoded(list(self.model.songs), [fingerprint])
        for song_id, entry in self.model.songs.items():
            [score] = index.scores(stored[song_id], index.with_id(song_id).nonzero()[0])
            assert score == pytest.approx(1, abs=0.02)
            vector = stored[song_id].vectors[0].tobytes()[:VECTOR_BYTES]
            self.vectors.setdefault(entry.text, set()).add(vector)

    def check_queue(self):
        items = {item.id: item for item in self.engine.reviews.items()}
        assert items.keys() == self.model.uploads.keys()
        for key, item in items.items():
            made = [
                (one.id, (one.decision, one.song_id, bool(one.undone_at))) for one in item.decisions
            ]
            assert made == list(self.model.decisions[key].items())
            standing = self.model.standing(key)
            undecided = "pending" if item.has_words else "withdrawn"
            assert item.state == (self.model.decisions[key][standing][0] if standing else undecided)
            if key in self.model.intact:
                lines = self.engine.queued(item).lyrics.lines
                assert "\n".join(line.text for line in lines) == self.model.uploads[key]

    def check_export(self):
        path = self.write_export("checked.jsonl")
        read = list(read_delivery([path]))
        assert not [one for one in read if isinstance(one, Failure)]
        assert {
            one.id: Entry.of(one) for one in read if isinstance(one, Source)
        } == self.model.songs
        rows = [one.row for one in read if isinstance(one, Extra) and one.kind == "review"]
        exported = sorted([one["id"] for one in row["decisions"]] for row in rows)
        assert exported == sorted(map(list, self.model.decisions.values()))

    def nothing_removed_is_left(self):
        files = {path: path.read_bytes() for path in self.database.files() if path.is_file()}

        def holders(text):
            traces = [*text.encode().splitlines(), *self.vectors.get(text, ())]
            return {path for path, held in files.items() if any(one in held for one in traces)}

        for text in self.model.removed:
            assert not holders(text), text
        for entry in self.model.songs.values():  # So the search could have found something.
            assert holders(entry.text)


def pick(choices, at):
    choices = sorted(choices)
    return choices[at % len(choices)]


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def new_machine(request, quick_open, monkeypatch, tiny_backbone, tmp_path):
    monkeypatch.setattr(follower, "FEWEST_SONGS_ON_DISK", 2)
    new_database = partial(SQLite, tmp_path)
    if request.param == "postgres":
        new_database = partial(PostgreSQL, request.getfixturevalue("postgres"))
    models = [{"profile": "minilm"}, {"backbone": str(tiny_backbone)}]
    return lambda: CatalogueMachine(new_database, models, tmp_path)


def test_random_sequences_of_steps_keep_every_song(new_machine):
    options = settings(
        max_examples=RUNS or 4,
        stateful_step_count=25,
        derandomize=not RUNS,
        phases=[Phase.generate, Phase.shrink] if RUNS else [Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(new_machine, settings=options)


def test_a_sequence_with_every_step_keeps_every_song(new_machine):
    """A few random sequences may miss a step, and these orders are the likeliest to go wrong."""
    state = new_machine()
    add = partial(state.add, title="one", work=None, fields={"year": 7}, by_other=True)
    for step in (
        lambda: state.start(["a", "b c", "노래"]),
        state.search_with_the_other_engine,
        state.back_up,
        lambda: state.remove([0], by_other=False),
        lambda: state.restore(in_place=True, while_open=True),
        lambda: add(["007"], heard=True),  # The revision's number recurs.
        state.search_with_the_other_engine,
        lambda: state.enqueue(None),
        lambda: add(["A"], heard=False),
        state.export,
        lambda: state.decide(0, Choice.OTHER, 1, by_other=True),
        lambda: state.undo(0),
        lambda: state.update(2, "two", {"isrc": "007"}, reword=True, by_other=False),
        lambda: state.reindex(1),
        lambda: state.remove([1, 2], by_other=True),
        state.reopen,
        state.back_up,
        lambda: state.reindex(0),
        lambda: state.add_the_export_again(by_other=True),
        lambda: state.restore(in_place=False, while_open=True),
        state.search_with_the_other_engine,
        state.move_to_a_new_catalogue,
        lambda: state.restore(in_place=True, while_open=False),
    ):
        step()
        state.the_catalogue_is_as_the_model_has_it()
    state.teardown()
