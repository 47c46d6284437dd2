"""Similarity of sound, which finds one text in two scripts.

The line encoder cannot read romanised words, and trigrams cannot see across scripts. So Hindi in
Latin letters, Serbian in Cyrillic and Chinese in its other characters are compared by sound.
"""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from singable.lyrics.romanisation import OTHER_SCRIPT, sound_key
from singable.matching.trigrams import BUCKETS, Trigrams, trigram_similarity

Floats = NDArray[np.float32]

# A song in one of these is not another script's romanisation, which spares most pairs the work.
_NEVER_ROMANISED = frozenset({"en", "es", "de", "fr", "it", "pt"})
_HAN = re.compile("[\u3400-\u9fff]")
_EQUAL_RARITY = np.ones(BUCKETS, dtype=np.float32)
_CHANCE, _SAME = 0.4, 0.9  # Cosines of sound keys' trigrams.
_ALIKE = 0.7
_SHORTEST_KEY = 8
_FEWEST_ALIKE, _ALIKE_SHARE = 2, 0.25  # Of the shorter side's lines.
_CHINESE_ALIKE = 0.5  # The encoder reads both kinds of characters, so it says where to look.


def sound_similarity(
    ours: Sequence[str], theirs: Sequence[str], languages: tuple[str, str], meaning: Floats
) -> Floats | None:
    """How alike each two lines sound, if the songs are one text in two scripts. Otherwise None."""
    if not _may_be_respelled(ours, theirs, languages, meaning):
        return None
    keys = [list(map(sound_key, texts)) for texts in (ours, theirs)]
    cosines = trigram_similarity(Trigrams.of(keys[0]), Trigrams.of(keys[1]), _EQUAL_RARITY)
    # Lines that are spelled alike, such as a hook in English, show nothing.
    rows, columns = np.nonzero(cosines >= _ALIKE)
    alike = {
        (row, column)
        for row, column in zip(rows[:10_000].tolist(), columns.tolist(), strict=False)
        if len(keys[0][row]) >= _SHORTEST_KEY and _is_respelled(ours[row], theirs[column])
    }
    count = min(len({row for row, _ in alike}), len({column for _, column in alike}))
    if count < max(_FEWEST_ALIKE, _ALIKE_SHARE * min(cosines.shape)):
        return None
    return np.interp(cosines, (_CHANCE, _SAME), (0, 1)).astype(np.float32)


def _may_be_respelled(
    ours: Sequence[str], theirs: Sequence[str], languages: tuple[str, str], meaning: Floats
) -> bool:
    if _NEVER_ROMANISED.intersection(languages):
        return False
    if {"zh", "yue"}.issuperset(languages) and _HAN.search(ours[0]) and _HAN.search(theirs[0]):
        return bool(np.count_nonzero(meaning > _CHINESE_ALIKE) >= _FEWEST_ALIKE)
    return _is_latin(ours) != _is_latin(theirs)


def _is_latin(texts: Sequence[str]) -> bool:
    return sum(bool(OTHER_SCRIPT.search(text)) for text in texts) * 10 < len(texts)


def _is_respelled(one: str, other: str) -> bool:
    return set(OTHER_SCRIPT.findall(one)) != set(OTHER_SCRIPT.findall(other))
