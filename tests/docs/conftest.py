"""Reads the manual's pages. A test that takes `page` runs once for each of them."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [
    "README.md",
    "CHANGELOG.md",
    "examples/README.md",
    *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md")),
]
FENCED = re.compile(r"^(?:<!-- not run: (.+?) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


@dataclass(frozen=True)
class Block:
    """A fenced block. `excuse` is the reason in a `<!-- not run: ... -->` comment just above it."""

    language: str
    code: str
    excuse: str | None
    output: str | None  # The `text` block that follows it directly.


class Page:
    def __init__(self, name):
        self.name, self.path = name, ROOT / name
        self.text = self.path.read_text("utf-8")
        self.prose = FENCED.sub("", self.text)

    @property
    def blocks(self):
        for found in FENCED.finditer(self.text):
            excuse, language, code = found.groups()
            following = FENCED.match(self.text, found.end() + len("\n\n"))
            output = following[3] if following and following[2] == "text" else None
            yield Block(language, code, excuse, output)

    @property
    def runnable(self):
        return [one for one in self.blocks if one.language in ("sh", "python") and not one.excuse]

    @property
    def commands(self):
        """The words of each line of shell, and of each command quoted in the prose."""
        shell = [one.code.replace("\\\n", "") for one in self.blocks if one.language == "sh"]
        lines = [line for code in shell for line in code.splitlines()]
        lines += re.findall(r"`([^`]+)`", self.prose)
        wanted = re.compile(
            r"(?:^|\| |=\S+ )((?:singable|singable-export|helm|python -m) .*)", re.S
        )
        return [
            shlex.split(found[1], comments=True) for found in map(wanted.search, lines) if found
        ]


def pytest_generate_tests(metafunc):
    if "page" in metafunc.fixturenames and not metafunc.definition.get_closest_marker(
        "parametrize"
    ):
        metafunc.parametrize("page", PAGES, indirect=True)


@pytest.fixture
def page(request):
    return Page(request.param)


@pytest.fixture(scope="session")
def pages():
    return {name: Page(name) for name in PAGES}


@pytest.fixture(scope="session")
def root():
    return ROOT
