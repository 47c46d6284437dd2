"""Make the glossary's list of idioms and informal words from a copy of WordNet 3.0.

    python scripts/wordnet_idioms.py FOLDER    # which holds data.noun and the others

Only terms with a single sense are kept, so that a look-up cannot choose the wrong one: phrases of
three words or more, and what WordNet marks as slang or colloquial.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from singable.annotation.glossary.lookup import FOLDER

INFORMAL = {"slang", "colloquialism"}
LONGEST_MEANING = 6  # Words.
# These begin phrases that a song mostly means word by word.
LITERAL = re.compile(
    r"(be|have|do|go|get|come|make|take|let|put|set|step|look|see|waste|paint|a|all|the|one|hundred"
    r"|and|as|not|when|good|you|across|at|by|down|for|from|in|of|on|out|to|up) "
)


class Synset(NamedTuple):
    offset: str
    part: str
    words: list[str]
    usages: list[str]
    definition: str


def synsets(folder: Path) -> Iterator[Synset]:
    for part in ("noun", "verb", "adj", "adv"):
        for line in (folder / f"data.{part}").read_text(encoding="utf-8").splitlines():
            if not line.startswith(" "):
                head, _, gloss = line.partition(" | ")
                offset, _, _, count, *rest = head.split()
                words = [re.sub(r"\(.*", "", one) for one in rest[: 2 * int(count, 16) : 2]]
                usages = re.findall(r";u (\d+) n 0000", head)
                definition = re.sub(r"\(.*?\)", "", gloss).partition(";")[0].strip()
                yield Synset(
                    offset, part, [one.replace("_", " ") for one in words], usages, definition
                )


def entries(every: list[Synset]) -> Iterator[str]:
    senses = Counter(word.lower() for one in every for word in one.words)
    informal = {one.offset for one in every if one.part == "noun" and INFORMAL & set(one.words)}
    for one in every:
        meaning = re.sub("^(an?|the|to) ", "", one.definition)
        if not re.fullmatch(rf"[a-z]+( [a-z]+){{0,{LONGEST_MEANING - 1}}}", meaning):
            continue
        if re.search("^used|slang|colloquial|informal|terms? for|name|^(very|extremely)$", meaning):
            continue
        for word in one.words:
            is_idiom = one.part != "noun" and word.count(" ") >= 2 and not LITERAL.match(word)
            is_rare = len(word) > 4 and " " not in word and not word.endswith(("ed", "ing"))
            is_informal = informal & set(one.usages) and one.part != "adv" and is_rare
            if senses[word] == 1 and re.fullmatch("[a-z' -]+", word) and (is_idiom or is_informal):
                inflects = "~" if one.part == "verb" else ""
                yield f"{inflects}{word} = {inflects}{meaning}"


def main() -> None:
    folder = Path(sys.argv[1])
    opening = (folder / "data.verb").read_text(encoding="utf-8").splitlines()
    licence = [re.sub(r"^ +\d+", "#", line).rstrip() for line in opening if line.startswith(" ")]
    lines = [
        "# Made by scripts/wordnet_idioms.py.",
        "#",
        *licence,
        *sorted(entries([*synsets(folder)])),
    ]
    (FOLDER / "wordnet.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
