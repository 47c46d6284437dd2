"""Every annotator, and the unchanged input, on the test pairs of both annotation sets.

Trained annotators and their answers are kept in --work, so a run can be resumed, or shared with
a GPU: `--device cuda --only ROW...` trains there, and decodes in torch.
"""

import json
import random
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from singable import Engine
from singable.annotation.instruction import DEFAULT_MODEL, InstructionAnnotator
from singable.annotation.loading import instruction_setup
from singable.annotation.model import AnnotationPair, Annotator, Answer, Excerpt
from singable.annotation.pairs import read_annotated
from singable.annotation.saved import MANIFEST, read_manifest
from singable.annotation.seq2seq import Seq2SeqAnnotator
from singable.evaluation.annotation import summarise_answers
from singable.evaluation.annotation_metrics import bleu
from singable.files import atomic_write
from singable.terminal import prepare_terminal, progress
from singable_export.hub import fetch
from singable_export.shipped.data import arguments

T = TypeVar("T")

# Each row's arguments of `singable-export train-annotator`.
SHARED = {
    "unchanged": "",
    "retrieval": "retrieval --least-similarity 0",
    "retrieval-declining": "retrieval",
    "phrases": "phrases",
    "seq2seq-small": "seq2seq",
    "seq2seq-paper": "seq2seq --size paper",
    "out-of-the-box": "",
    "examples-only": "instruction --epochs 0",
}
ROWS = {
    "shakespeare": SHARED
    | {
        "fine-tuned": "instruction --batch-size 64 --tune-for bleu",
        "fine-tuned-bare": "instruction --bare --epochs 1 --most-pairs 8000 --batch-size 8 "
        "--tune-for bleu",
    },
    "genius": SHARED
    | {
        "phrases-ibleu": "phrases --tune-for ibleu",
        "seq2seq-sentences": "seq2seq --size paper --sentences",
        "fine-tuned": "instruction --batch-size 16 --epochs 3",
    },
}


def sampled(items: list[T], most: int | None) -> list[T]:
    """A sample of at most `most`, taken at the same positions in any list of that length."""
    return random.Random(0).sample(items, most) if most and most < len(items) else items


def train(row: str, data: Path, folder: Path, model: str, device: str) -> None:
    kind, *options = row.split()
    if kind != "retrieval":
        options = ["--dev", str(data / "dev.jsonl"), *options]
    if kind in ("seq2seq", "instruction"):
        options += ["--device", device, *(["--model", model] if kind == "instruction" else [])]
    command = ["train-annotator", kind, str(data / "train.jsonl"), "--output", str(folder)]
    subprocess.run([sys.executable, "-m", "singable_export", *command, *options], check=True)


def as_shipped(name: str | None, excerpts: Sequence[Excerpt]) -> list[Answer]:
    """The annotator's answers, decoded as `singable annotate` decodes them."""
    with Engine.open(annotator=name, progress=progress) as engine:
        return list(engine.explain(excerpts))


def in_torch(name: str, device: str) -> Annotator | None:
    """The annotator with its network in torch, or None if it has no network."""
    from singable_export.annotation.chat_model import ChatModel
    from singable_export.annotation.seq2seq_training import load_network

    if setup := instruction_setup(name):
        model = ChatModel(fetch(setup.model), device)
        if setup.adapter:
            model.load_adapter(setup.adapter)
        return InstructionAnnotator(setup, lambda: model)
    if read_manifest(Path(name))["kind"] == Seq2SeqAnnotator.name:
        return Seq2SeqAnnotator.load(Path(name), load_network(Path(name), device))
    return None


def answer(name: str | None, pairs: Sequence[AnnotationPair], device: str) -> dict[str, Any]:
    excerpts, decoded = [pair.excerpt for pair in pairs], "as shipped"
    if name is None:
        answers = [Answer(excerpt.lyric) for excerpt in excerpts]
    elif device == "cuda" and (annotator := in_torch(name, device)):
        answers, decoded = list(annotator.explain(excerpts)), "torch on a GPU"
    else:
        answers = as_shipped(name, excerpts)
    return {"decoded": decoded, "answers": [asdict(one) for one in answers]}


def saved_answers(path: Path) -> tuple[str, list[Answer]]:
    saved = json.loads(path.read_text(encoding="utf-8"))
    return saved["decoded"], TypeAdapter(list[Answer]).validate_python(saved["answers"])


def bleu_on_own_tokens(pairs: Sequence[AnnotationPair], answers: Sequence[Answer]) -> float:
    """BLEU on the Shakespeare set's own tokens, with spaces before punctuation, as is usual."""
    outputs = [re.sub(r"(?<=\w)([.,;:!?])(?= |$)", r" \1", answer.text) for answer in answers]
    return round(bleu(outputs, [pair.annotation for pair in pairs], "none"), 2)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--only", nargs="+", metavar="SET/ROW", help="Such as genius/phrases.")
    parser.add_argument("--pairs", type=int, help="Answer and score a sample of so many.")
    parser.add_argument("--options", default="", help="More for training, such as '--epochs 2'.")
    parser.add_argument("--no-scores", action="store_true", help="Only train and answer.")
    options = parser.parse_args()
    prepare_terminal()
    figures = {}
    for key in options.only or [f"{name}/{row}" for name in ROWS for row in ROWS[name]]:
        name, row = key.split("/")
        data, folder = options.data / "annotations" / name, options.work / "annotation" / key
        everything = read_annotated(data / f"{options.split}.jsonl")
        pairs = sampled(everything, options.pairs)
        whole = folder.with_suffix(f".{options.split}.json")
        partly = options.pairs and not whole.exists()
        kept = folder.with_suffix(f".{options.split}-{options.pairs}.json") if partly else whole
        if not kept.exists():
            if ROWS[name][row] and not (folder / MANIFEST).exists():
                train(
                    f"{ROWS[name][row]} {options.options}",
                    data,
                    folder,
                    options.model,
                    options.device,
                )
            annotator = {"unchanged": None, "out-of-the-box": options.model}.get(row, str(folder))
            answered = answer(annotator, pairs, options.device)
            with atomic_write(kept) as file:
                file.write(json.dumps(answered).encode())
        if not options.no_scores:
            decoded, answers = saved_answers(kept)
            answers = sampled(answers, options.pairs)
            figures[key] = {**summarise_answers(pairs, answers), "decoded": decoded}
            if name == "shakespeare":
                figures[key]["bleu_on_own_tokens"] = bleu_on_own_tokens(pairs, answers)
            print(key, figures[key], file=sys.stderr)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
