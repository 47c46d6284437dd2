"""Whether the shipped path writes what a GPU wrote in `annotation.py`, on a sample."""

import json
import random
import time

from annotation import as_shipped, saved_answers
from workbench import arguments

from singable.annotation.pairs import read_annotated
from singable.evaluation.annotation import summarise_answers
from singable.evaluation.annotation_metrics import bleu
from singable.terminal import prepare_terminal


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("row", metavar="SET/ROW")
    parser.add_argument("--pairs", type=int, default=60)
    options = parser.parse_args()
    prepare_terminal()
    folder = options.work / "annotation" / options.row
    pairs = read_annotated(options.data / "annotations" / folder.parent.name / "test.jsonl")
    _, saved = saved_answers(folder.with_suffix(".test.json"))
    generated = [number for number, one in enumerate(saved) if one.origin == "generated"]
    chosen = random.Random(0).sample(generated, min(options.pairs, len(generated)))
    pairs, theirs = [pairs[number] for number in chosen], [saved[number] for number in chosen]
    start = time.process_time()
    ours = as_shipped(str(folder), [pair.excerpt for pair in pairs])
    figures = {
        "cpu_seconds_a_line": round((time.process_time() - start) / len(pairs), 2),
        "identical": sum(a.text == b.text for a, b in zip(ours, theirs, strict=True)),
        "bleu_between": round(bleu([a.text for a in ours], [b.text for b in theirs]), 1),
        "as_shipped": summarise_answers(pairs, ours),
        "saved": summarise_answers(pairs, theirs),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
