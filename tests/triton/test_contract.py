"""The embedded back end's contract tests, run on Triton: here `models` is conftest's."""

import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

contract = runpy.run_path(str(Path(__file__).parents[1] / "models" / "test_contract.py"))
globals().update({name: test for name, test in contract.items() if name.startswith("test_")})
