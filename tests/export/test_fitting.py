import json
import random
import shutil

import pytest
from typer.testing import CliRunner

from singable import Engine
from singable_export.cli import app


@pytest.mark.slow
def test_fitted_statistics_and_scoring_make_a_calibrated_profile(
    runtime, catalogue, songs, examples, tmp_path
):
    chance, rows = random.Random(0), []
    for name, text in songs.items():
        lines = text.splitlines()
        for number in range(25):
            first = chance.randrange(len(lines) - 5)
            # A different word missing from each line makes enough distinct lines to fit on.
            words = [line.split() for line in lines[first : first + 6]]
            for line in words:
                line.pop(chance.randrange(len(line)))
            lyrics = "\n".join(f"{' '.join(line)} {number}" for line in words)
            rows.append({"id": f"{name}-{number}", "work": name, "lyrics": lyrics})
    queries = tmp_path / "queries.jsonl"
    queries.write_text("\n".join(map(json.dumps, rows)))
    parts = tmp_path / "parts"
    parts.mkdir()
    shutil.copy(runtime.profile.part("encoder.safetensors"), parts)

    for command in (["statistics", queries], ["scoring", catalogue, queries]):
        result = CliRunner().invoke(app, [*map(str, command), "--output", str(parts)])
        assert result.exit_code == 0, result.exception

    with Engine.open(catalogue, trained_parts=parts) as engine:
        # No query was a translation, so this rests on the weights that were kept.
        best = engine.identify(examples / "night-train.de.lrc").matches[0]
        assert best.id == "night-train"
        assert best.confidence is not None
        assert engine.info()["fingerprint"] != runtime.encoder().fingerprint
