"""Identify each recording from its audio alone, with no language given.

python -m benchmarks.audio.recordings

Whisper's answers are kept in the work folder, so a second run costs little more than the searches.
"""

import json
from collections import Counter

from benchmarks.common.datasets import Datasets
from benchmarks.common.whisper_cache import CachedWhisper
from singable import Engine, Source
from singable_export.shipped.data import arguments


def main() -> None:
    args = arguments(__doc__).parse_args()
    datasets = Datasets(args.data, args.work)
    runtime = datasets.runtime(datasets.catalogue("covers").settings.catalogue)
    CachedWhisper(runtime.transcriber, runtime.cache.built_whisper(), args.work)
    engine = Engine(runtime)
    tallies = {name: Counter[str]() for name in ("sung", "instrumental", "true_instrumental")}
    for row in datasets.rows("audio/manifest.jsonl"):
        result = engine.identify(Source(row["id"], audio=args.data / "audio" / row["audio"]))
        first = bool(result.matches) and result.matches[0].work == row.get("work")
        print(row["id"], result.verdict, result.reason, "right" if first else "-", flush=True)
        kinds = ["instrumental" if row["source"] == "instrumental" else "sung"]
        # The backing track of a song may keep its backing vocals.
        if row["source"] == "instrumental" and not row["id"].endswith("-instrumental"):
            kinds.append("true_instrumental")
        for tally in map(tallies.__getitem__, kinds):
            tally.update(recordings=1, right_first=int(first), **{result.verdict.value: 1})
            tally.update(wrong_match=int(result.verdict == "match" and not first))
    print(json.dumps(tallies))


if __name__ == "__main__":
    main()
