import pytest

from singable.lyrics.parsing import parse_lines

ENGLISH = [
    "Paper boats are sailing down the lane",
    "Carry all my letters through the rain",
    "Nobody is waiting at the sea",
    "Still I fold another two or three",
]
CHINESE = ["纸船顺着小巷慢慢漂向远方，", "带着我的信穿过清晨的雨。", "没有人在海边等着它到来，"] * 2


def texts(source):
    return [line.text for line in parse_lines(source)]


@pytest.mark.parametrize(
    ("lines", "glue"),
    [
        pytest.param(ENGLISH, " ", id="capitals"),
        pytest.param([f"{line.lower()}," for line in ENGLISH], " ", id="commas"),
        pytest.param([line.lower() for line in ENGLISH], " / ", id="slashes"),
        pytest.param(ENGLISH, "", id="breaks deleted outright"),
        pytest.param(ENGLISH, " [Chorus] ", id="labels"),
        pytest.param(CHINESE, "", id="Chinese punctuation"),
    ],
)
def test_a_paragraph_gets_its_lines_back(lines, glue):
    assert texts(glue.join(lines)) == lines


@pytest.mark.parametrize(
    ("paragraph", "glue"),
    [
        pytest.param(" ".join(ENGLISH * 3).lower(), " ", id="English"),
        pytest.param(" ".join(["종이배가 골목을 따라 흘러가"] * 12), " ", id="Korean"),
        pytest.param("纸船顺着小巷慢慢漂向远方" * 12, "", id="Chinese"),
        pytest.param("เรือกระดาษลอยไปตามน้ำ" * 12, "", id="Thai"),
        pytest.param("Title: Boats " + " ".join(ENGLISH * 2), " ", id="opening with a credit"),
    ],
)
def test_a_paragraph_without_hints_is_cut_by_length_and_loses_nothing(paragraph, glue):
    lines = texts(paragraph)
    assert glue.join(lines) == paragraph
    assert all(5 <= len(line) <= 72 for line in lines)


def test_a_long_written_line_among_others_stays_whole():
    long_line = " ".join(ENGLISH[:3])
    assert texts(f"{long_line}\nMorning rain") == [long_line, "Morning rain"]


def test_pieces_share_their_row_s_time():
    lines = parse_lines(f"[00:10.00]{' '.join(ENGLISH)}\n[00:30.00]")
    assert (len(lines), lines[0].start, lines[-1].end) == (4, 10, 30)
    assert [line.end for line in lines[:-1]] == [line.start for line in lines[1:]]
