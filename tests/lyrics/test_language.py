import subprocess
import sys
import unicodedata

import pytest

from singable.errors import InvalidInputError
from singable.lyrics.language import detect_language, romanised_language
from singable.lyrics.language_codes import normalise_language

SONGS = {
    "en": "Paper boats are sailing in the morning rain / I will wait for you beside the river",
    "es": "Los barcos de papel navegan con la lluvia / Yo te espero junto al río",
    "pt": "Os barcos de papel navegam com a chuva / Eu espero por você na beira do rio",
    "it": "Le barche di carta vanno sotto la pioggia / Io ti aspetto vicino al fiume",
    "fr": "Les bateaux de papier s'en vont sous la pluie / Je t'attends au bord de la rivière",
    "de": "Papierboote segeln durch den Morgenregen / Ich warte auf dich am Fluss",
    "nl": "Papieren bootjes varen door de regen / Ik wacht op jou bij de rivier",
    "cs": "Papírové lodičky plují v ranním dešti / Čekám na tebe u řeky",
    "fi": "Paperiveneet purjehtivat aamun sateessa / Minä odotan sinua joen rannalla",
    "sw": "Ninakupenda sana mpenzi wa moyo wangu / Wewe ni mwanga wa maisha yangu na furaha",
    "id": "Perahu kertas berlayar di bawah hujan / Aku menunggu kamu di tepi sungai, bisa kan",
    "ru": "Бумажные кораблики плывут под дождём / Я жду тебя у реки",
    "uk": "Паперові кораблики пливуть під дощем / Я чекаю на тебе біля річки",
    "el": "Χάρτινα καράβια στη βροχή / Σε περιμένω στο ποτάμι",
    "ko": "종이배가 아침 비에 떠가네 / 강가에서 너를 기다려",
    "ja": "紙の舟が朝の雨に流れる / 川辺で君を待っている",
    "zh": "纸船在晨雨中漂流 / 我在河边等你",
    "hi": "कागज़ की नाव बारिश में बहती है / मैं नदी के किनारे तुम्हारा इंतज़ार करता हूँ",
    "ko-Latn": "jongibaega achim bie tteogane / ganggaeseo neoreul gidaryeo / neol saranghae",
    "ja-Latn": "kami no fune ga asa no ame ni nagareru / kawabe de kimi wo zutto matteru",
}


def lines_of(song):
    return song.split(" / ")


@pytest.mark.parametrize(
    ("value", "code"),
    [
        pytest.param("EN", "en", id="any case"),
        pytest.param(" en-US ", "en", id="a region is dropped"),
        pytest.param("pt_BR", "pt", id="a POSIX locale"),
        pytest.param("zh-Hant-TW", "zh", id="a script is dropped"),
        pytest.param("eng", "en", id="ISO 639-3"),
        pytest.param("ger", "de", id="a bibliographic code"),
        pytest.param("Korean", "ko", id="an English name"),
        pytest.param("scottish gaelic", "gd", id="a name of two words"),
        pytest.param("Deutsch", "de", id="a native name"),
        pytest.param("Mandarin", "zh", id="an everyday name"),
        pytest.param("Hawaiian", "haw", id="three letters where there are no two"),
        pytest.param("jw", "jv", id="Whisper's retired code"),
        pytest.param("KO_latn", "ko-Latn", id="romanised Korean keeps its script"),
        pytest.param("und", "und", id="undetermined"),
    ],
)
def test_normalises(value, code):
    assert normalise_language(value) == code
    assert normalise_language(code) == code


@pytest.mark.parametrize("value", ["", "xx", "Klingonese", "12", "en US!"])
def test_nonsense_is_refused_by_name(value):
    with pytest.raises(InvalidInputError, match=repr(value)):
        normalise_language(value)


@pytest.mark.parametrize("language", SONGS)
def test_detects_a_couplet(language):
    assert detect_language(lines_of(SONGS[language])) == language


@pytest.mark.parametrize(
    ("song", "language"),
    [
        pytest.param("", "und", id="no text"),
        pytest.param("♪ / 1 2 3", "und", id="no letters"),
        pytest.param("La la la / Na na na, oh", "en", id="vocables alone"),
        pytest.param(
            "The bonnie lass gaed doun the brae / An' she wadna bide at hame / Wi' her ain luve",
            "en",
            id="Scots is English",
        ),
        pytest.param(
            "Baby, come and dance with me tonight / 너를 사랑해 / 내 곁에 있어줘",
            "ko",
            id="K-pop with much English is Korean",
        ),
        pytest.param(SONGS["en"] + " / 사랑", "en", id="one Korean word is not"),
        pytest.param(unicodedata.normalize("NFD", SONGS["ko"]), "ko", id="decomposed Hangul"),
        pytest.param(SONGS["de"].upper(), "de", id="capitals"),
        pytest.param(
            SONGS["ko-Latn"] + " / Baby, you know that I love you",
            "ko-Latn",
            id="romanised Korean with English lines",
        ),
    ],
)
def test_detects(song, language):
    assert detect_language(lines_of(song)) == language


@pytest.mark.parametrize("language", SONGS)
def test_only_korean_and_japanese_in_latin_letters_look_romanised(language):
    assert romanised_language(lines_of(SONGS[language])) == (
        language if "-Latn" in language else None
    )


@pytest.mark.parametrize(
    "song",
    [
        pytest.param(
            "Aku tresna marang kowe / Ora bakal lali sliramu ing wengi iki", id="Javanese"
        ),
        pytest.param("Abdi bogoh ka anjeun / Teu aya deui nu sanes, haté ieu", id="Sundanese"),
        pytest.param("E kore te aroha e mutu / Mo ake tonu atu, no te whenua to ingoa", id="Maori"),
    ],
)
def test_languages_of_similar_shape_do_not_look_romanised(song):
    assert not romanised_language(lines_of(song))


def test_plain_english_and_korean_load_no_model_or_table():
    script = (
        "import sys\n"
        "from singable.lyrics.assemble import RawLine, assemble\n"
        f"assemble(map(RawLine, {lines_of(SONGS['en'])!a}))\n"
        f"assemble(map(RawLine, {lines_of(SONGS['ko'])!a}), 'ko-KR')\n"
        "print([name for name in ('py3langid', 'iso639', 'unicode_rbnf') if name in sys.modules])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.strip() == "[]", result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_the_language_model_needs_no_room_in_the_temporary_folder():
    script = """
import resource
from singable.lyrics.language import detect_language
resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
print(detect_language(["Papierowa łódka płynie ulicą", "Poranny deszcz niesie ją w świat"]))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("pl\n", "")
