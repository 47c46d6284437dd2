import inspect

import pytest

from singable import Engine, SingableError, Source


def verse(text, start=0, count=4):
    return "\n".join([line for line in text.splitlines() if line][start : start + count])


@pytest.mark.parametrize(
    ("file", "original"),
    [
        ("paper-boats.es.txt", "paper-boats"),
        ("paper-boats.ko.txt", "paper-boats"),
        ("night-train.de.lrc", "night-train"),
    ],
)
def test_a_translation_finds_its_original_line_by_line(engine, examples, file, original):
    result = engine.identify(examples / file)
    best = result.matches[0]
    assert (result.verdict, best.id, best.relation) == ("match", original, "translation")
    assert all(pair.query.first_line == pair.song.first_line for pair in best.lines)
    assert min(best.query_coverage, best.song_coverage) > 0.8
    assert best.confidence > 0.99
    assert {match.verdict for match in result.matches[1:]} == {"no_match"}


def test_a_song_that_is_not_stored_is_no_match_with_candidates_listed(engine, examples):
    result = engine.identify(examples / "unrelated.txt", top=3)
    assert (result.verdict, len(result.matches)) == ("no_match", 3)
    assert max(match.query_coverage for match in result.matches) < 0.6


def test_a_stored_song_is_never_its_own_match(engine, songs):
    for song_id in songs:
        result = engine.identify(engine.song(song_id))
        assert result.verdict == "no_match"
        assert song_id not in [match.id for match in result.matches]


@pytest.mark.parametrize(
    "text", ["oh yeah baby", "La la la\nOoh, I love you baby\nCome on, come on", "[Instrumental]"]
)
def test_stock_phrases_are_no_lyrics_even_if_stored(engine, text):
    engine.add(Source("stock", text))
    assert engine.identify(Source("q", text)).verdict == "no_lyrics"


def test_one_line_is_never_a_match(engine, songs):
    result = engine.identify(Source("q", verse(songs["night-train"], count=1)))
    assert result.matches[0].id == "night-train"
    assert result.verdict != "match"


def test_four_lines_are_an_excerpt_with_a_span(engine, songs):
    best = engine.identify(Source("q", verse(songs["night-train"], start=2))).matches[0]
    assert (best.id, best.verdict, best.relation) == ("night-train", "match", "excerpt")
    assert (best.song_span.first_line, best.query_coverage) == (3, 1)


@pytest.mark.parametrize("count", [4, 12], ids=["a verse of each", "most of each"])
def test_a_medley_returns_both_songs_with_their_lines_and_times(engine, songs, count):
    parts = [verse(songs[name], count=count) for name in ("paper-boats", "night-train")]
    timed = [f"[{n:02}:00.00]{line}" for n, line in enumerate("\n".join(parts).splitlines())]
    result = engine.identify(Source("q", "\n".join(timed)))
    assert (result.verdict, result.reason) == ("match", "medley")
    spans = {m.id: m.query_span for m in result.matches if m.verdict == "match"}
    assert {name: (s.first_line, s.last_line, s.start) for name, s in spans.items()} == {
        "paper-boats": (1, count, 0),
        "night-train": (count + 1, 2 * count, 60 * count),
    }


def test_a_borrowed_verse_is_at_most_review(engine, examples, songs):
    text = (examples / "unrelated.txt").read_text("utf-8") + "\n" + verse(songs["night-train"])
    result = engine.identify(Source("q", text))
    assert (result.verdict, result.reason) == ("review", "shared_passage")
    assert result.matches[0].id == "night-train"


def test_a_translated_verse_in_another_song_is_at_most_review(engine, examples, songs):
    [spanish] = engine.songs({"language": "es"})
    engine.remove(spanish.id)
    borrowed = verse((examples / "paper-boats.es.txt").read_text("utf-8"))
    result = engine.identify(Source("q", borrowed + "\n" + verse(spanish.lyrics, count=8)))
    assert result.verdict != "match"
    assert (result.matches[0].id, result.matches[0].relation) == ("paper-boats", "shared_passage")


def test_two_lines_printed_as_one_still_match(engine, examples):
    lines = verse((examples / "paper-boats.es.txt").read_text("utf-8"), count=12).splitlines()
    joined = "\n".join(f"{a} {b}" for a, b in zip(lines[::2], lines[1::2], strict=True))
    best = engine.identify(Source("q", joined)).matches[0]
    assert (best.id, best.verdict) == ("paper-boats", "match")
    assert (best.lines[0].song.first_line, best.lines[0].song.last_line) == (1, 2)


def test_lines_in_order_outscore_the_same_lines_reversed(engine, examples):
    lines = (examples / "paper-boats.es.txt").read_text("utf-8").splitlines()
    forward, backward = (
        engine.identify(Source("q", "\n".join(order))).matches[0] for order in (lines, lines[::-1])
    )
    assert forward.score > backward.score


def test_the_same_words_under_two_works_are_a_tie(engine, songs):
    engine.add(Source("rival", songs["night-train"], work="another work"))
    result = engine.identify(Source("q", songs["night-train"]))
    assert (result.verdict, result.reason) == ("review", "tie")


def test_many_versions_take_one_place_and_lower_no_confidence(engine, examples, songs):
    query = examples / "paper-boats.es.txt"
    before = engine.identify(query, top=6)
    work, text = before.matches[0].work, verse(songs["paper-boats"], count=6)
    engine.add(*(Source(f"v{n}", text, work=work, language="en") for n in range(70)))
    after = engine.identify(query, top=6)
    assert [match.work for match in after.matches] == [match.work for match in before.matches]
    assert after.matches[0].confidence >= before.matches[0].confidence
    assert len(engine.identify(query, top=76, all_versions=True).matches) == 76


def test_where_narrows_the_search(engine, examples):
    engine.add(Source("night-train", fields={"Licensor": "North"}))
    query = examples / "paper-boats.es.txt"
    assert [m.id for m in engine.identify(query, where={"licensor": "North"}).matches] == [
        "night-train"
    ]
    assert engine.identify(query, where={"licensor": "South"}).reason == "no_candidates"


def test_the_querys_own_work_is_not_used(engine, songs):
    plain, labelled = (Source("q", songs["night-train"], work=w) for w in (None, "paper-boats"))
    assert engine.identify(plain) == engine.identify(labelled)


def test_the_paper_score_is_equation_one_on_the_encoders_vectors(engine, runtime, examples):
    query = examples / "paper-boats.es.txt"
    best = engine.identify(query, score="paper").matches[0]
    ours, theirs = engine.lyrics(query), engine.lyrics(engine.song(best.id))
    cosines = runtime.models.encode(ours.lines) @ runtime.models.encode(theirs.lines).T
    expected = (cosines.max(axis=0).mean() + cosines.max(axis=1).mean()) / 2
    assert best.score == pytest.approx(expected, abs=0.003)


def test_romanised_korean_is_reviewed_only_where_it_cannot_be_searched_by_sound(
    engine, examples, tmp_path, monkeypatch
):
    text = "neoui gyeote isseojulge\nsaranghae neoreul saranghae\nbiga naerineun achime\n"
    query = Source("q", text + "jongibaereul ttuiwo bonaeyo\nnaui maeumeul dama")
    monkeypatch.setattr("singable.matching.scan.RERANKED_WORKS", (2, 2))
    assert engine.identify(query, top=1).verdict == "no_match"
    with Engine.open(tmp_path / "soundless", profile="minilm") as soundless:
        soundless.add(examples / "catalogue.jsonl")
        result = soundless.identify(query, top=1)
        assert (result.verdict, result.reason) == ("review", "romanised")
        assert soundless.identify(query, top=6).verdict == "no_match"  # All were compared.


def test_catalogue_lines_can_be_withheld(open_engine, catalogue, examples):
    engine = open_engine(catalogue, withhold_lyrics=True)
    lines = engine.identify(examples / "paper-boats.es.txt").matches[0].lines
    assert {pair.song.text for pair in lines} == {None}
    assert all(pair.query.text for pair in lines)


def test_a_stored_query_is_withheld_too(open_engine, catalogue, songs):
    engine = open_engine(catalogue, withhold_lyrics=True)
    engine.add(Source("copy", songs["night-train"]))
    stored = engine.song("copy")
    results = [
        engine.identify(stored),
        engine.report(stored, engine.song("night-train")),
        engine.annotate(stored, [1]),
    ]
    assert results[0].matches[0].lines
    assert not [line for line in songs["night-train"].splitlines() if line and line in str(results)]


def test_the_engine_can_be_inspected():
    assert {"identify", "add"} <= dict(inspect.getmembers(Engine)).keys()


def test_a_query_sees_another_engines_write(engine, open_engine, catalogue, examples):
    query = examples / "unrelated.txt"
    assert engine.identify(query).verdict == "no_match"
    [added] = open_engine(catalogue).add(query)
    result = engine.identify(query)
    assert (result.verdict, result.revision) == ("match", added.revision)


def test_compare_needs_no_catalogue(open_engine, tmp_path, examples):
    engine = open_engine(tmp_path / "none")
    result = engine.compare(examples / "paper-boats.es.txt", examples / "paper-boats.ko.txt")
    assert (result.verdict, result.match.relation) == ("match", "translation")
    assert not (tmp_path / "none").exists()


def test_a_manifest_is_not_one_query(engine, examples):
    with pytest.raises(SingableError, match="exactly one song"):
        engine.identify(examples / "catalogue.jsonl")
