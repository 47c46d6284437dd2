"""Splits a line by script and gives each part to the rules that fit it."""

import re
import unicodedata

from singable.lyrics.syllables import english

_LATIN_WORD = re.compile(r"[a-zß-öø-ɏ']+")
_V = "aeiouyàáâãäåæèéêëìíîïòóôõöøùúûüýœěůőűąę"


def count_syllables(text: str, language: str) -> int:
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    words = _LATIN_WORD.findall(text)
    total: float = len(re.findall("[가-힣]|[аеёиоуыэюяіїє]", text))
    total += len(re.findall("(?![ぁぃぅぇぉゃゅょァィゥェォャュョ])[ぁ-ゖァ-ヺー]", text))
    total += len(re.findall("[一-鿿々]", text)) * (1.7 if language == "ja" else 1)
    total += sum(2 * len(digits) - 1 for digits in re.findall(r"\d+", text))
    joined = " ".join(words)
    if language in ("en", "und", "ko", "ja", "zh", "ru"):
        total += sum(english.count_word(word) for word in words)
    elif language == "de":
        total += len(re.findall(f"qu[{_V}]i?|ei|ai|ey|au|äu|eu|ie|aa|ee|oo|[{_V}]", joined))
    elif language == "fr":
        joined = re.sub(rf"(?<=[^ ][^ ])e(?= h?[{_V}])", "", joined)
        total += len(re.findall(f"é|[{_V.replace('é', '')}]+é?", joined))
    elif language in ("es", "it", "pt"):
        joined = re.sub(f"(?<=[{_V}]) h?(?=[aeiouáéíóúè]|y )", "", joined)
        total += len(re.findall(f"[{_V}]+", joined)) + len(re.findall("í[aeo]|[ae]í", joined))
    else:
        total += len(re.findall(f"[{_V}]+", joined))
        if language in ("cs", "sk"):
            total += len(re.findall(f"[^{_V} ][rl](?![{_V}])", joined))
    if not total:
        total = sum(letter.isalpha() for letter in text) / 2
    return max(round(total), int(any(letter.isalnum() for letter in text)))
