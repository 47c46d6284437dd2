"""Choose the instruction model: candidates as they come, on a sample of Genius's dev pairs.

Overlap with long commentary says little about being right, so each also explains the lines of
expected_words.tsv. Those are ours, with model-labelled words that a right answer would use.
Chat models run as shipped. T5 has no graph here, and runs in torch with the same question.
"""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from benchmarks.annotation.annotators import as_shipped, sampled
from singable.annotation.instruction import DEFAULT_MODEL, conversation
from singable.annotation.model import Answer, Excerpt
from singable.annotation.pairs import read_annotated
from singable.evaluation.annotation import summarise_answers
from singable.models.generation import Decoding
from singable.terminal import prepare_terminal
from singable_export.hub import fetch
from singable_export.shipped.data import arguments

CANDIDATES = [
    "google/flan-t5-small",
    "google/flan-t5-base",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    DEFAULT_MODEL,
]


def t5_answers(name: str, excerpts: Sequence[Excerpt]) -> list[Answer]:
    tokenizer: Any = AutoTokenizer.from_pretrained(fetch(name))
    model: Any = AutoModelForSeq2SeqLM.from_pretrained(fetch(name))
    questions = [conversation(excerpt, [])[0] for excerpt in excerpts]
    written = model.generate(
        **tokenizer(questions, padding=True, return_tensors="pt"),
        max_new_tokens=Decoding().most_tokens,
        no_repeat_ngram_size=Decoding().no_repeat,
    )
    return [Answer(text) for text in tokenizer.batch_decode(written, skip_special_tokens=True)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("models", nargs="*", default=CANDIDATES)
    parser.add_argument("--pairs", type=int, default=20)
    options = parser.parse_args()
    prepare_terminal()
    dev = read_annotated(options.data / "annotations/genius/dev.jsonl")
    pairs = sampled(dev, options.pairs)
    table = Path(__file__).with_name("expected_words.tsv").read_text(encoding="utf-8")
    expected = dict(row.split("\t") for row in table.splitlines())
    figures = {}
    for name in options.models:
        answer = t5_answers if "t5" in name else as_shipped
        figures[name] = summarise_answers(pairs, answer(name, [pair.excerpt for pair in pairs]))
        texts = [one.text for one in answer(name, [Excerpt(line) for line in expected])]
        figures[name]["with_expected_words"] = sum(
            map(bool, map(re.search, expected.values(), texts))
        )
        print(name, figures[name], file=sys.stderr)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
