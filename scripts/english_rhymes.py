"""Make the table of English rhymes from a copy of the CMU Pronouncing Dictionary.

    python scripts/english_rhymes.py FOLDER    # which holds cmudict.dict and its LICENSE

Only the word ends that change the answer are kept. Each word of the dictionary still gets its own
sound, and any other word gets that of the words that end most like it.
"""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from singable.analysis.rhyme import english


def rhyming_sounds(phones: list[str]) -> Iterator[str]:
    vowels = [at for at, phone in enumerate(phones) if phone[-1].isdigit()]
    if not vowels:
        return
    stress = max((at for at in vowels if phones[at][-1] != "0"), default=vowels[-1])
    main = max((at for at in vowels if phones[at][-1] == "1"), default=stress)
    if vowels[-2:] == [main, stress]:  # Window and rainbow rhyme from either syllable.
        starts = [main, stress]
    elif stress in vowels[-2:]:
        starts = [stress]
    else:  # Two syllables after the stress, the last is sung strongly: eternity, free.
        starts = [vowels[-1]]
    for start in starts:
        sounds = [phone.rstrip("012") for phone in phones[start:]]
        # Unstressed, these two are one vowel.
        end = " ".join(sounds[:1] + ["AH" if sound == "IH" else sound for sound in sounds[1:]])
        yield end.replace("IY R", "IH R").replace("UW R", "UH R")  # Here and dear.


def read_dictionary(path: Path) -> dict[str, str]:
    ways: dict[str, list[list[str]]] = defaultdict(list)
    for row in path.read_text(encoding="utf-8").splitlines():
        entry, *phones = row.partition("#")[0].split()
        if re.fullmatch("[a-z][a-z']*", word := entry.partition("(")[0]):
            ways[word].append(phones)
    sounds = {}
    for word, spoken in ways.items():
        # At the end of a line, "to" and "her" are not mumbled.
        clear = [phones for phones in spoken if any(phone[-1] == "1" for phone in phones)]
        if found := {sound for phones in clear or spoken for sound in rhyming_sounds(phones)}:
            sounds[english.WORD_START + word] = "|".join(sorted(found))
    return sounds


def telling_ends(
    words: dict[str, str], end: str = "", known: str = ""
) -> Iterator[tuple[str, str]]:
    """Of words that all have this end, and would otherwise get the sound `known`."""
    counts = Counter(words.values())
    usual, count = counts.most_common(1)[0]
    if end and count > counts[known] and (count > 1 or len(words) == 1):
        yield end, (known := usual)
    if set(counts) != {known}:
        longer: dict[str, dict[str, str]] = defaultdict(dict)
        for word, sound in words.items():
            longer[word[-len(end) - 1 :]][word] = sound
        for longer_end, group in sorted(longer.items()):
            yield from telling_ends(group, longer_end, known)


def main() -> None:
    folder = Path(sys.argv[1])
    endings = defaultdict(list)
    for end, sound in telling_ends(read_dictionary(folder / "cmudict.dict")):
        endings[sound].append(end)
    table = {
        "source": "Derived from the CMU Pronouncing Dictionary by scripts/english_rhymes.py",
        "licence": (folder / "LICENSE").read_text(encoding="utf-8").splitlines(),
        "endings": {sound: " ".join(ends) for sound, ends in sorted(endings.items())},
    }
    target = Path(english.__file__).with_suffix(".json")
    target.write_text(json.dumps(table, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
