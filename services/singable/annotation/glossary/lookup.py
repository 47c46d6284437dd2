"""Looks a line's words up, longest term first."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from singable.annotation.glossary.entries import Entry, read_entries
from singable.annotation.model import Gloss

FOLDER = Path(__file__).parent
OURS = "Singable's glossary"
SOURCES = {"informal.txt": OURS, "wordnet.txt": "WordNet 3.0"}

_WORD = re.compile(r"'?\w+(?:['-]\w+)*'?")
_NEXT_WORD, _NEXT_NAME = re.compile(r" +'?\w"), re.compile(r" [A-Z][a-z]")
_DETERMINER = re.compile(r"\b(an?|the|my|your|his|our|their) \Z", re.IGNORECASE)
_DROPPED_G = re.compile(r"(?<=\win)'(?!\w)", re.IGNORECASE)
_INFORMAL = re.compile(
    r"\b(ain't|y'all|i'ma|imma|gon|finna|tryna|homie|yo|ayy|nigga|bitch|shit|\w*fuck\w*)(e?s)?\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Reading:
    """A text in plain words, and what was looked up for it."""

    plain: str
    glosses: tuple[Gloss, ...]


class Glossary:
    """The shipped entries. Threads may share one."""

    def __init__(self) -> None:
        spelled = read_entries(FOLDER / "spellings.txt", "")
        self._spellings = {word: one.plain for one in spelled for word in one.slots[0].spellings}
        self._by_first_word: dict[str, list[Entry]] = defaultdict(list)
        entries = (one for name in SOURCES for one in read_entries(FOLDER / name, SOURCES[name]))
        for entry in sorted(entries, key=lambda one: -len(one.slots)):
            for word in entry.slots[0].spellings:
                self._by_first_word[word].append(entry)

    def read(self, text: str, context: str = "") -> Reading:
        """The text in plain words. An ambiguous term needs slang in it or in its `context`."""
        is_informal = _is_informal(f"{text}\n{context}")
        text = _DROPPED_G.sub("g", _straight(text))
        parts: list[str] = []
        glosses: dict[str, Gloss] = {}
        done = 0
        for start, end, plain, entry in self._terms(text, ambiguous=is_informal):
            term, plain = text[start:end], self._respelled(plain)
            glosses.setdefault(term.lower(), Gloss(term, plain, entry.source))
            parts += self._respelled(text[done:start]), _in_case_of(term, plain)
            done = end
        for word in _WORD.findall(text):
            is_glossed = any(word in gloss.term.split() for gloss in glosses.values())
            if (spelled := self._spellings.get(word.lower())) and not is_glossed:
                glosses.setdefault(word.lower(), Gloss(word, spelled, OURS))
        return Reading("".join(parts) + self._respelled(text[done:]), tuple(glosses.values()))

    def _terms(self, text: str, *, ambiguous: bool) -> Iterator[tuple[int, int, str, Entry]]:
        """Each term's place in the text, its plain words, and its entry. None spans a line."""
        found = list(_WORD.finditer(text))
        words, done = [one[0].lower() for one in found], 0
        for at, word in enumerate(words):
            for entry in self._by_first_word.get(word, ()):
                some = words[at : at + len(entry.slots)]
                if not entry.fits(some) or (entry.is_ambiguous and not ambiguous):
                    continue
                own = [found[at + n] for n, slot in enumerate(entry.slots) if not slot.is_context]
                start, end = found[at].start(), found[at + len(some) - 1].end()
                if (
                    own[0].start() >= done
                    and text[start:end].lower() == " ".join(some)
                    and _is_in_place(entry, text[:start], text[end:])
                    and (entry.plain[0].isupper() or not _is_a_name(own[0], own[-1].end()))
                ):
                    done = own[-1].end()
                    yield own[0].start(), done, entry.plain_words(some), entry
                    break

    def _respelled(self, text: str) -> str:
        def standard(word: re.Match[str]) -> str:
            return _in_case_of(word[0], self._spellings.get(word[0].lower(), word[0]))

        return _WORD.sub(standard, text)


def _is_informal(text: str) -> bool:
    text = _straight(text)
    return bool(_DROPPED_G.search(text) or _INFORMAL.search(text))


def _is_in_place(entry: Entry, before: str, after: str) -> bool:
    """Whether the words around a term allow it the entry's sense."""
    is_a_noun = entry.slots[0].kind == "~" and _DETERMINER.search(before)
    is_late = entry.begins and _ends_in_a_word(before)
    return not (is_a_noun or is_late or (entry.ends and _NEXT_WORD.match(after)))


def _ends_in_a_word(text: str) -> bool:
    return text.rstrip(" ")[-1:].isalnum()


def _is_a_name(first: re.Match[str], end: int) -> bool:
    """Whether a term has a capital, and is inside a phrase or before another capital."""
    text = first.string
    if not first[0].istitle() or re.match(r"I\b", first[0]):
        return False
    return _ends_in_a_word(text[: first.start()]) or bool(_NEXT_NAME.match(text, end))


def _straight(text: str) -> str:
    return text.replace("’", "'").replace("‘", "'")


def _in_case_of(term: str, plain: str) -> str:
    return plain[0].upper() + plain[1:] if term.lstrip("'")[0].isupper() else plain
