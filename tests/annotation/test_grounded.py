import pytest

from singable import Engine, Source
from singable.annotation.glossary import Glossary
from singable.annotation.glossary.entries import read_entries
from singable.annotation.glossary.lookup import FOLDER, SOURCES
from singable.annotation.grounded import GroundedAnnotator
from singable.annotation.model import AnnotationPair, Excerpt, Gloss

LONG = "I left my ticket on the midnight train"


@pytest.fixture(scope="module")
def glossary():
    return Glossary()


@pytest.mark.parametrize(
    ("line", "plain"),
    [
        ("She kicked the bucket", "She died"),
        ("I'm spilling the beans", "I'm telling the secret"),
        ("We was runnin' from the feds", "We were running from the federal agents"),
        ("It’s gonna rain, darlin’", "It's going to rain, darling"),
        ("Hit the road", "Leave"),
        ("Falling for you was wrong", "Falling in love with you was wrong"),
        ("I told ya, bring ya coat", "I told you, bring ya coat"),
        ("Lil Jon has a lil dog", "Lil Jon has a little dog"),
        ("İstanbul ain't far", "İstanbul is not far"),
    ],
)
def test_plain_words_keep_the_tense_and_the_rest_of_the_line(glossary, line, plain):
    assert glossary.read(line).plain == plain


@pytest.mark.parametrize(
    "line",
    [
        "Crack the whip on the horse",
        "I met Shorty at noon",
        "You hit the\nroad",
        "Call the boss up",
        "?!",
        "",
    ],
)
def test_a_literal_word_a_name_and_a_broken_phrase_are_left_alone(glossary, line):
    reading = glossary.read(line)
    assert (reading.plain, reading.glosses) == (line, ())


def test_slang_nearby_gives_a_word_its_slang_sense(glossary):
    assert glossary.read("I saw a chick").plain == "I saw a chick"
    assert glossary.read("I saw a chick", "with my homie").plain == "I saw a woman"


@pytest.mark.parametrize("name", SOURCES)
def test_every_entry_reads_each_of_its_own_spellings(name):
    for entry in read_entries(FOLDER / name, SOURCES[name]):
        first = [next(iter(slot.spellings)) for slot in entry.slots]
        for at, slot in enumerate(entry.slots):
            for word in slot.spellings:
                plain = entry.plain_words([*first[:at], word, *first[at + 1 :]])
                assert plain and not set(plain) & set("~+$[]/"), entry


def test_by_default_a_line_is_looked_up_or_declined_and_no_model_is_needed(tmp_path):
    song = Source("song", "We was runnin' from the feds\nMy heart is a paper boat in the rain")
    with Engine.open(cache=tmp_path) as engine:
        slang, image = engine.annotate(song)
    assert (slang.origin, slang.text) == ("glossed", "We were running from the federal agents")
    assert Gloss("feds", "federal agents", "Singable's glossary") in slang.glosses
    assert "“feds” means federal agents" in slang.provenance
    assert (image.origin, image.reason, image.text) == ("declined", "no_grounds", None)


@pytest.mark.parametrize(
    ("asked", "text"),
    [
        (Excerpt(LONG.upper(), song="A cover"), "long"),
        (Excerpt("I left my umbrella on the bus"), ""),
        (Excerpt("Hold on", song="night train"), "short"),
        (Excerpt("Hold on", song="Another song"), ""),
    ],
)
def test_a_stored_annotation_is_given_only_for_its_own_line(asked, text):
    lines = {"long": LONG, "short": "Hold on"}
    pairs = [AnnotationPair(Excerpt(lines[note], song="Night Train"), note) for note in lines]
    [answer] = GroundedAnnotator(pairs).explain([asked])
    assert answer.text == text


def test_stored_annotations_come_before_the_glossary(export, pairs_file, tmp_path):
    assert export("train-annotator", "grounded", pairs_file, "--output", tmp_path / "own") == 0
    with Engine.open(annotator=str(tmp_path / "own")) as engine:
        stored, other = engine.annotate(Source("song", "I want my crib\nShe kicked the bucket"))
    assert (stored.origin, stored.text) == ("retrieved", "He want my house.")
    assert (other.origin, other.text) == ("glossed", "She died")
