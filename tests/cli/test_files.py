"""A file that a command writes is replaced whole or not at all."""

import resource
from contextlib import contextmanager

import pytest

EARLIER = "what an earlier run wrote\n"


@contextmanager
def room_for(size):
    """Makes the system refuse to grow any file past `size` bytes, as a full disk would."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("compare paper-boats.ko.txt paper-boats.es.txt --html", "report.html"),
        ("export", "all.jsonl"),
        ("review export", "decisions.csv"),
        ("group --singles --output", "groups.jsonl"),
    ],
)
def test_a_failed_write_keeps_the_earlier_file_and_names_it(
    singable, engine, examples, tmp_path, monkeypatch, command, name
):
    monkeypatch.chdir(examples)
    engine.info()  # Holds the database open, so that it needs to grow no file of its own.
    (folder := tmp_path / "out").mkdir()
    (folder / name).write_text(EARLIER)
    with room_for(100):
        run = singable(*command.split(), folder / name)
    assert {path.name: path.read_text() for path in folder.iterdir()} == {name: EARLIER}
    assert (run.status, f"{name} cannot be written" in run.err) == (1, True)


@pytest.mark.parametrize("kept", [0, 100, 0.5], ids=["empty", "only a header", "half"])
def test_a_damaged_catalogue_does_not_overwrite_a_good_export(singable, catalogue, tmp_path, kept):
    export, database = tmp_path / "all.jsonl", catalogue / "catalogue.sqlite"
    singable("export", export)
    good, content = export.read_bytes(), database.read_bytes()
    database.write_bytes(content[: int(kept * len(content)) if kept < 1 else kept])
    run = singable("export", export)
    assert export.read_bytes() == good
    assert (run.status, len(run.err.splitlines())) == (1, 1)
