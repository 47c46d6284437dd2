import pytest

from singable import Source


@pytest.fixture(scope="session")
def report(open_engine, tmp_path_factory):
    """The report on two lists of lines, or two sources."""

    def report(*songs):
        a, b = (
            song if isinstance(song, Source) else Source(name, "\n".join(song))
            for name, song in zip("ab", songs, strict=True)
        )
        return engine.report(a, b)

    with open_engine(tmp_path_factory.mktemp("reports") / "none") as engine:
        yield report


@pytest.fixture(scope="session")
def lines(songs, examples):
    """The example songs' lines, by id or file name."""
    texts = songs | {path.name: path.read_text("utf-8") for path in examples.glob("*.txt")}
    return {name: tuple(filter(None, text.splitlines())) for name, text in texts.items()}
