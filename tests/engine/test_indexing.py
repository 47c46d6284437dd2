import random
from contextlib import contextmanager

import pytest

from singable import Engine, Progress, SingableError, Source
from singable.catalogue import Catalogue
from singable.engine.runtime import Runtime
from singable.settings import Settings


class Interrupted(Progress):
    """Stops the run, as Ctrl-C would, after the first batch of the catalogue is encoded."""

    @contextmanager
    def task(self, description, total=None):
        def report(done):
            if description == "Encoding the catalogue":
                raise KeyboardInterrupt

        yield report


def test_refit_needs_enough_lines(engine):
    with pytest.raises(SingableError, match="add more songs"):
        engine.reindex(refit=True)


@pytest.mark.slow
def test_an_interrupted_refit_leaves_the_old_vectors_and_resumes(
    engine, runtime, catalogue, songs, examples
):
    words, chance = songs["night-train"].split() + songs["paper-boats"].split(), random.Random(0)
    filler = ("\n".join(" ".join(chance.sample(words, 3)) for _ in range(8)) for _ in range(66))
    engine.add(*(Source(f"filler-{n}", text, language="en") for n, text in enumerate(filler)))
    query = examples / "unrelated.txt"
    engine.add(query)
    before = engine.identify(query)

    stopping = Runtime(Settings(catalogue=str(catalogue)), Interrupted())
    stopping.models = runtime.models
    with pytest.raises(KeyboardInterrupt):
        Engine(stopping).reindex(refit=True)
    assert engine.identify(query) == before

    engine.reindex(refit=True)
    after = engine.identify(query)
    assert after.fingerprint != before.fingerprint
    assert (after.verdict, after.reason, after.matches[0].confidence) == ("match", "verbatim", None)
    assert Catalogue.open(str(catalogue)).count(lacking=before.fingerprint) == 73


def test_the_shipped_calibration_fits_the_shipped_recipe(engine):
    assert engine.info()["calibration"] == "profile"
