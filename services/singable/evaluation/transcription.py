"""Score transcripts against true lyrics with alt-eval, as the Jam-ALT benchmark does."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from singable.engine import Engine
from singable.errors import InvalidInputError, ModelUnavailableError
from singable.evaluation.rows import map_rows
from singable.lyrics import parse_lyrics
from singable.sources import Failure, Source

_EDITS = ("substitutions", "deletions", "insertions")
_LINE_FIGURES = {"line_precision": "P_line", "line_recall": "R_line", "line_f1": "F1_line"}


@dataclass(frozen=True, slots=True)
class Hearing:
    """A recording's true lyrics in their language, and the lines that were heard."""

    reference: str
    language: str
    heard: Sequence[str]


def hear_labelled(
    engine: Engine, manifest: str, detect_language: bool, on_failure: Callable[[Failure], None]
) -> Iterator[Hearing]:
    """Transcribe each row's `audio`, and pair the transcript with the row's `lyrics`."""
    _alt_eval()  # Fail before the slow work if it is not installed.
    hear = partial(_hear, engine, detect_language=detect_language)
    return map_rows(engine, "Transcribing", [manifest], hear, on_failure)


def summarise_hearings(hearings: Sequence[Hearing]) -> dict[str, float | None]:
    """Word error rate and line-break scores, or None where they are undefined.

    They are taken over all the words together, so a long song counts for more.
    """
    if not hearings:
        return {"recordings": 0} | dict.fromkeys(("words", "wer", *_EDITS, *_LINE_FIGURES))
    scores = _alt_eval().compute_metrics(
        [hearing.reference for hearing in hearings],
        ["\n".join(hearing.heard) for hearing in hearings],
        [_tokenizer_language(hearing.language) for hearing in hearings],
    )
    return {
        "recordings": len(hearings),
        "words": scores["hits"] + scores["substitutions"] + scores["deletions"],
        "wer": round(scores["WER"], 4),
        **{name: scores[name] for name in _EDITS},
        **{
            name: None if math.isnan(scores[key]) else round(scores[key], 4)
            for name, key in _LINE_FIGURES.items()
        },
    }


def _hear(engine: Engine, source: Source, detect_language: bool) -> Hearing:
    if not source.audio:
        raise InvalidInputError(f"{source.id} has no `audio` to transcribe")
    reference = source.lyrics or ""
    true = parse_lyrics(reference, source.language, engine.settings.limits)
    if not (texts := [line.text for line in true.lines]):
        raise InvalidInputError(f"{source.id} has no `lyrics` to score a transcript against")
    # Plain lyrics are scored as they stand, stanza breaks and all, like published figures.
    if " ".join(texts).split() != reference.split():
        reference = "\n".join(texts)
    heard = engine.lyrics(
        replace(source, language=None) if detect_language else source, use="audio"
    )
    return Hearing(reference, true.language, [line.text for line in heard.lines])


def _tokenizer_language(language: str) -> str:
    """A two-letter code, as alt-eval requires. It only decides how apostrophes are split."""
    code = language.partition("-")[0]
    return code if len(code) == 2 else "en"


def _alt_eval() -> Any:
    try:
        import alt_eval
    except ImportError as error:
        raise ModelUnavailableError(
            "scoring transcripts needs alt-eval: pip install 'singable[evaluation]'"
        ) from error
    return alt_eval
