"""The CPU time of a typed pop query, in this code and in another checkout's, taking turns.

python -m benchmarks.speed.typed_query OTHER_CHECKOUT OTHER_CATALOGUE [--queries 120]

The other checkout needs its kernel built, and a catalogue of pop/catalogue.jsonl that it can open.
"""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

from benchmarks.common.datasets import Datasets
from singable_export.shipped.data import arguments

WARM_UP = 25
# Uses only what every release has. It answers each line of its input with the CPU seconds spent.
WORKER = """
import json, sys, time
from singable import Engine, Source
engine = Engine.open(sys.argv[1], threads=1)
for row in map(json.loads, sys.stdin):
    start = time.process_time()
    engine.identify(Source("query", row["lyrics"], language=row["language"]))
    print(time.process_time() - start, flush=True)
"""


def worker(checkout: Path, catalogue: Path | str) -> subprocess.Popen[str]:
    paths = os.pathsep.join(str(checkout.absolute() / name) for name in ("services", "export"))
    environment = os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"}
    command, pipe = [sys.executable, "-c", WORKER, str(catalogue)], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)


def seconds_for(row: object, process: subprocess.Popen[str]) -> float:
    assert process.stdin
    assert process.stdout
    print(json.dumps(row), file=process.stdin, flush=True)
    return float(process.stdout.readline())


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("catalogue", type=Path)
    parser.add_argument("--queries", type=int, default=120)
    args = parser.parse_args()
    datasets = Datasets(args.data, args.work)
    rows = random.Random(0).sample(datasets.rows("pop/test/*"), WARM_UP + args.queries)
    catalogue = datasets.catalogue("pop").settings.catalogue
    with worker(Path(), catalogue) as ours, worker(args.checkout, args.catalogue) as other:
        times = [(seconds_for(row, ours), seconds_for(row, other)) for row in rows][WARM_UP:]
    here, there = (round(1000 * sum(own) / len(own), 1) for own in zip(*times, strict=True))
    print(json.dumps({"cpu_ms": here, "other_cpu_ms": there, "ratio": round(here / there, 3)}))


if __name__ == "__main__":
    main()
