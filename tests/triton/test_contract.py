"""The embedded back end's contract tests, run on Triton: here `models` is conftest's."""

import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

contract = runpy.run_path(str(Path(__file__).parents[1] / "models" / "test_contract.py"))
del contract["models"]
globals().update({name: value for name, value in contract.items() if not name.startswith("__")})
