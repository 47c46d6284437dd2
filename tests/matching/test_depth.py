"""A query goes down to the kernel in one short pass."""

import traceback
from pathlib import Path

import pytest

import singable
from singable.chamfer import cpu

LAYERS = ["engine", "matching", "index", "chamfer"]
PACKAGE = Path(singable.__file__).parent


@pytest.mark.skipif(cpu.cpu_kernel() == "numpy", reason="this build has no native kernel")
@pytest.mark.parametrize("names", [["paper-boats"], ["paper-boats", "night-train"]], ids="+".join)
def test_the_kernel_is_at_most_twelve_calls_below_identify(engine, songs, monkeypatch, names):
    stacks, score = [], cpu._native.score

    def recording(*arguments):
        stacks.append(traceback.extract_stack()[:-1])
        return score(*arguments)

    monkeypatch.setattr(cpu._native, "score", recording)
    result = engine.identify(singable.Source("query", "\n".join(map(songs.get, names))))
    assert {match.id for match in result.matches[: len(names)]} == set(names)
    assert len(stacks) >= len(names)  # A medley scans again for its second song.
    for stack in stacks:
        frames = stack[
            max(at for at, frame in enumerate(stack) if frame.filename == __file__) + 1 :
        ]
        path = [frame.name for frame in frames]
        layers = [LAYERS.index(Path(one.filename).relative_to(PACKAGE).parts[0]) for one in frames]
        assert path[0] == "identify"
        assert len(path) <= 12, path
        assert layers == sorted(layers), path
