"""The fingerprint, the statistics and the thresholds."""

import json
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load, save

from singable import Source
from singable.catalogue import Song
from singable.engine.runtime import Runtime
from singable.errors import ModelUnavailableError
from singable.index import Index
from singable.matching import LyricsEncoder, Scoring, Searcher, SearchOptions, Statistics
from singable.models.profiles import PROFILES
from singable.models.thresholds import Thresholds
from singable.settings import Settings


@pytest.mark.parametrize(
    ("profile", "fingerprint"),
    [("minilm", "6e2494ac8e6b5450"), ("minilm-labse", "2d3a63d4ecf8d7cc")],
)
def test_the_fingerprint_is_the_one_that_catalogues_and_calibrations_hold(profile, fingerprint):
    runtime = Runtime(Settings(profile=profile))
    assert runtime.encoder().fingerprint == fingerprint
    assert Scoring.of(runtime.profile).calibration.fingerprint == fingerprint


def test_a_scoring_of_other_features_gives_way_to_the_shipped_one(tmp_path, caplog):
    calibration = {"fingerprint": "theirs", "slope": 1, "bias": 0, "match": 0.9, "review": 0.4}
    theirs = {"weights": {"across.reuse": -4.0}, "calibration": calibration}
    (tmp_path / "scoring.json").write_text(json.dumps(theirs))
    minilm = PROFILES["minilm"]
    assert Scoring.of(replace(minilm, parts=tmp_path)) == Scoring.of(minilm)
    assert "run `singable-export scoring` again" in caplog.text


def changed(content, **tensors):
    return save({key: one for key, one in (load(content) | tensors).items() if one is not None})


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda content: b"", id="empty"),
        pytest.param(lambda content: content[:-100], id="cut short"),
        pytest.param(lambda content: changed(content, bank=None), id="a tensor missing"),
        pytest.param(lambda content: changed(content, rarity=np.ones(7)), id="a wrong shape"),
        pytest.param(
            lambda content: changed(content, bank=load(content)["bank"] * np.nan), id="not finite"
        ),
    ],
)
def test_damaged_statistics_are_refused_by_name(runtime, damage):
    with pytest.raises(ModelUnavailableError, match="statistics in my-parts are damaged"):
        Statistics(damage(runtime.encoder().statistics.content), "my-parts")


def test_a_profiles_thresholds_reach_the_encoder_and_the_search(runtime, engine, examples):
    translation = Source("es", (examples / "paper-boats.es.txt").read_text("utf-8"))
    lyrics = [engine.lyrics(song) for song in (translation, engine.song("paper-boats"))]
    statistics = runtime.encoder().statistics

    def weight_and_pairs(thresholds):
        encoder = LyricsEncoder(runtime.models, statistics, thresholds)
        query, song = encoder.encode(lyrics)
        scoring = Scoring.of(replace(runtime.profile, thresholds=thresholds))
        searcher = Searcher(
            Index.of([(Song("en"), song)]), statistics, scoring, encoder.fingerprint
        )
        [match] = searcher.search(query, SearchOptions()).matches
        return query.traits["weight"].sum(), len(match.lines)

    weight, pairs = weight_and_pairs(Thresholds())
    assert pairs > 8
    assert weight_and_pairs(Thresholds(echo=(0, 0.1)))[0] < weight / 2
    assert weight_and_pairs(Thresholds(alike_in_a_run=1, alike_alone=1))[1] == 0
