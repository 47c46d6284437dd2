"""The verses are in the public domain, but for the Korean ones, which were written for this."""

import pytest

from singable.analysis.rhyme import ending_of, find_schemes
from singable.lyrics import Line

VERSES = {
    "Newton, Amazing Grace": ("en", "ABAB", """Amazing grace! How sweet the sound
        That saved a wretch like me!
        I once was lost, but now am found,
        Was blind, but now I see."""),
    "Blake, The Tyger": ("en", "AABB", """In what distant deeps or skies
        Burnt the fire of thine eyes?
        On what wings dare he aspire?
        What the hand dare seize the fire?"""),
    "Tennyson, In Memoriam": ("en", "ABBA", """Ring out, wild bells, to the wild sky,
        The flying cloud, the frosty light:
        The year is dying in the night;
        Ring out, wild bells, and let him die."""),
    "Coleridge, The Ancient Mariner": ("en", "ABCB", """Day after day, day after day,
        We stuck, nor breath nor motion;
        As idle as a painted ship
        Upon a painted ocean."""),
    "Lear, a limerick": ("en", "AABBA", """There was an Old Man with a beard,
        Who said, "It is just as I feared!
        Two Owls and a Hen,
        Four Larks and a Wren,
        Have all built their nests in my beard!" """),
    "Wordsworth, Daffodils": ("en", "ABABCC", """I wandered lonely as a cloud
        That floats on high o'er vales and hills,
        When all at once I saw a crowd,
        A host, of golden daffodils;
        Beside the lake, beneath the trees,
        Fluttering and dancing in the breeze."""),
    "Marlowe, a rhyme for the eye": ("en", "AABB", """Come live with me and be my love,
        And we will all the pleasures prove,
        That valleys, groves, hills, and fields,
        Woods, or steepy mountain yields."""),
    "Milton, blank verse": ("en", "ABCD", """Of Man's first disobedience, and the fruit
        Of that forbidden tree whose mortal taste
        Brought death into the World, and all our woe,
        With loss of Eden, till one greater Man"""),
    "Martí, Versos sencillos": ("es", "ABAB", """Yo soy un hombre sincero
        De donde crece la palma,
        Y antes de morirme quiero
        Echar mis versos del alma."""),
    "Sor Juana, a redondilla": ("es", "ABBA", """Hombres necios que acusáis
        a la mujer sin razón,
        sin ver que sois la ocasión
        de lo mismo que culpáis."""),
    "Romance del prisionero": ("es", "ABCB", """Que por mayo era, por mayo,
        cuando hace la calor,
        cuando los trigos encañan
        y están los campos en flor"""),
    "Machado, assonance": ("es", "ABCB", """Al andar se hace camino,
        y al volver la vista atrás
        se ve la senda que nunca
        se ha de volver a pisar."""),
    "Manrique, Coplas": ("es", "ABCABC", """Recuerde el alma dormida,
        avive el seso y despierte
        contemplando
        cómo se pasa la vida,
        cómo se viene la muerte
        tan callando"""),
    "Goethe, Erlkönig": ("de", "AABB", """Wer reitet so spät durch Nacht und Wind?
        Es ist der Vater mit seinem Kind;
        Er hat den Knaben wohl in dem Arm,
        Er faßt ihn sicher, er hält ihn warm."""),
    "Heine, impure rhyme": ("de", "ABAB", """Ich weiß nicht, was soll es bedeuten,
        Daß ich so traurig bin;
        Ein Märchen aus alten Zeiten,
        Das kommt mir nicht aus dem Sinn."""),
    "Müller, Der Lindenbaum": ("de", "ABCB", """Am Brunnen vor dem Tore,
        Da steht ein Lindenbaum:
        Ich träumt' in seinem Schatten
        So manchen süßen Traum."""),
    "Claudius, Abendlied": ("de", "AABCCB", """Der Mond ist aufgegangen,
        Die goldnen Sternlein prangen
        Am Himmel hell und klar;
        Der Wald steht schwarz und schweiget,
        Und aus den Wiesen steiget
        Der weiße Nebel wunderbar."""),
    "Korean couplets": ("ko", "AABB", """창문 밖에 내리는 비
        내 어깨에 앉은 나비
        너와 걷던 여름밤
        아직 남은 나의 맘"""),
    "Korean crossed rhyme": ("ko", "ABAB", """바람이 불어오네
        저 멀리 작은 별
        너는 지금 어디에
        오늘은 우리 이별"""),
    "Korean with English lines": ("ko", "AABB", """너를 보면 feel so right
        우리 함께 all night
        멈추지 말고 달려가 (hey)
        저 끝에는 푸른 바다"""),
}  # fmt: skip


def end(text, language="en"):
    return ending_of(Line(text, language, 1))


def schemes(text, language):
    return find_schemes([end(line, language) for line in text.splitlines()])


@pytest.mark.parametrize(("language", "scheme", "text"), VERSES.values(), ids=VERSES)
def test_known_schemes(language, scheme, text):
    assert schemes(text, language) == [scheme]


@pytest.mark.parametrize("language", ["en", "es", "de", "ko"])
def test_verses_are_found_without_their_breaks(language):
    verses = [verse for verse in VERSES.values() if verse[0] == language]
    verses.sort(key=lambda verse: len(verse[1]))  # A closing couplet could open the next verse.
    found = schemes("\n".join(text for *_, text in verses), language)
    assert found == [scheme for _, scheme, _ in verses]


def test_a_known_break_settles_where_verses_could_part_either_way():
    text = VERSES["Müller, Der Lindenbaum"][2] + "\n" + VERSES["Claudius, Abendlied"][2]
    endings = [end(line, "de") for line in text.splitlines()]
    assert find_schemes(endings, {4}) == ["ABCB", "AABCCB"]
    assert find_schemes(endings, {6}) == ["ABCBDD", "ABBA"]


@pytest.mark.parametrize(
    ("language", "a", "b", "kind"),
    [
        ("en", "through", "blue", "full"),
        ("en", "eternity", "free", "full"),
        ("en", "runnin’", "stunning", "full"),
        ("en", "heav'n", "seven", "full"),
        ("en", "o'er", "shore", "full"),
        ("en", "Saviour", "behaviour", "full"),
        ("en", "21", "sun", "full"),
        ("en", "snorfling night", "a made-up splight", "full"),
        ("en", "time", "mine", "near"),
        ("en", "Lord", "word", "near"),
        ("en", "singing", "walking", None),
        ("en", "now", "snow", None),
        ("en", "day", "me", None),
        ("es", "cabeza", "mesa", "full"),
        ("es", "fuego", "ciego", "full"),
        ("es", "día", "mía", "full"),
        ("es", "hoy", "voy", "full"),
        ("es", "pájaro", "campo", "near"),
        ("es", "cantó", "canto", None),
        ("es", "día", "gloria", None),
        ("de", "Zeit", "Leid", "full"),
        ("de", "Hände", "Ende", "full"),
        ("de", "Meer", "daher", "full"),
        ("de", "ewiglich", "dich", "full"),
        ("de", "Blick", "Glück", "near"),
        ("de", "gehen", "singen", None),
        ("de", "sehen", "den", None),
        ("ko", "노래", "그대", "full"),
        ("ko", "꽃", "옷", "full"),
        ("ko", "사랑", "사람", "near"),
        ("ko", "하늘", "바다", None),
    ],
)
def test_words(language, a, b, kind):
    a, b = end(a, language), end(b, language)
    assert (a.rhymes_fully(b), a.rhymes(b)) == (kind == "full", kind is not None)


@pytest.mark.parametrize("language", ["en", "es", "de", "ko"])
@pytest.mark.parametrize("text", ["", "...", "♪", "(oh)", "h", "'", "夜", "שלום", "ß" * 5000])
def test_any_text_has_an_ending(language, text):
    assert not end(text, language).rhymes(end("light"))


def test_other_languages_are_not_guessed_at():
    assert not end("la nuit", "fr").rhymes(end("le bruit", "fr"))
