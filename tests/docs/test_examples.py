"""Runs the code of each page, in order, in a scratch folder that holds only the examples."""

import io
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import urllib.request
from contextlib import redirect_stdout, suppress
from pathlib import Path

import pytest
from servers import free_port, until

QUICK = ["docs/guides/screen-uploads.md"]
# These transcribe, start a server, import torch or run many commands.
SLOW = [
    "README.md",
    "docs/guides/first-run.md",
    "docs/guides/load-a-catalogue.md",
    "docs/guides/a-days-work.md",
    "docs/guides/review.md",
    "docs/guides/keep-a-catalogue-safe.md",
    "docs/guides/serve.md",
    "docs/reference/annotation.md",
    "docs/reference/chamfer.md",
    "docs/reference/evidence.md",
    "docs/reference/grpc-api.md",
    "docs/reference/http-api.md",
    "docs/reference/python.md",
    "docs/reference/transcription.md",
    "docs/reference/tunes.md",
]
TOOLS = ("curl", "grpcurl", "jq", "openssl")


class Reader:
    """Follows a page as a reader would, except that each port is replaced by a free one."""

    def __init__(self, folder):
        self.folder = folder
        self.ports = {"50051": str(free_port()), "8080": str(free_port())}
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "SINGABLE_CATALOGUE": str(folder / "default-catalogue"),
            "SINGABLE_PORT": self.ports["50051"],
            "SINGABLE_HTTP_PORT": self.ports["8080"],
            "COLUMNS": "120",
        }
        self.names = {}
        self.groups = []

    def run(self, block):
        """Returns what the block printed. Fails if any of its commands does."""
        code = re.sub(r"(?<=:)(50051|8080)\b", lambda port: self.ports[port[0]], block.code)
        return self._python(code) if block.language == "python" else self._shell(code)

    def stop_servers(self):
        for group in self.groups:
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)

    def _python(self, code):
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as printed:
            patch.chdir(self.folder)
            patch.setenv("SINGABLE_CATALOGUE", self.environment["SINGABLE_CATALOGUE"])
            exec(code, self.names)
        return printed.getvalue()

    def _shell(self, code):
        """Carries the block's variables on to the next. A line with `&` starts a gateway."""
        log, variables = self.folder / f".log{len(self.groups)}", self.folder / ".variables"
        script = f"set -euo pipefail\n{code}\necho ${{!:-}} > .server\nenv -0 > {variables.name}"
        with log.open("a") as output:
            shell = subprocess.Popen(
                ["bash", "-c", script],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.groups.append(shell.pid)
        assert shell.wait() == 0, f"{code}\n{log.read_text('utf-8')}"
        self.environment = dict(one.split("=", 1) for one in variables.read_text().split("\0")[:-1])
        if server := (self.folder / ".server").read_text().strip():
            until(lambda: self._is_ready(int(server), log))
        return log.read_text("utf-8")

    def _is_ready(self, server, log):
        assert is_running(server), log.read_text("utf-8")
        with suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{self.ports['8080']}/readyz").status


def is_running(process_id):
    with suppress(ProcessLookupError):
        return os.kill(process_id, 0) is None


def same_word(shown, printed):
    """Figures with decimals may differ a little, as they do between processors."""
    figures = [re.fullmatch(r"(\d+\.\d+)%?", word) for word in (shown, printed)]
    if all(figures):
        return math.isclose(*(float(one[1]) for one in figures), rel_tol=0.01, abs_tol=0.021)
    return shown == printed


def first_missing(shown, printed):
    """The first line of `shown` that was not printed in its turn. A page may leave lines out."""
    rest = (line.split() for line in printed.splitlines())
    for line in shown.splitlines():
        words = line.split()
        if words not in ([], ["..."]) and not any(
            len(words) == len(other) and all(map(same_word, words, other)) for other in rest
        ):
            return line
    return None


@pytest.mark.parametrize(
    "page", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)], indirect=True
)
def test_a_page_works_as_it_says(page, examples, tmp_path, need):
    code = "".join(block.code for block in page.runnable)
    need("bash", *(tool for tool in TOOLS if re.search(rf"\b{tool} ", code)))
    shutil.copytree(examples, tmp_path / "examples")
    reader = Reader(tmp_path)
    try:
        for block in page.runnable:
            printed = reader.run(block)
            assert first_missing(block.output or "", printed) is None, printed
    finally:
        reader.stop_servers()


def test_every_page_with_code_is_run(pages):
    assert {name for name, page in pages.items() if page.runnable} == {*QUICK, *SLOW}


def test_a_wrong_or_misplaced_line_of_output_is_noticed():
    printed = "one   match 32.59\n----\ntwo no_match 3.51\n"
    assert first_missing("one match 32.60\n...\n\ntwo no_match 3.51", printed) is None
    assert first_missing("one review 32.59", printed) == "one review 32.59"
    assert first_missing("one match 30.00", printed) == "one match 30.00"
    assert first_missing("two no_match 3.51\none match 32.59", printed) == "one match 32.59"
