"""English syllables from spelling."""

import re
from functools import lru_cache


@lru_cache(maxsize=65536)
def count_word(word: str) -> int:
    extra = len(re.findall(r"[^aeiouy']n't|[aeiouy]in[g']|[^cgstln]i[ao]", word))
    word = re.sub(r"'(?:re|ve)$|^ev(?=ery)", "", word).replace("'", "")
    word = re.sub(r"(?<=[aeiouy][^aeiouy])e(?=ly$|ful|less|ness|ment|thing|times?$)", "", word)
    if not re.search(r"[^aeiouylr]le[sd]?$|[td]ed$|(?:[scgzx]|[cs]h)es$", word):
        word = re.sub(r"(?<=[^aeiouy])e[sd]?$", "", word)
    return max(1, len(re.findall("[aeiouy]+", word))) + extra if word else 0
