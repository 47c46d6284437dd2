"""Names and detects languages."""

import re
from collections.abc import Sequence

from singable.errors import InvalidInputError
from singable.lyrics.model import UNDETERMINED

_NAMES = {"eng": "en", "english": "en", "kor": "ko", "korean": "ko"}


def normalise_language(value: str) -> str:
    name = re.split("[-_]", value.strip().lower())[0]
    if name in _NAMES:
        return _NAMES[name]
    if re.fullmatch("[a-z]{2,3}", name):
        return name
    raise InvalidInputError(f"unknown language {value!r}")


def detect_language(texts: Sequence[str]) -> str:
    import py3langid

    text = " ".join(texts).lower()
    if not any(letter.isalpha() for letter in text):
        return UNDETERMINED
    code = str(py3langid.classify(text[:2000])[0])
    return {"pcm": "en", "wuu": "zh", "yue": "zh"}.get(code, code)


def looks_romanised(texts: Sequence[str]) -> bool:
    return False
