import json
import time
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from singable.lyrics.syllables import count_syllables


def cases(language, table):
    return [
        pytest.param(text, language, count, id=f"{language}: {behaviour}")
        for behaviour, (text, count) in table.items()
    ]


ENGLISH = {
    "a contraction adds no syllable": ("they're", 1),
    "n't after a consonant is a syllable": ("hadn't", 2),
    "a curly apostrophe is an apostrophe": ("hadn’t", 2),
    "n't after a vowel is not": ("don't can't aren't", 3),
    "a dropped g changes nothing": ("runnin'", 2),
    "a dropped g keeps the hiatus": ("cryin'", 2),
    "slang and contractions": ("Imma pretend we're going strong", 8),
    "'s is sung after a sibilant only": ("the rose's thorn, she's gone", 6),
    "'ll and 've are sung after a stop": ("it'll could've we'll", 5),
    "an apostrophe removes a vowel": ("o'er ev'ry heav'nly pow'r", 6),
    "a grave accent sounds the ending": ("learnèd", 2),
    "blessed is longer before a noun": ("blessed morning, you blessed me", 7),
    "final e is silent": ("time and space", 3),
    "-le after a consonant is sung": ("little candles", 4),
    "-ed is sung after t and d only": ("waited, walked", 3),
    "a compound hides a silent e": ("something lonely, homeward", 6),
    "forever is no such compound": ("forever", 3),
    "vowels in hiatus": ("quiet lion, cruel poet", 8),
    "y between vowels splits them": ("royal, beyond", 4),
    "-tion and -cious are one": ("precious nation", 4),
    "a held note is one syllable": ("sooooo looooong", 2),
    "a hum is one syllable": ("hmm, shh", 2),
    "initials are spelled out": ("DJ on TV", 5),
    "a number is sung in words": ("21 candles", 5),
    "a year is sung in pairs": ("1999", 5),
    "an ordinal": ("22nd", 4),
    "thousands separators": ("1,000,000", 3),
    "a telephone number is sung by digit": ("5550123", 8),
    "an ampersand is a word": ("you & me", 3),
}
KOREAN = {
    "a block is a syllable": ("사랑해", 3),
    "spaces do not count": ("너의 곁에 있어줄게", 8),
    "decomposed blocks": (unicodedata.normalize("NFD", "너의 곁에 있어줄게"), 8),
    "English words keep English rules": ("사랑해 my love", 5),
    "numbers are sung in Korean": ("21", 3),
}
JAPANESE = {
    "small kana join the mora before": ("きょうはきらきら", 7),
    "small tsu, n and the long bar are moras": ("ずっとラーメン", 7),
    "half-width katakana": ("ｶﾞﾗｽ", 3),
    "a lone kanji is never nothing": ("夜", 2),
    "a long noun": ("心の光", 7),
    "a short verb stem": ("空を見る", 5),
    "a compound": ("世界の未来", 7),
    "a repeat mark": ("時々", 4),
    "a bracketed reading replaces its kanji": ("運命(さだめ)", 3),
}
CHINESE = {
    "a character is a syllable": ("我爱你", 3),
    "punctuation is not sung": ("你好，世界！", 4),
    "numbers are sung in Chinese": ("21个", 4),
}
SPANISH = {
    "vowels join between words": ("la luna está en el mar", 6),
    "h does not keep them apart": ("mi hermano", 3),
    "hie- and hue- do": ("la hierba", 3),
    "y joins one neighbour only": ("agua y arena", 5),
    "an accent breaks a diphthong": ("día del cielo", 5),
    "open vowels are apart": ("poeta", 3),
    "the last stress keeps its note": ("de oro", 3),
    "numbers are sung in Spanish": ("4 gatos", 4),
}
ITALIAN = {
    "vowels join between words": ("la notte è amica", 5),
    "mio is one syllable inside a line": ("il mio cuore", 4),
    "mio is two at its end": ("amore mio", 5),
    "an apostrophe joins": ("l'amore", 3),
}
PORTUGUESE = {
    "vowels join between words": ("minha alma canta", 5),
    "a nasal diphthong is one": ("coração", 3),
    "a stressed i stands apart": ("alegria", 4),
    "an unstressed -ia does not": ("glória", 2),
}
FRENCH = {
    "the mute e is sung": ("une petite rose", 7),
    "it is elided before a vowel": ("la lune est belle", 5),
    "it is elided before a mute h": ("une heure", 3),
    "it is kept before an aspirated h": ("une haine", 4),
    "after a vowel it is sung at the end only": ("la vie, la vie", 5),
    "qu' is no syllable": ("qu'il est beau", 3),
    "no glide follows a liquid cluster": ("oublier", 3),
    "é stands apart": ("océan", 3),
}
GERMAN = {
    "diphthongs are one": ("Die Bäume bleiben treu", 6),
    "vowels after a diphthong are apart": ("Feuer und Eier", 5),
    "qu is a consonant": ("Quelle", 2),
    "numbers are sung in German": ("21", 4),
}
OTHERS = [
    *cases("ru", {"a vowel is a syllable": ("Я иду в поле", 5), "й is none": ("мой край", 2)}),
    *cases("bg", {"ъ is a vowel": ("България", 4)}),
    *cases("cs", {"r and l can be syllables": ("vlk a srdce", 4), "v is not": ("v lese", 2)}),
    *cases("hr", {"r can be a syllable": ("crno srce", 4)}),
    *cases("pl", {"i before a vowel only softens": ("niebo i ziemia", 5)}),
    *cases("tr", {"every vowel counts, and y is none": ("İyi saat", 4)}),
    *cases("fi", {"long vowels and diphthongs are one": ("hyvää yötä", 4)}),
    *cases("vi", {"a word is a syllable": ("người yêu ơi", 3)}),
    *cases("el", {"digraphs are one": ("είναι ουρανός", 5), "i glides": ("καρδιά", 2)}),
    *cases("hi", {"a last vowel drops": ("मेरा दिल", 3), "a middle one too": ("सपना धड़कन", 4)}),
    *cases("ta", {"the virama silences a vowel": ("வணக்கம்", 3)}),
    *cases("th", {"syllables are found without spaces": ("ฉันรักเธอ", 3)}),
    *cases("ka", {"a vowel is a syllable": ("სიყვარული", 4)}),
    *cases("ko-Latn", {"digraphs are one": ("neoui gyeote isseojulge", 8)}),
    *cases("ja-Latn", {"moras as in kana": ("kyou wa zutto shinjiru", 10)}),
    *cases("und", {"each script keeps its rules": ("love 사랑 любовь きらきら", 9)}),
]


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        *cases("en", ENGLISH),
        *cases("ko", KOREAN),
        *cases("ja", JAPANESE),
        *cases("zh", CHINESE),
        *cases("es", SPANISH),
        *cases("it", ITALIAN),
        *cases("pt", PORTUGUESE),
        *cases("fr", FRENCH),
        *cases("de", GERMAN),
        *OTHERS,
    ],
)
def test_counts_syllables_as_sung(text, language, expected):
    assert count_syllables(text, language) == expected


@pytest.mark.parametrize(
    ("text", "language", "spoken"),
    [
        pytest.param("حبيبي يا نور العين", "ar", 7, id="Arabic"),
        pytest.param("אני אוהב אותך", "he", 6, id="Hebrew"),
    ],
)
def test_unwritten_vowels_are_estimated_within_one(text, language, spoken):
    assert abs(count_syllables(text, language) - spoken) <= 1


@pytest.mark.parametrize("text", ["", "   ", "…?!", "♪ ♪"])
def test_nothing_to_sing_counts_nothing(text):
    assert count_syllables(text, "en") == 0


LANGUAGES = ["en", "fr", "es", "it", "pt", "de", "ja", "ko-Latn", "ja-Latn", "hi", "cs", "xx"]


@given(st.text(), st.sampled_from(LANGUAGES))
def test_any_letter_or_digit_counts_at_least_one(text, language):
    assert count_syllables(text, language) >= any(character.isalnum() for character in text)


@pytest.mark.parametrize("unit", ["ab", "a's", "7", "夜", "ก", "क"])
def test_a_huge_unbroken_word_is_counted_promptly(unit):
    started = time.process_time()
    assert all(count_syllables(unit * 20_000, language) for language in ("en", "fr", "ja"))
    assert time.process_time() - started < 5


@pytest.mark.parametrize(
    ("language", "tolerance", "floor"), [("en", 0, 0.95), ("de", 0, 0.97), ("fr", 1, 0.98)]
)
def test_agrees_with_scores_and_hymnals(data, language, tolerance, floor):
    with (data / "syllables" / "lines.jsonl").open(encoding="utf-8") as file:
        rows = [row for row in map(json.loads, file) if row["language"] == language]
    close = sum(
        abs(count_syllables(row["line"], language) - row["syllables"]) <= tolerance for row in rows
    )
    assert close / len(rows) >= floor
