"""Score an annotator's answers against people's annotations."""

from collections import Counter
from collections.abc import Collection, Sequence
from importlib.util import find_spec
from statistics import fmean

from singable.annotation.model import AnnotationPair, Answer
from singable.errors import ModelUnavailableError
from singable.evaluation import annotation_metrics as metrics

LIBRARIES = ("sacrebleu", "nltk", "better_profanity")


def require_libraries() -> None:
    """Raise unless the libraries that the metrics need are installed."""
    if missing := [name for name in LIBRARIES if not find_spec(name)]:
        raise ModelUnavailableError(
            f"scoring annotations needs {missing[0]}: install Singable with its `annotation` extra"
        )


def summarise_answers(
    pairs: Sequence[AnnotationPair],
    answers: Sequence[Answer],
    swear_words: Collection[str] | None = None,
) -> dict[str, float]:
    """The paper's metrics of the answers. A declined line counts as an empty annotation."""
    lyrics, references = [p.excerpt.lyric for p in pairs], [p.annotation for p in pairs]
    outputs = [answer.text for answer in answers]
    bleu = metrics.bleu(outputs, references)
    texts = zip(lyrics, outputs, references, strict=True)
    swear_words = metrics.usual_swear_words() if swear_words is None else swear_words
    origins = Counter(answer.origin for answer in answers)
    return {
        "pairs": len(pairs),
        "retrieved": origins["retrieved"],
        "declined": origins["declined"],
        "bleu": round(bleu, 2),
        "ibleu": round(metrics.ibleu(bleu, metrics.bleu(outputs, lyrics)), 2),
        "meteor": round(metrics.meteor(outputs, references), 2),
        "sari": round(fmean(metrics.sari(lyric, out, [ref]) for lyric, out, ref in texts), 2),
        "length_ratio": round(metrics.length_ratio(outputs, lyrics), 2),
        "profanity_per_token": round(metrics.profanity_per_token(outputs, swear_words), 4),
        "meteor_synonyms": metrics.wordnet() is not None,
    }
