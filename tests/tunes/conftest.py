import pytest

from singable import Source


@pytest.fixture
def tuned(open_engine, location, recordings, songs):
    """An engine whose catalogue has a tune alone, and a tune with typed words."""
    with open_engine(location) as engine:
        engine.add(
            Source("reel", audio=recordings["reel"], work="reel", fields={"label": "Blue"}),
            Source("jig", songs["paper-boats"], recordings["jig"]),
            signals="tune",
        )
        yield engine
