"""Text to the lower-case tokens that the paper's annotators work on, and back."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

Tokens = tuple[str, ...]

_TOKEN = re.compile(r"\w+(?:['-]\w+|(?<=\d)[.,:]\d+)*(?:(?<=in)')?|\S")
_PLAIN_QUOTES = str.maketrans("’‘“”", "''\"\"")
_SENTENCE_START = re.compile(r"(?:^|[.!?] )\W*\w")
_SPACE_INSIDE = re.compile(r'" ([^"]*) "')
_SPACE_AT_MARK = re.compile(r" (?=[.,;:!?%)\]…])|(?<=[(\[$]) ")
_SPACE_IN_ELISION = re.compile(
    r"(?<=') (?=(?:t|tis|twas|twill|em|cause|til|bout)\b)", re.IGNORECASE
)


def tokens_of(text: str) -> Tokens:
    return tuple(_TOKEN.findall(text.translate(_PLAIN_QUOTES).lower()))


def usual_capitals(texts: Iterable[str]) -> dict[str, str]:
    """The usual spelling of each token that has capitals even inside a sentence."""
    counts: Counter[str] = Counter()
    for text in texts:
        written = _TOKEN.findall(text.translate(_PLAIN_QUOTES))
        counts.update(
            word for at, word in enumerate(written) if at and written[at - 1] not in ".!?"
        )
    usual = {word.lower(): word for word, _ in reversed(counts.most_common())}
    return {token: word for token, word in usual.items() if word != token}


def text_of(tokens: Sequence[str], capitals: Mapping[str, str]) -> str:
    """Join tokens into text, restoring capitals and the spacing around punctuation."""
    text = " ".join(capitals.get(token, token) for token in tokens)
    text = _SPACE_AT_MARK.sub("", _SPACE_INSIDE.sub(r'"\1"', text))
    text = _SPACE_IN_ELISION.sub("", text)
    return _SENTENCE_START.sub(lambda start: start[0].upper(), text)
