"""Slips at the shell: unset variables, bytes that are not text, a stray setting, and Ctrl-C."""

import re
import shlex
import subprocess
import sys

import pytest

import singable as package


@pytest.mark.parametrize(
    "command",
    [
        "remove --where isrc=",
        "remove --where 'isrc= '",
        "remove --where language=en --where isrc=",
        "remove spare-key --where isrc=",
        "remove --where =x",
        "remove --where ' =x'",
        "remove spare-key --where ''",
        "remove spare-key ''",
        "remove spare-key --catalogue ''",
        "remove spare-key --catalogue ' '",
        "remove spare-key --server ''",
        "reindex --profile ''",
        "review drop ''",
        "review export ''",
        "show ''",
        "identify --id ''",
        "annotate --id ''",
        "export ''",
        "export all.jsonl --where isrc=",
        "group --output ''",
        "group --manifest ''",
        "compare a b --html ''",
        "add a --ray ''",
        "add a --failed ''",
        "identify a --checkpoint ''",
        "list --tls-ca ''",
    ],
)
def test_an_unset_variable_is_wrong_usage(singable, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = singable(*shlex.split(command))
    assert (run.status, run.out) == (2, "")
    assert re.search("empty|no value|FIELD=VALUE|directory", run.err)
    assert len(singable("list", "--json").rows) == 6


def test_an_empty_value_still_lists_the_songs_that_lack_the_field(singable):
    singable("add", "-", stdin='{"id": "spare-key", "isrc": "X1"}')
    for command in (["list", "--json"], ["export"]):
        ids = [row["id"] for row in singable(*command, "--where", "isrc=").rows]
        assert (len(ids), "spare-key" in ids) == (5, False)


@pytest.mark.parametrize(
    "command", ["show", "remove", "identify --id", "annotate --id", "review drop", "list --where"]
)
def test_a_name_that_is_not_utf8_is_refused_in_words(singable, command):
    run = singable(*command.split(), "id=caf\udce9")
    assert (run.status, "not valid UTF-8" in run.err) == (2, True)


@pytest.mark.parametrize(
    "command",
    [
        "calibrate --decisions",
        "evaluate covers queries.jsonl",
        "evaluate transcription queries.jsonl",
        "group",
        "migrate",
        "reindex",
    ],
)
def test_a_gateway_is_never_swapped_for_the_local_catalogue(singable, command, monkeypatch):
    monkeypatch.setenv("SINGABLE_SERVER", "localhost:1")  # Never dialled.
    run = singable(*command.split())
    assert (run.status, "--catalogue" in run.err) == (2, True)


INTERRUPT_AT_NUMPY = """
import runpy, signal, sys

def interrupt(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
sys.argv[1:] = ["--help"]
"""


@pytest.mark.parametrize(
    "start", ["from singable.cli import main; main()", "runpy.run_module('singable')"]
)
def test_ctrl_c_during_the_imports_is_quiet(start):
    run = subprocess.run([sys.executable, "-c", INTERRUPT_AT_NUMPY + start], capture_output=True)
    assert (run.returncode, run.stdout, run.stderr) == (130, b"", b"")


def test_every_public_name_can_be_imported_and_is_listed():
    assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__
    assert set(package.__all__) <= set(dir(package))
    assert not hasattr(package, "Runtime")
