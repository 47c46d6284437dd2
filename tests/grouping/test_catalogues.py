import random
from dataclasses import replace

import pytest

from singable import Source
from singable.grouping.links import Linker

BOATS = {"paper-boats", "paper-boats.es", "paper-boats.ko"}
TRAIN = {"night-train", "night-train.de"}


@pytest.fixture
def covered(engine, examples):
    engine.add(*examples.glob("*.txt"), examples / "night-train.de.lrc")
    return engine


def works(engine):
    groups = ({song.id for song in group.songs} for group in engine.group())
    return sorted((ids for ids in groups if len(ids) > 1), key=min)


def test_translations_are_grouped_and_labels_are_neither_evidence_nor_changed(covered):
    before = list(covered.group())
    assert works(covered) == [TRAIN, BOATS]
    everyone = [song.id for group in before for song in group.songs]
    assert sorted(everyone) == [song.id for song in covered.songs()]

    labels = {"paper-boats": "X", "unrelated": "X", "paper-boats.es": "Y"}
    covered.add(*(Source(song, work=work) for song, work in labels.items()))
    stored = list(covered.songs()), covered.info()["revision"]
    after = list(covered.group())
    assert [group.links for group in after] == [group.links for group in before]
    assert labels.items() <= {(song.id, song.work) for group in after for song in group.songs}
    assert (list(covered.songs()), covered.info()["revision"]) == stored


@pytest.mark.parametrize(("lines", "versions"), [(None, 1), (6, 1), (None, 20)])
def test_a_medley_joins_neither_of_its_works(covered, songs, lines, versions):
    verses = ([*filter(None, songs[name].splitlines())] for name in ("paper-boats", "night-train"))
    medley, chance = [line for verse in verses for line in verse[:lines]], random.Random(0)
    texts = [medley] + [[x for x in medley if chance.random() < 0.9] for _ in range(versions - 1)]
    covered.add(*(Source(f"medley-{n}", "\n".join(text)) for n, text in enumerate(texts)))
    assert [ids for ids in works(covered) if "medley-0" not in ids][-2:] == [TRAIN, BOATS]
    [own] = (group for group in covered.group() if group.group == "medley-0")
    ends = {song for link in own.kept_apart for song in (link.a, link.b)}
    assert ends & TRAIN and ends & BOATS


def test_copies_cost_one_alignment_each_and_hide_nothing(covered, monkeypatch):
    catalogue, copies = covered._runtime.catalogue(), 300
    fingerprint = catalogue.state().fingerprint
    for name, lyrics in catalogue.encoded(list(BOATS), [fingerprint]).items():
        song = covered.song(name)
        rows = [(None, replace(song, id=f"{name}-{n}"), lyrics) for n in range(copies)]
        catalogue.put(rows, fingerprint)
    aligned, links = [], Linker.links
    monkeypatch.setattr(
        Linker, "links", lambda *both: (aligned.append(x) or x for x in links(*both))
    )
    train, boats = works(covered)
    assert (train, len(boats)) == (TRAIN, 3 * (copies + 1))
    assert len(aligned) < 3 * copies + 200


def test_songs_of_stock_phrases_are_not_one_work(engine):
    engine.add(*(Source(name, "Oh yeah baby\nCome on let's go\nOh oh oh") for name in "ab"))
    assert works(engine) == []


def test_an_empty_catalogue_has_no_groups(open_engine, tmp_path):
    with open_engine(tmp_path / "new") as engine:
        engine.add()
        assert list(engine.group()) == []
