"""The evaluation data, and the catalogues that are built from it in a work folder."""

import argparse
import json
from pathlib import Path
from typing import Any

from singable import Engine, Failure
from singable.engine.runtime import Runtime
from singable.errors import ModelUnavailableError
from singable.files import atomic_write
from singable.settings import load_settings
from singable.terminal import prepare_terminal, progress
from singable_export.fitting import stop_at

Row = dict[str, Any]


def arguments(description: str) -> argparse.ArgumentParser:
    """A parser with `--data` and `--work`, for a script with this docstring."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    return parser


class EvaluationData:
    """The data in `folder`. `parts` are trained parts to use in place of the shipped ones."""

    def __init__(self, folder: Path, work: Path, parts: Path | None = None) -> None:
        if not folder.is_dir():
            raise SystemExit(f"{folder}: no evaluation data there; pass --data")
        prepare_terminal()
        work.mkdir(parents=True, exist_ok=True)
        self.folder, self.work, self._parts = folder, work, parts

    def files(self, pattern: str) -> list[str]:
        return sorted(map(str, self.folder.glob(pattern)))

    def rows(self, pattern: str) -> list[Row]:
        """The rows of every JSON Lines file that fits the pattern."""
        texts = (Path(file).read_text(encoding="utf-8") for file in self.files(pattern))
        return [json.loads(row) for text in texts for row in text.split("\n") if row]

    def manifest(self, name: str, rows: list[Row]) -> str:
        """Write the rows to the work folder, and return the file's path."""
        path = self.work / f"{name}.jsonl"
        with atomic_write(path) as file:
            file.writelines(f"{json.dumps(row)}\n".encode() for row in rows)
        return str(path)

    def runtime(self, catalogue: Path | str | None = None, **more: Any) -> Runtime:
        """A runtime with the environment's models or the default ones, never a catalogue's own."""
        more |= {"profile": load_settings().profile or "default", "trained_parts": self._parts}
        return Runtime(
            load_settings(catalogue=str(catalogue or self.work / "none"), **more), progress
        )

    def engine(self, catalogue: Path | str | None = None, **more: Any) -> Engine:
        """An engine. A catalogue that an earlier run made with other models is reindexed."""
        engine = Engine(self.runtime(catalogue, **more))
        if catalogue:
            try:
                engine.check_ready(create=True)
            except ModelUnavailableError:
                engine.reindex()
        return engine

    def catalogue(self, name: str) -> Engine:
        """An engine on a catalogue of the songs in the data's NAME/catalogue.jsonl."""
        engine = self.engine(self.work / name.replace("/", "-"))
        add_all(engine, self.folder / name / "catalogue.jsonl")
        return engine


def add_all(engine: Engine, *manifests: Path | str) -> None:
    """Add the manifests' songs, and raise if any fails."""
    for result in engine.add(*manifests):
        if isinstance(result, Failure):
            stop_at(result)
