import numpy as np
import pytest

from singable.catalogue import EncodedLyrics, Song
from singable.catalogue.records import TRAITS
from singable.chamfer import quantise
from singable.index import Index
from singable.lyrics import Line, Lyrics
from singable.matching import Calibration, scan
from singable.matching.normalisation import Reference
from singable.matching.scan import Scan, finalists
from singable.matching.scoring import crowding
from singable.models.vectors import meaning_of, unit


def encoded(vectors, language):
    traits = np.ones(len(vectors), TRAITS)
    quantised, traits["scale"] = quantise(unit(vectors))
    return EncodedLyrics.of(Lyrics((), language), traits, quantised)


@pytest.fixture(params=["small", "rough", "shortlist", "exact"])
def order(request, monkeypatch):
    """The scan's order, as each size of catalogue has it."""
    if request.param != "small":
        monkeypatch.setattr(scan, "SCANNED_WHOLE", 10)
        monkeypatch.setattr(scan, "SCANNED_BESIDES", 10)
    if request.param not in ("small", "rough"):
        monkeypatch.setattr(scan, "RANKED_WHOLE", 10)
        monkeypatch.setattr(scan, "SHORTEST_SHORTLIST", 40)
        monkeypatch.setattr(scan, "SHORTLISTED_LINES", 0)

    def order(index, query, works, allowed=None):
        allowed = index.alive if allowed is None else allowed
        return Scan(index).order(query, allowed, works, exact=request.param == "exact")

    return order


def test_a_cover_outranks_strangers_in_the_querys_own_unwhitened_language(order):
    draw = np.random.default_rng(0).standard_normal
    accent, original = 1.5 * draw(128), draw((16, 128))
    songs = [encoded(original, "en")]
    songs += [encoded(draw((16, 128)), "en") for _ in range(80)]
    songs += [encoded(draw((16, 128)) + accent, "fi") for _ in range(30)]
    index = Index.of([(Song(str(n)), song) for n, song in enumerate(songs)])
    assert order(index, encoded(original + draw((16, 128)) + accent, "fi"), works=3)[0] == 0


def test_the_only_song_of_its_language_can_come_first(order):
    draw = np.random.default_rng(0).standard_normal
    original = draw((16, 128))
    songs = [encoded(original, "mt"), *(encoded(draw((16, 128)), "en") for _ in range(600))]
    index = Index.of([(Song(str(n)), song) for n, song in enumerate(songs)])
    assert order(index, encoded(original + draw((16, 128)), "en"), works=3)[0] == 0


def test_five_thousand_versions_hide_no_other_work(order):
    draw = np.random.default_rng(0).standard_normal
    hit = encoded(draw((4, 64)), "en")
    entries = [(Song(f"v{n}", work="hit"), hit) for n in range(5000)]
    index = Index.of(entries + [(Song(str(n)), encoded(draw((4, 64)), "en")) for n in range(9)])
    chosen = finalists(index, order(index, hit, works=10), works=10)
    assert len(set(index.works[chosen])) == 10
    assert len(chosen) < 20


def test_the_shortlist_widens_only_when_no_song_stands_out(monkeypatch):
    monkeypatch.setattr(scan, "RANKED_WHOLE", 10)
    monkeypatch.setattr(scan, "SHORTEST_SHORTLIST", 10)
    monkeypatch.setattr(scan, "SHORTLISTED_LINES", 0)
    monkeypatch.setattr(scan, "SCANNED_WHOLE", 10)
    draw = np.random.default_rng(0).standard_normal
    songs = [encoded(draw((4, 64)), "en") for _ in range(5000)]
    index = Index.of([(Song(str(n)), song) for n, song in enumerate(songs)])
    is_sampled = np.isin(range(5000), Reference.sampled(index).positions)
    stored, stranger = songs[is_sampled.argmin()], encoded(draw((4, 64)), "en")
    orders = [Scan(index).order(query, ~is_sampled, 3, exact=False) for query in (stored, stranger)]
    assert songs[orders[0][0]] is stored
    assert list(map(len, orders)) == pytest.approx([10, 200], abs=3)  # Ties all get in.


def test_a_small_catalogue_is_ranked_whole_although_few_songs_are_scanned():
    draw = np.random.default_rng(0).standard_normal
    songs = [encoded(draw((40, 64)), "en") for _ in range(1500)]
    index = Index.of([(Song(str(n)), song) for n, song in enumerate(songs)])
    allowed = index.select({}, excluded_id="3")
    order = Scan(index).order(songs[7], allowed, 5, exact=False)
    assert (order[0], sorted(order)) == (7, np.flatnonzero(allowed).tolist())


def test_a_filter_is_applied_before_the_shortlist(order):
    draw = np.random.default_rng(0).standard_normal
    songs = [encoded(draw((4, 64)), "en") for _ in range(300)]
    index = Index.of([(Song(str(n), artist=str(n % 100)), song) for n, song in enumerate(songs)])
    assert set(order(index, songs[0], 5, index.select({"artist": "7"}))) == {7, 107, 207}


def test_a_version_has_only_other_works_as_rivals():
    calibration = Calibration("", slope=1.1, bias=2, match=0.9, review=0.2)
    bests, own = np.array([900.0, 14, 12]), np.array([0, 0, 1, 2])
    scores = np.array([900.0, 13, 14, 11])
    rows = [[score, *np.delete(bests, work)] for score, work in zip(scores, own, strict=True)]
    expected = calibration.confidences(np.array(rows), 5000)[:, 0]
    assert calibration.among_rivals(scores, bests, own, 5000) == pytest.approx(expected)


def test_confidence_falls_with_catalogue_size_and_with_rivals():
    calibration = Calibration("", slope=1, bias=0, match=0.9, review=0.2)
    assert calibration.alone(np.log(5000), works=5000) == pytest.approx(0.5)
    assert calibration.alone(8, 3) == calibration.alone(8, 300) > calibration.alone(8, 30_000)
    assert calibration.confidences(np.array([900.0, 900.0]), 300) == pytest.approx([0.5, 0.5])


def test_strong_runners_up_count_against_a_score_unless_the_catalogue_is_small():
    crowded, lonely = [12.0, 7, 7, 6, 6, 5], [12.0, 1, 1, 0, 0, 0]
    assert crowding(crowded, 5000) > 2 > -2 > crowding(lonely, 5000)
    assert (crowding(crowded, 6), crowding([12.0], 5000)) == pytest.approx((0, 0), abs=0.01)


def test_whitening_can_be_undone_in_known_and_unknown_languages(runtime):
    statistics = runtime.encoder().statistics
    lines = [Line("The river runs", "en", 4), Line("Mto unatiririka", "sw", 7)]
    meaning = meaning_of(runtime.models.encode(lines))
    whitened = statistics.whiten(meaning, lines)
    assert not np.allclose(whitened, meaning, atol=0.01)
    assert statistics.unwhiten(whitened, lines) == pytest.approx(meaning, abs=1e-4)


@pytest.mark.parametrize("period", [1, 61, 1000])
def test_the_highest_values_are_found_even_if_a_sample_misleads(period):
    values = np.random.default_rng(0).random(50_000) + (np.arange(50_000) % period == 0)
    among = np.arange(50_000) % 7 > 0
    expected = np.argsort(np.where(among, -values, 0))[:400]
    assert scan._highest(values, 400, among).tolist() == sorted(expected)
