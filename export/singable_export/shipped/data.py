"""The evaluation data, and the catalogues that are built from it in a work folder."""

import argparse
import json
from pathlib import Path
from typing import Any

from singable import Engine, Failure
from singable.engine.runtime import Runtime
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
        path.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
        return str(path)

    def runtime(self, catalogue: Path | str | None = None, **more: Any) -> Runtime:
        location = catalogue and str(catalogue)
        return Runtime(
            load_settings(catalogue=location, trained_parts=self._parts, **more), progress
        )

    def catalogue(self, name: str) -> Runtime:
        """A catalogue of the songs in the data's NAME/catalogue.jsonl."""
        runtime = self.runtime(self.work / name.replace("/", "-"))
        for result in Engine(runtime).add(self.folder / name / "catalogue.jsonl"):
            if isinstance(result, Failure):
                stop_at(result)
        return runtime
