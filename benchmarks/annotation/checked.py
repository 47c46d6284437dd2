"""A candidate annotator: an instruction model's paraphrase, dropped unless a check bears it out."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from singable.annotation.glossary import Glossary
from singable.annotation.model import Answer, Excerpt
from singable.engine.runtime import Runtime
from singable.models.backend import open_generator
from singable.models.generation import Decoding
from singable.settings import load_settings
from singable_export.hub import fetch

WRITER, JUDGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct", "facebook/bart-large-mnli"
LEAST_ENTAILMENT = 0.8
TASK = "Rewrite this lyric in plain, literal English. Keep its point of view, and add nothing."
EXAMPLE = "My heart is a paper boat in the rain", "I feel fragile and easily hurt."

_NAME_OR_NUMBER = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+|\d+")


def checked_answers(excerpts: Sequence[Excerpt], *, neighbours: bool) -> Iterator[Answer]:
    """The model is given the line with its slang looked up, and perhaps its `neighbours`."""
    runtime, glossary = Runtime(load_settings()), Glossary()
    writer = open_generator(runtime.settings, runtime.cache, WRITER, None)
    tokenizer: Any = AutoTokenizer.from_pretrained(fetch(JUDGE))
    judge: Any = AutoModelForSequenceClassification.from_pretrained(fetch(JUDGE))
    for excerpt in excerpts:
        plain = glossary.read(excerpt.lyric, f"{excerpt.before}\n{excerpt.after}").plain
        line = ". ".join(dict.fromkeys(plain.splitlines()))
        context = f"Before: {excerpt.before}\nAfter: {excerpt.after}\n" if neighbours else ""
        turns = [f"{TASK}\nLyric: {EXAMPLE[0]}", EXAMPLE[1], f"{context}Lyric: {line}", ""]
        [text] = writer.generate([turns], Decoding(most_tokens=48, no_repeat=0))
        with torch.no_grad():
            odds = judge(**tokenizer(line, text, return_tensors="pt")).logits.softmax(dim=1)
        is_entailed = odds[0, judge.config.label2id["entailment"]] >= LEAST_ENTAILMENT
        has_news = any(one.lower() not in line.lower() for one in _NAME_OR_NUMBER.findall(text))
        yield Answer(text.strip() if is_entailed and not has_news else "")
