"""Identifies each recording from its audio alone, with no language given.

python benchmarks/recordings.py
"""

import json
from collections import Counter

from workbench import Workbench, arguments

from singable import Engine, Source


def main() -> None:
    args = arguments(__doc__).parse_args()
    bench = Workbench(args.data, args.work)
    engine = Engine(bench.catalogue("covers"))
    sung, instrumental = Counter[str](), Counter[str]()
    for row in bench.rows("audio/manifest.jsonl"):
        result = engine.identify(Source(row["id"], audio=args.data / "audio" / row["audio"]))
        first = bool(result.matches) and result.matches[0].work == row.get("work")
        print(row["id"], result.verdict, result.reason, "right" if first else "-", flush=True)
        tally = instrumental if row["source"] == "instrumental" else sung
        tally.update(recordings=1, right_first=first, **{result.verdict.value: 1})
        tally.update(wrong_match=result.verdict == "match" and not first)
    print(json.dumps({"sung": sung, "instrumental": instrumental}))


if __name__ == "__main__":
    main()
