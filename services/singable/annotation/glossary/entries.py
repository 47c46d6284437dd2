"""The glossary's entries: a pattern of words, and the plain words for it. See informal.txt."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from singable.annotation.glossary.inflection import plural, verb_forms

_PRONOUNS = {
    "one's": ("my", "your", "his", "her", "our", "their", "ya", "yo", "yo'"),
    "sb": ("me", "you", "him", "her", "us", "them", "ya", "'em"),
}


@dataclass(frozen=True, slots=True)
class Slot:
    """One word of a pattern: each of its `spellings`, with the number of its form.

    `kind` is the mark that the plain words refer to it by. One that `is_context` is not replaced.
    """

    kind: str
    spellings: Mapping[str, int]
    is_context: bool


@dataclass(frozen=True, slots=True)
class Entry:
    """One sense of a term. If it `is_ambiguous`, the same words have a literal sense too.

    It may have that sense only where it `begins` a phrase, or `ends` one.
    """

    slots: tuple[Slot, ...]
    plain: str
    source: str
    is_ambiguous: bool
    begins: bool
    ends: bool

    def fits(self, words: Sequence[str]) -> bool:
        """Whether these lower-case words begin with the pattern."""
        pairs = zip(words, self.slots, strict=False)
        return len(words) >= len(self.slots) and all(word in one.spellings for word, one in pairs)

    def plain_words(self, words: Sequence[str]) -> str:
        """The plain words for those that it fits, with their tense, number and pronouns."""
        pairs = [pair for pair in zip(self.slots, words, strict=False) if not pair[0].is_context]
        forms = {slot.kind: slot.spellings[word] for slot, word in pairs}
        given = {slot.kind: word for slot, word in pairs}

        def inflected(word: str) -> str:
            if word.startswith("~"):
                return verb_forms(word[1:])[forms["~"]]
            if word.endswith("+"):
                return plural(word[:-1]) if forms["+"] else word[:-1]
            return given.get(word, word)

        return " ".join(map(inflected, self.plain.split()))


def read_entries(path: Path, source: str) -> Iterator[Entry]:
    for line in path.read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            pattern, plain = line.removeprefix("? ").split(" = ", 1)
            slots = tuple(map(_slot, pattern.strip("^.").split()))
            yield Entry(slots, plain, source, line[0] == "?", pattern[0] == "^", pattern[-1] == ".")


def _slot(written: str) -> Slot:
    bare = written.strip("[]")
    words = bare.removeprefix("~").split("/")
    if bare in _PRONOUNS:
        kind, forms = bare, [tuple(_PRONOUNS[bare])]
    elif bare.startswith("~"):
        kind, forms = "~", list(map(verb_forms, words))
    elif "+" in bare:
        kind = "+"
        forms = [(one[:-1], plural(one[:-1])) if "+" in one else (one,) for one in words]
    else:
        kind, forms = "$" if len(words) > 1 else "", [(word,) for word in words]
    # Where two forms are spelled alike, as `put` is, the first counts.
    spellings = {word: form for each in forms for form, word in reversed(list(enumerate(each)))}
    return Slot(kind, spellings, written != bare)
