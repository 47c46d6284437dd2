import json

import pytest

from singable.errors import InvalidInputError
from singable.sources.pairs import read_pairs

ROW = {"line_a": "Por la mañana", "lang_a": "es", "line_b": "Morning rain", "lang_b": "en"}
SAVED = {
    "plain.jsonl": json.dumps(ROW).encode(),
    "windows.jsonl": f"# pairs\r\n{json.dumps(ROW, ensure_ascii=False)}\r\n".encode("cp1252"),
    "array.json": json.dumps([ROW | {"line_b": "Morning\xa0 rain\u200b"}], indent=2).encode(),
    "excel.csv": "Pairs\nLINE_A;Lang_A;line_b;lang_b\nPor la mañana;Spanish;Morning rain;EN".encode(
        "utf-16"
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_pairs_are_the_same_however_they_were_saved(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    [pair] = read_pairs(tmp_path / name)
    assert (pair.a.text, pair.a.language, pair.a.syllables) == ("Por la mañana", "es", 5)
    assert (pair.b.text, pair.b.language) == ("Morning rain", "en")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (ROW | {"line_b": " "}, "'line_b'"),
        (ROW | {"lang_a": None}, "'lang_a'"),
        (ROW | {"lang_a": "no such"}, "unknown language"),
        ("words", "not a pair"),
    ],
)
def test_a_bad_pair_is_named_by_its_row(tmp_path, row, cause):
    (tmp_path / "a.jsonl").write_text(f"{json.dumps(ROW)}\n{json.dumps(row)}\n")
    with pytest.raises(InvalidInputError, match=f"row 2: .*{cause}"):
        read_pairs(tmp_path / "a.jsonl")
