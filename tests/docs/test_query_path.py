"""Holds the developer's page to the code that it describes."""

import inspect
import re
import sys
from pathlib import Path

import pytest

import singable
from singable.chamfer import chamfer

PACKAGE = Path(singable.__file__).parent


@pytest.fixture
def text(pages):
    return pages["docs/dev/README.md"].text


def test_the_call_stack_shown_is_that_of_a_typed_query(text, engine, examples):
    stacks = []

    def note_kernel_call(frame, event, _):
        if event == "call" and frame.f_code is chamfer.__code__:
            stacks.append([one.frame.f_code for one in reversed(inspect.getouterframes(frame, 0))])

    sys.setprofile(note_kernel_call)
    try:
        engine.identify(examples / "paper-boats.es.txt")
    finally:
        sys.setprofile(None)
    real = [
        (code.co_qualname, Path(code.co_filename).relative_to(PACKAGE).as_posix())
        for code in stacks[0]
        if Path(code.co_filename).is_relative_to(PACKAGE)
    ]
    assert re.findall(r"^\| `([\w.]+)` \| `(\S+\.py)` \|", text, re.M) == real


def test_each_name_is_defined_in_the_file_that_is_given_for_it(text):
    named = re.findall(r"(\w+)` \(`(\S+\.py)`\)", text)
    assert named
    for name, file in named:
        assert re.search(rf"(def|class) {name}\b", (PACKAGE / file).read_text("utf-8")), name


def test_the_layout_has_every_package(text):
    packages = [path.parent.name for path in PACKAGE.glob("*/__init__.py")]
    assert [name for name in packages if f"`{name}/`" not in text] == []
