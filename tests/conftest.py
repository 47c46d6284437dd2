import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The evaluation data, which is not part of the repository."""
    folder = Path(os.environ.get("SINGABLE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the evaluation data: set SINGABLE_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"
