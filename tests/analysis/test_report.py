import json
from dataclasses import asdict, fields

import pytest
from anyascii import anyascii

from singable import Comparison, Source
from singable.analysis import Subject, analyse
from singable.analysis.layout import rows
from singable.matching import LyricsEncoder


def numbers(span):
    return span.first_line, span.last_line


def paired(result):
    return [(numbers(pair.query), numbers(pair.song)) for pair in result.pairs]


def one_to_one(*pairs):
    return [((a, a), (b, b)) for a, b in pairs]


@pytest.mark.parametrize("name", ["paper-boats.es.txt", "paper-boats.ko.txt"])
def test_a_translation_is_paired_line_by_line(report, lines, name):
    result = report(lines[name], lines["paper-boats"])
    assert paired(result) == one_to_one(*((n, n) for n in range(1, 17)))
    assert (result.query.coverage, result.song.coverage, result.passages) == (1, 1, ())
    assert [pair.song.syllables for pair in result.pairs] == [8] * 16
    for side in (result.query, result.song):
        assert [list(map(numbers, one.spans)) for one in side.choruses] == [[(5, 8), (13, 16)]]
        assert [line.repeats for line in side.lines[11:14]] == [None, 5, 6]
    assert [verse.scheme for verse in result.song.verses] == ["ABCB"] * 4
    for at, row in enumerate(result.heat_map.values):
        assert row[at] == pytest.approx(result.pairs[at].similarity, abs=0.006)


def test_one_text_in_two_scripts_is_paired_line_by_line(engine, examples):
    korean = (examples / "paper-boats.ko.txt").read_text("utf-8")
    result = engine.report(Source("typed", anyascii(korean).lower()), Source("stored", korean))
    assert paired(result) == one_to_one(*((n, n) for n in range(1, 17)))
    assert {pair.support for pair in result.pairs} == {"alike"}


def test_a_report_holds_the_comparison_unchanged(engine, examples):
    songs = examples / "paper-boats.es.txt", examples / "paper-boats.ko.txt"
    result = engine.report(*songs)
    assert Comparison(*(getattr(result, f.name) for f in fields(Comparison))) == engine.compare(
        *songs
    )


def test_verses_may_move_and_go_missing(report, lines):
    spanish = lines["paper-boats.es.txt"]
    result = report(spanish[8:12] + spanish[4:8], lines["paper-boats"][:12])
    assert paired(result) == one_to_one(*zip(range(1, 9), [9, 10, 11, 12, 5, 6, 7, 8], strict=True))
    assert (result.query.coverage, result.song.coverage) == (1, 0.667)
    shown = list(rows(result))
    assert [n for row in shown for n in row.query] == list(range(1, 9))
    assert sorted(n for row in shown for n in row.song) == list(range(1, 13))


def test_two_lines_printed_as_one_are_paired_with_both(report, lines):
    spanish = lines["paper-boats.es.txt"][:12]
    joined = [" ".join(spanish[at : at + 2]) for at in range(0, 12, 2)]
    result = report(joined, lines["paper-boats"][:12])
    assert paired(result) == [((n, n), (2 * n - 1, 2 * n)) for n in range(1, 7)]


def test_a_chorus_that_is_printed_once_covers_its_repeats(report, lines):
    result = report(lines["paper-boats.es.txt"][:12], lines["paper-boats"])
    assert (len(result.pairs), result.song.coverage) == (12, 1)


@pytest.mark.parametrize(
    ("host", "source", "verbatim"),
    [("spare-key", "paper-boats", True), ("dia-de-mercado", "paper-boats.es.txt", False)],
)
def test_a_borrowed_passage_is_found(report, lines, host, source, verbatim):
    planted = lines[host][:4] + lines[source][8:12] + lines[host][4:]
    result = report(planted, lines["paper-boats"])
    [passage] = result.passages
    assert (numbers(passage.query), numbers(passage.song)) == ((5, 8), (9, 12))
    assert (passage.verbatim, len(result.pairs), result.translation) == (verbatim, 4, None)


@pytest.mark.parametrize("other", ["night-train", "dia-de-mercado", "unrelated.txt"])
def test_strangers_share_nothing(report, lines, other):
    result = report(lines[other], lines["paper-boats"])
    assert (result.pairs, result.passages, result.query.coverage) == ((), (), 0)


def test_stock_phrases_and_one_line_sung_again_are_no_passage(report, lines):
    stock = ("Oh yeah baby", "La la la la", "Come on, come on", "I love you")
    hook = (lines["paper-boats"][0],) * 4
    for shared, pairs in ((stock, 0), (hook, 4)):
        result = report(lines["spare-key"] + shared, shared + lines["monday-shift"])
        assert (result.passages, len(result.pairs)) == ((), pairs)


def test_a_translations_worst_lines_come_first(report, lines):
    german = [
        "Der Nachtzug lässt die Stadt zurück",
        "Ich stell den Koffer an die Tür",
        "Ein Fremder teilt sein Brot mit mir",
        "Sein großer alter müder Hund schläft auf dem Boden neben mir ein",
        "Oh, trag mich durch die Dunkelheit",
        "Vorbei am Feld, am Licht ganz sacht",
        "Die Schwester wartet schon am Meer",
        "So rollt, ihr Räder, durch die Nacht",
        "Der Schaffner macht die Lampen aus",
        "Mein Tee ist kalt, das Fenster grau",
        "Ich zähl die Brücken, Stück für Stück",
        "Kartoffeln kosten zu viel Geld",
    ]
    checks = report(german, lines["night-train"][:12]).translation
    by_line = {check.query.first_line: check for check in checks}
    assert {check.query.first_line for check in checks[:2]} == {4, 12}
    assert [check.severity for check in checks] == sorted(
        (c.severity for c in checks), reverse=True
    )
    assert (by_line[4].syllables, by_line[4].meaning) == ("off", "kept")
    assert (by_line[12].syllables, by_line[12].meaning) == ("fits", "lost")
    assert by_line[12].song.first_line == 12
    assert [by_line[n].rhyme for n in (2, 7, 8, 10)] == ["moved", None, "kept", "lost"]
    assert by_line[8].severity == 0


def test_the_same_text_is_no_translation(report, lines):
    result = report(lines["spare-key"], lines["spare-key"])
    assert result.translation is None
    assert {pair.similarity for pair in result.pairs} == {1}


def test_a_song_without_lyrics_gives_an_empty_report(report, lines):
    result = report(["[Instrumental]"], lines["spare-key"])
    assert (result.verdict, result.pairs, result.heat_map.values) == ("no_lyrics", (), ())
    assert (len(result.query.lines), len(result.song.lines)) == (0, 12)


def test_a_stored_song_is_reported_as_its_text_would_be(engine, examples, songs):
    timed = engine.lyrics(examples / "night-train.de.lrc")
    stored = engine.report(timed, engine.song("night-train"), name="upload")
    typed = engine.report(timed, Source("typed", songs["night-train"]))
    assert (stored.a, stored.song.title, paired(stored)) == ("upload", "Night Train", paired(typed))
    assert (stored.pairs[1].query.start, stored.pairs[1].query.end) == (6.4, 9.6)


def test_stored_lyrics_are_withheld_on_either_side(open_engine, catalogue, examples, lines):
    spanish = examples / "paper-boats.es.txt"
    with open_engine(catalogue, withhold_lyrics=True) as engine:
        stored = engine.song("paper-boats")
        for result in (engine.report(spanish, stored), engine.report(stored, spanish)):
            written = json.dumps(asdict(result), ensure_ascii=False)
            assert lines["paper-boats.es.txt"][0] in written
            assert len(result.pairs) == 16
            assert not [word for word in ("rain", "lane", "river", "stove") if word in written]


def test_models_with_no_statistics_still_pair_the_right_lines(runtime, engine, lines):
    songs = Source("a", "\n".join(lines["paper-boats.es.txt"])), engine.song("paper-boats")
    encoder = LyricsEncoder(runtime.models, None, runtime.profile.thresholds)
    encoded = encoder.encode(list(map(engine.lyrics, songs)))
    subjects = (Subject(songs[1], lyrics) for lyrics in encoded)
    result = analyse(engine.report(*songs), *subjects, None, encoder.thresholds)
    assert paired(result) == one_to_one(*((n, n) for n in range(1, 17)))
