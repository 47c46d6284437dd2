"""The evaluation data, and catalogues built from it, kept between runs in a work folder."""

import argparse
import json
from pathlib import Path
from typing import Any

from remembered import RememberedModels

from singable import Engine, Failure
from singable.engine.runtime import Runtime
from singable.engine.searching import LoadedCatalogue
from singable.evaluation.queries import LabelledQuery, labelled_queries
from singable.matching import Searcher
from singable.settings import load_settings
from singable.terminal import prepare_terminal, progress
from singable_export.fitting import stop_at


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    return parser


class Workbench:
    def __init__(self, data: Path, work: Path, parts: Path | None = None) -> None:
        if not data.is_dir():
            raise SystemExit(f"{data}: no evaluation data there; pass --data")
        prepare_terminal()
        work.mkdir(parents=True, exist_ok=True)
        self._data, self._work, self._parts = data, work, parts

    def files(self, pattern: str) -> list[str]:
        return sorted(map(str, self._data.glob(pattern)))

    def rows(self, pattern: str) -> list[dict[str, Any]]:
        texts = (Path(file).read_text(encoding="utf-8") for file in self.files(pattern))
        return [json.loads(row) for text in texts for row in text.split("\n") if row]

    def manifest(self, name: str, rows: list[dict[str, Any]]) -> str:
        path = self._work / f"{name}.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
        return str(path)

    def runtime(self, catalogue: Path | str | None = None, **more: Any) -> Runtime:
        location = catalogue and str(catalogue)
        settings = load_settings(catalogue=location, trained_parts=self._parts, **more)
        runtime = Runtime(settings, progress)
        runtime.models = RememberedModels(runtime.models, self._work)
        return runtime

    def catalogue(self, folder: str) -> Runtime:
        """With that folder's catalogue.jsonl added, as `singable add` would."""
        runtime = self.runtime(self._work / folder.replace("/", "-"))
        for result in Engine(runtime).add(self._data / folder / "catalogue.jsonl"):
            if isinstance(result, Failure):
                stop_at(result)
        return runtime

    def queries(self, folder: str, split: str) -> tuple[Searcher, dict[str, list[LabelledQuery]]]:
        """That folder's catalogue, and its queries by set."""
        runtime = self.catalogue(folder)
        loaded = LoadedCatalogue.load(runtime)
        return loaded.searcher, {
            Path(file).stem: list(labelled_queries(runtime, loaded, [file], None, stop_at))
            for file in self.files(f"{folder}/{split}/*.jsonl")
        }
