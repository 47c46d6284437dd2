import io
import json
import sys
from dataclasses import dataclass

import pytest

from singable.cli import main


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def singable(monkeypatch, capsys, catalogue):
    """Runs the command in this process, on a copy of the example catalogue."""
    monkeypatch.setenv("SINGABLE_CATALOGUE", str(catalogue))
    monkeypatch.delenv("SINGABLE_SERVER", raising=False)

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["singable", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as end:
            main()
        return Run(end.value.code, *capsys.readouterr())

    return run
