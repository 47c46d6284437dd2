import random
import shutil
from contextlib import contextmanager

import pytest

from singable import Engine, Progress, SingableError, Source
from singable.catalogue import Catalogue
from singable.engine.runtime import Runtime
from singable.lyrics import parsing
from singable.lyrics.words import without_vowel_marks
from singable.models.profiles import SHIPPED_PARTS
from singable.settings import Settings


class Interrupted(Progress):
    """Stops the run, as Ctrl-C would, after the first batch of the catalogue is encoded."""

    @contextmanager
    def task(self, description, total=None):
        def report(done):
            if description == "Encoding the catalogue":
                raise KeyboardInterrupt

        yield report


def test_refit_needs_enough_lines(engine):
    with pytest.raises(SingableError, match="add more songs"):
        engine.reindex(refit=True)


@pytest.mark.slow
def test_an_interrupted_refit_leaves_the_old_vectors_and_resumes(
    engine, runtime, catalogue, songs, examples
):
    words, chance = songs["night-train"].split() + songs["paper-boats"].split(), random.Random(0)
    filler = ("\n".join(" ".join(chance.sample(words, 3)) for _ in range(8)) for _ in range(66))
    engine.add(*(Source(f"filler-{n}", text, language="en") for n, text in enumerate(filler)))
    query = examples / "unrelated.txt"
    engine.add(query)
    before = engine.identify(query)

    stopping = Runtime(Settings(catalogue=str(catalogue)), Interrupted())
    stopping.models = runtime.models
    with pytest.raises(KeyboardInterrupt):
        Engine(stopping).reindex(refit=True)
    assert engine.identify(query) == before

    engine.reindex(refit=True)
    after = engine.identify(query)
    assert after.fingerprint != before.fingerprint
    assert (after.verdict, after.reason, after.matches[0].confidence) == ("match", "verbatim", None)
    assert Catalogue.open(str(catalogue)).count(lacking=before.fingerprint) == 73


def test_the_shipped_calibration_fits_the_shipped_recipe(engine):
    assert engine.info()["calibration"] == "profile"


@pytest.fixture
def query(examples):
    return examples / "paper-boats.ko.txt"


@pytest.fixture
def other_models(catalogue, tiny_backbone):
    with Engine.open(catalogue, backbone=str(tiny_backbone)) as engine:
        yield engine


def test_only_reindex_changes_the_models(other_models, catalogue, query):
    before = (catalogue / "catalogue.sqlite").read_bytes()
    for command in (other_models.identify, other_models.add):
        with pytest.raises(SingableError, match="singable reindex"):
            command(query)
    assert (catalogue / "catalogue.sqlite").read_bytes() == before


def test_a_catalogue_opens_with_its_own_profile_and_can_go_back(other_models, catalogue, query):
    first = Engine.open(catalogue).identify(query)
    other_models.reindex()
    moved = other_models.identify(query)
    assert moved.fingerprint != first.fingerprint

    with Engine.open(catalogue) as plain:
        assert plain.identify(query) == moved
        plain.reindex()
        assert plain.identify(query).fingerprint == moved.fingerprint
        plain.reindex(undo=True)
        assert plain.identify(query).matches == first.matches


def test_a_running_engine_never_undoes_a_reindex(
    engine, open_engine, other_models, catalogue, query
):
    pinned = open_engine(catalogue, profile="minilm-labse")
    engine.check_ready()
    pinned.check_ready()
    other_models.reindex()
    before = (catalogue / "catalogue.sqlite").read_bytes()

    with pytest.raises(SingableError, match="singable reindex"):
        pinned.check_ready()
    engine.check_ready()
    assert engine.identify(query) == other_models.identify(query)
    assert (catalogue / "catalogue.sqlite").read_bytes() == before


def test_statistics_of_another_encoder_are_refused(tiny_backbone, tmp_path, query):
    shutil.copy(SHIPPED_PARTS / "default" / "statistics.safetensors", tmp_path)
    engine = Engine.open(tmp_path / "new", backbone=str(tiny_backbone), trained_parts=tmp_path)
    with pytest.raises(SingableError, match="statistics of another line encoder"):
        engine.compare(query, query)


@pytest.fixture
def stricter_readers(monkeypatch):
    """A later release, whose readers drop each line with "night" in it, and refuse paper boats."""

    def read_rows(text, language):
        rows = [] if "paper boats" in text else earlier(text, language)
        return [row for row in rows if "night" not in row.text.lower()]

    earlier = parsing.read_rows
    monkeypatch.setattr(parsing, "read_rows", read_rows)
    for module in ("runtime", "reindexing"):
        monkeypatch.setattr(f"singable.engine.{module}.READING_RULES", 99)


def test_new_readers_keep_every_song_and_the_calibration(engine, stricter_readers, query):
    before = engine.identify(query)
    assert (before.matches[0].id, before.matches[0].confidence > 0.99) == ("paper-boats", True)
    lines = len(engine.lyrics(engine.song("night-train")).lines)

    engine.reindex()
    after = engine.identify(query)
    assert (after.fingerprint, after.verdict) == (before.fingerprint, "match")
    assert 0 < len(engine.lyrics(engine.song("night-train")).lines) < lines


def test_new_reading_rules_encode_only_the_songs_with_vowel_marks_again(engine, monkeypatch):
    engine.reindex()
    engine.add(Source("pointed", "שָׁלוֹם לָךְ אֶרֶץ יָפָה"))
    encoded, encode = [], engine.models.encode
    monkeypatch.setattr(
        engine.models, "encode", lambda lines: encoded.extend(lines) or encode(lines)
    )
    monkeypatch.setattr("singable.engine.reindexing.READING_RULES", 99)
    engine.reindex()
    assert [without_vowel_marks(line.text) for line in encoded] == ["שלום לך ארץ יפה"]


def test_a_song_that_new_readers_refuse_keeps_its_lines_under_other_models(
    other_models, stricter_readers
):
    other_models.reindex()
    found = other_models.identify(Source("q", "Any three words here"), top=6).matches
    assert "paper-boats" in [match.id for match in found]
