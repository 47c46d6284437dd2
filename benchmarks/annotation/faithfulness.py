"""How many explanations are given, make something up, and have the gist, by rubric.md.

python -m benchmarks.annotation.faithfulness [--only SYSTEM...] [--split dev --lines 30]

labels.tsv is model-labelled, and knows an answer by a hash of it and its line. An answer that it
lacks is written to the work folder, to be labelled.
"""

import csv
import hashlib
import json
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks.annotation.annotators import as_shipped, sampled
from benchmarks.annotation.checked import checked_answers
from benchmarks.common.results import Result, kept, print_figures
from singable.annotation.grounded import GroundedAnnotator
from singable.annotation.instruction import DEFAULT_MODEL
from singable.annotation.model import AnnotationPair, Answer, Excerpt
from singable.annotation.pairs import read_annotated
from singable.annotation.retrieval import LEAST_SIMILARITY, Examples, RetrievalAnnotator
from singable.evaluation.annotation import summarise_answers
from singable.terminal import prepare_terminal
from singable_export.shipped.data import arguments

LABELS = Path(__file__).with_name("labels.tsv")
SPENT_LINES = 100  # The glossary was mended after these test lines were read, so they are left out.
_HEADING = re.compile(r"\[[^]]*]")  # Such as [Verse 2], which no reader gives as a line.

System = Callable[[Sequence[Excerpt]], Iterable[Answer]]


def systems(training: Sequence[AnnotationPair]) -> dict[str, System]:
    return {
        "default": partial(as_shipped, None),
        "default-with-examples": GroundedAnnotator(training).explain,
        "retrieval": RetrievalAnnotator(Examples(training), LEAST_SIMILARITY).explain,
        "released": partial(as_shipped, DEFAULT_MODEL),
        "checked": partial(checked_answers, neighbours=False),
        "checked-with-neighbours": partial(checked_answers, neighbours=True),
    }


def answered(system: System, pairs: Sequence[AnnotationPair]) -> Result:
    start = time.process_time()
    answers = [asdict(one) for one in system([pair.excerpt for pair in pairs])]
    return {"answers": answers, "cpu_seconds_a_line": (time.process_time() - start) / len(pairs)}


def key_of(pair: AnnotationPair, answer: Answer) -> str:
    return hashlib.sha256(f"{pair.excerpt.lyric}\0{answer.text}".encode()).hexdigest()[:10]


def labelled(pairs: Sequence[AnnotationPair], answers: Sequence[Answer], to_label: Path) -> Result:
    with LABELS.open(encoding="utf-8") as file:
        labels = {row["answer"]: row for row in csv.DictReader(file, delimiter="\t")}
    given = [(key_of(*both), *both) for both in zip(pairs, answers, strict=True) if both[1].text]
    lacking = [
        [key, asdict(pair), asdict(answer)] for key, pair, answer in given if key not in labels
    ]
    to_label.write_text("".join(f"{json.dumps(one)}\n" for one in lacking), encoding="utf-8")
    known = [labels[key] for key, *_ in given if key in labels]
    counts = {name: sum(row[name] == "yes" for row in known) for name in ("unsupported", "gist")}
    return {"answered": len(given), **counts, "unlabelled": len(lacking)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--lines", type=int, default=100)
    parser.add_argument(
        "--only", nargs="+", choices=list(systems([])), default=list(systems([]))[:4]
    )
    args = parser.parse_args()
    prepare_terminal()
    data, folder = (
        args.data / "annotations/genius",
        args.work / f"faithfulness-{args.split}-{args.lines}",
    )
    every = read_annotated(data / f"{args.split}.jsonl")
    pairs = [one for one in every if not _HEADING.fullmatch(one.excerpt.lyric)]
    spent = {one.excerpt.lyric for one in sampled(pairs, SPENT_LINES) if args.split == "test"}
    pairs = sampled([one for one in pairs if one.excerpt.lyric not in spent], args.lines)
    by_name, figures = systems(read_annotated(data / "train.jsonl")), {}
    for name in args.only:
        result = kept(folder / f"{name}.json", partial(answered, by_name[name], pairs))
        answers = TypeAdapter(list[Answer]).validate_python(result["answers"])
        figures[name] = labelled(pairs, answers, folder / f"{name}.to-label.jsonl")
        figures[name] |= {"cpu_seconds_a_line": round(result["cpu_seconds_a_line"], 3)}
        figures[name] |= summarise_answers(pairs, answers)
    print_figures(figures)


if __name__ == "__main__":
    main()
