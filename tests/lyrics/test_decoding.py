import pytest

from singable.errors import (
    EmptyInputError,
    InputNotFoundError,
    InvalidInputError,
    LimitExceededError,
    UnreadableInputError,
)
from singable.limits import Limits
from singable.lyrics import decode_text, read_text

SONGS = {
    "en": "It’s a paper boat\nSailing past the café",
    "fr": "Un bateau de papier, très léger\nS'en va où la pluie l'emmène",
    "de": "Ein Schiffchen fährt die Straße hinab\nDer Regen hört früh auf",
    "es": "Un barco de papel navegó\nPor la lluvia de la mañana, así",
    "cs": "Papírová loďka pluje ulicí\nRanní déšť ji nese k řece, běží",
    "pl": "Papierowa łódka płynie ulicą\nPoranny deszcz niesie ją w świat",
    "tr": "Kağıt gemi sokakta yüzüyor\nSabah yağmuru taşıyor onu\nBir mektup yazdım sana dün gece\n"
    "Işıklar söndü, şehir uyudu",
    "ru": "Бумажный кораблик плывёт по реке\nИ утренний дождь остаётся вдали",
    "ko": "사랑해\n너의 곁에 있어줄게",
    "ja": "紙の舟が流れてゆく\n朝の雨にぬれながら",
    "zh": "纸船顺着小巷漂流\n带着我的信穿过清晨的雨",
    "zh-Hant": "紙船順著小巷漂流\n帶著我的信穿過清晨的雨",
}


@pytest.mark.parametrize(
    ("song", "encoding"),
    [
        *[("ko", name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "euc-kr")],
        *[("en", name) for name in ("utf-16-le", "utf-16-be", "cp1252")],
        *[("fr", "cp1252"), ("de", "cp1252"), ("es", "cp1252"), ("de", "mac-roman")],
        *[("cs", "cp1250"), ("pl", "cp1250"), ("pl", "iso8859-2"), ("tr", "cp1254")],
        *[("ru", "cp1251"), ("ru", "koi8-r"), ("ja", "shift-jis"), ("ja", "euc-jp")],
        *[("zh", "gbk"), ("zh-Hant", "big5")],
    ],
)
def test_encodings_are_found_without_being_named(song, encoding):
    assert decode_text(SONGS[song].encode(encoding), "song.txt") == SONGS[song]


@pytest.mark.parametrize(
    ("line", "encodings"),
    [
        ("Der Regen führt das Schiffchen", "cp1252 mac-roman cp850"),
        ("Ich möchte mit dir segeln", "cp1252 cp850"),
        ("Una canción para el río", "cp1252 mac-roman cp850"),
        ("Le bateau s'en va, léger", "cp1252 mac-roman cp850"),
        ("Mon cœur est un bateau", "cp1252 iso8859-15 mac-roman"),
        ("Naše loďka pluje k řece", "cp1250 iso8859-2 cp852"),
        ("Deszcz niesie ją w świat", "cp1250 iso8859-2 cp852"),
        ("A reggeli eső viszi a hajót", "cp1250 cp852"),
        ("Popierinė valtis plaukia į jūrą", "cp1257"),
        ("Båten går när regnet pågår", "cp1252"),
        ("плывёт по реке мой кораблик", "cp1251 koi8-r cp866"),
    ],
)
def test_one_line_is_enough_to_tell_pages_apart(line, encodings):
    read = {name: decode_text(line.encode(name), "song.txt") for name in encodings.split()}
    assert read == dict.fromkeys(encodings.split(), line)


def test_an_xml_declaration_names_the_encoding():
    text = "<?xml version='1.0' encoding='windows-1250'?><lines>ř</lines>"
    assert decode_text(text.encode("cp1250"), "song.xml") == text


def test_utf8_with_a_bad_byte_is_refused_and_not_garbled_by_a_code_page():
    with pytest.raises(UnreadableInputError, match=r"song\.txt is damaged"):
        decode_text(SONGS["ru"].encode() + b"\xff\n", "song.txt")


def test_the_option_does_not_make_a_picture_text():
    with pytest.raises(UnreadableInputError, match="binary"):
        decode_text(b"GIF89a" + bytes(range(32)), "song.txt", encoding="cp1252")


@pytest.mark.parametrize("lost", ["???\n?? ?? ????\nOh baby", "\ufffd" * 9 + " baby"])
def test_letters_lost_in_saving_are_not_passed_over(lost):
    with pytest.raises(UnreadableInputError, match=r"lost \d+ letters.*UTF-8"):
        decode_text(lost.encode(), "song.txt")


def test_the_option_settles_a_text_too_short_to_tell():
    assert decode_text("雨".encode("gbk"), "song.txt", encoding="GBK") == "雨"


def test_a_byte_order_mark_outranks_the_option():
    assert decode_text("café".encode("utf-16"), "song.txt", encoding="cp1252") == "café"


def test_padding_and_a_stray_nul_are_dropped():
    verse = b"Paper boats are sailing down the street\n"
    assert decode_text(verse + b"\0" + verse + b"\x1a" + b"\0" * 99, "a") == 2 * verse.decode()


@pytest.mark.parametrize("encoding", ["klingon", "base64", "\0"])
def test_an_unknown_encoding_is_refused(encoding):
    with pytest.raises(InvalidInputError, match="--encoding"):
        decode_text(b"boats", "song.txt", encoding=encoding)


@pytest.mark.parametrize(
    ("content", "error", "cause"),
    [
        pytest.param(None, InputNotFoundError, "does not exist", id="missing"),
        pytest.param(b"", EmptyInputError, "is empty", id="empty"),
        pytest.param(b"\xef\xbb\xbf \r\n", EmptyInputError, "is empty", id="blank"),
        pytest.param(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", UnreadableInputError, "binary", id="image"),
        pytest.param(b"la" * 51, LimitExceededError, "SINGABLE_MAX_LYRICS_BYTES", id="too large"),
        pytest.param(
            SONGS["ko"].encode()[:-1], UnreadableInputError, "damaged", id="cut mid-character"
        ),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, error, cause):
    path = tmp_path / "song.txt"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(error, match=rf"song\.txt .*{cause}"):
        read_text(path, limits=Limits(max_lyrics_bytes=100))


def test_a_folder_is_not_text(tmp_path):
    with pytest.raises(UnreadableInputError, match="cannot be read"):
        read_text(tmp_path)
