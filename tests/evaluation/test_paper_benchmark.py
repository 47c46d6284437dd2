"""The parts of benchmarks/paper whose mistakes would not show in a table of figures."""

import json
from functools import partial

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from benchmarks.paper import manifests as published
from benchmarks.paper import scores
from benchmarks.paper.intervals import interval


def soft_dtw(cosines, gamma=0.1):
    cost = np.full(np.add(cosines.shape, 1), np.inf)
    cost[0, 0] = 0
    for i, j in np.ndindex(cosines.shape):
        before = np.array([cost[i, j], cost[i, j + 1], cost[i + 1, j]])
        cost[i + 1, j + 1] = 1 - cosines[i, j] - gamma * np.logaddexp.reduce(-before / gamma)
    return -cost[-1, -1] / sum(cosines.shape)


DEFINITIONS = {
    "chamfer": lambda cosines: (cosines.max(0).mean() + cosines.max(1).mean()) / 2,
    "hausdorff": lambda cosines: min(cosines.max(0).min(), cosines.max(1).min()),
    "top_five": lambda cosines: np.sort(cosines, axis=None)[-5:].mean(),
    "soft_dtw": soft_dtw,
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_an_aggregation_follows_its_definition_on_songs_of_any_length(name):
    chance = torch.Generator().manual_seed(0)
    songs = [normalize(torch.randn(lines, 8, generator=chance)) for lines in (1, 2, 7, 12)]
    reduce = partial(scores.soft_dtw, gamma=0.1) if name == "soft_dtw" else getattr(scores, name)
    expected = [[DEFINITIONS[name]((a @ b.T).numpy()) for b in songs] for a in songs]
    np.testing.assert_allclose(scores.line_by_line(reduce)(songs), expected, atol=1e-5)


def test_more_queries_of_the_same_works_do_not_narrow_an_interval():
    values, works = [0, 1] * 50, [str(work) for work in range(100)]
    assert interval(values, works) == pytest.approx((0.5, 0.4, 0.6), abs=0.011)
    assert interval(values * 9, works * 9) == interval(values, works)


def test_covers80_is_its_two_lists(tmp_path):
    (tmp_path / "list1.list").write_text("Rain/a+One+01-Rain\nSnow/b+Two+02-Snow\n")
    (tmp_path / "list2.list").write_text("Rain/c+Three+03-Rain\nSnow/d+Four+04-St._Snow\n")
    rows = published.covers80(tmp_path)["covers80"]
    assert [row["work"] for row in rows] == ["Rain", "Snow", "Rain", "Snow"]
    assert rows[3]["audio"] == str(tmp_path / "Snow" / "d+Four+04-St._Snow.mp3")


def test_da_tacos_is_the_performances_that_have_audio(tmp_path):
    sung, played = {"instrumental": "No"}, {"instrumental": "Yes"}
    metadata = tmp_path / "metadata.json"
    metadata.write_text(json.dumps({"W_1": {"P_1": sung, "P_2": played}, "W_2": {"P_3": sung}}))
    for name in ("P_1.mp3", "P_2.m4a"):
        (tmp_path / name).touch()
    manifests = published.da_tacos(metadata, tmp_path)
    ids = {name: [row["id"] for row in rows] for name, rows in manifests.items()}
    assert ids == {"da-tacos": ["P_1", "P_2"], "da-tacos-vocal": ["P_1"]}


def test_k_pop_is_split_by_song(tmp_path):
    songs = {f"{n:03}": [[["하나", f"one {n}"]], [["둘", f"two {n}"]]] for n in range(20)}
    (tmp_path / "lyrics.json").write_text(json.dumps(songs | {"unmatched": []}))
    manifests = published.k_pop(tmp_path / "lyrics.json")
    works = [{row["work"] for row in rows} for name, rows in manifests.items() if "songs" in name]
    assert (list(map(len, works)), len(set.union(*works))) == ([2, 2, 16], 20)
    korean, english, *_ = manifests["k-pop-test-songs"]
    assert korean["lyrics"] == "하나\n둘"
    assert english["lyrics"].startswith(manifests["k-pop-test-pairs"][0]["line_b"])
