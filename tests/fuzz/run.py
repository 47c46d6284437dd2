"""Fuzzes one target with atheris (`pip install atheris`). Other arguments go to libFuzzer.

python tests/fuzz/run.py lrc -max_total_time=60

The targets are the keys of `test_targets.SEEDS`.
"""

import logging
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["singable"]):
    import test_targets

logging.disable()
target = {target.__name__: target for target in test_targets.SEEDS}[sys.argv[1]]
with tempfile.TemporaryDirectory() as corpus:
    for number, seed in enumerate(test_targets.SEEDS[target]):
        (Path(corpus) / str(number)).write_bytes(seed)
    options = ["-max_len=600", "-timeout=30", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], corpus, *options], partial(test_targets.check, target))
    atheris.Fuzz()
