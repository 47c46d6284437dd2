"""The paper's measures of annotations. All but the length ratio and profanity are out of 100."""

import logging
import os
import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from importlib.resources import files
from io import StringIO
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from singable.annotation.tokenisation import Tokens, tokens_of

log = logging.getLogger(__name__)

Score = TypeVar("Score", float, Any)

ADEQUACY = 0.9  # iBLEU's weight on the reference; the rest counts against copying the lyric.
DEBIAN_WORDNET = "/usr/share/wordnet"
LEXICOGRAPHER_FILES = 45


def bleu(outputs: Sequence[str], references: Sequence[str], tokenizer: str = "13a") -> float:
    """sacreBLEU's corpus BLEU, lower-cased."""
    from sacrebleu.metrics.bleu import BLEU

    scorer = BLEU(lowercase=True, force=True, tokenize=tokenizer)
    return float(scorer.corpus_score(outputs, [references]).score)


def ibleu(to_reference: Score, to_lyric: Score) -> Score:
    return ADEQUACY * to_reference - (1 - ADEQUACY) * to_lyric


def meteor(outputs: Sequence[str], references: Sequence[str]) -> float:
    """The mean of NLTK's METEOR."""
    from nltk.translate.meteor_score import single_meteor_score

    synonyms = wordnet() or _NoSynonyms()
    return 100 * fmean(
        single_meteor_score(tokens_of(reference), tokens_of(output), wordnet=synonyms)
        for output, reference in zip(outputs, references, strict=True)
    )


def sari(lyric: str, output: str, references: Sequence[str]) -> float:
    """SARI of one text (Xu et al., 2016): F1 of adding and keeping, precision of deleting."""
    texts = [tokens_of(text) for text in (lyric, output, *references)]
    scores = []
    for order in range(1, 5):
        given, written, *each = (_ngrams(text, order) for text in texts)
        wanted = sum(each, Counter())
        given, written = (_times(counts, len(references)) for counts in (given, written))
        kept, deleted = given & written, given - written
        added, to_add = written.keys() - given.keys(), wanted.keys() - given.keys()
        well_added = len(added & to_add)
        scores += [
            _f1(_share(kept & wanted, kept), _share(kept & wanted, given & wanted)),
            _share(deleted - wanted, deleted),
            _f1(well_added / max(len(added), 1), well_added / max(len(to_add), 1)),
        ]
    return 100 * fmean(scores)


def length_ratio(outputs: Sequence[str], lyrics: Sequence[str]) -> float:
    written, given = (sum(len(tokens_of(text)) for text in texts) for texts in (outputs, lyrics))
    return written / given


def profanity_per_token(outputs: Sequence[str], swear_words: Collection[str]) -> float:
    tokens = [token for text in outputs for token in tokens_of(text)]
    return sum(re.sub("'s?$", "", token) in swear_words for token in tokens) / max(len(tokens), 1)


def usual_swear_words() -> set[str]:
    listed = files("better_profanity") / "profanity_wordlist.txt"
    return set(listed.read_text(encoding="utf-8").lower().splitlines())


@cache
def wordnet() -> Any:
    """A WordNet that is installed on the system, or else NLTK's download, or else None."""
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class SystemWordNet(WordNetCorpusReader):  # type: ignore[misc]
        def open(self, file: str) -> Any:
            if file == "lexnames":  # Debian leaves it out, and synonyms do not depend on it.
                return StringIO("".join(f"{n} file{n} 0\n" for n in range(LEXICOGRAPHER_FILES)))
            return super().open(file)

        def map_wn(self, version: str = "") -> None:
            """Does nothing: the map to NLTK's own copy is needed only for other languages."""

    folder = Path(os.environ.get("WNSEARCHDIR") or DEBIAN_WORDNET)
    if (folder / "index.noun").is_file():
        nltk.data.path.append(str(folder))
        with warnings.catch_warnings(action="ignore"):  # It warns that it has only English.
            return SystemWordNet(str(folder), None)
    try:
        nltk.corpus.wordnet.ensure_loaded()
    except LookupError:
        log.warning(
            "METEOR matches no synonyms without WordNet: install wordnet-base, "
            "or run `python -m nltk.downloader wordnet`"
        )
        return None
    return nltk.corpus.wordnet


class _NoSynonyms:
    def synsets(self, word: str) -> list[Any]:
        return []


def _ngrams(text: Tokens, order: int) -> Counter[Tokens]:
    return Counter(text[at : at + order] for at in range(len(text) - order + 1))


def _times(counts: Counter[Tokens], factor: int) -> Counter[Tokens]:
    return Counter({ngram: count * factor for ngram, count in counts.items()})


def _share(part: Counter[Tokens], whole: Counter[Tokens]) -> float:
    return fmean(part[ngram] / count for ngram, count in whole.items()) if whole else 0


def _f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision + recall else 0
