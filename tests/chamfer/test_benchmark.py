import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from singable.chamfer import chamfer

BENCHMARK = str(Path(__file__).parents[2] / "benchmarks" / "chamfer.py")


def test_the_last_line_holds_the_figures(monkeypatch, capsys):
    arguments = ["--songs", "50", "--queries", "2", "--repeats", "1"]
    monkeypatch.setattr(sys, "argv", [BENCHMARK, *arguments])
    runpy.run_path(BENCHMARK, run_name="__main__")
    figures = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert figures["threads"] == torch.get_num_threads()
    ratio = figures["torch_ms"] / figures["kernel_ms"]
    assert figures["speedup_over_torch"] == pytest.approx(ratio, rel=0.02, abs=0.01)


@pytest.mark.parametrize("error", [1e-3, np.nan])
def test_wrong_scores_are_never_timed(make_songs, error):
    songs = make_songs([5, 9])
    scores = np.array(chamfer(songs, songs))
    with pytest.raises(SystemExit, match="Parity failed"):
        runpy.run_path(BENCHMARK)["check_parity"](songs, songs, scores + error, scores + error)
