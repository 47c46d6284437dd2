"""A real Triton server, as `scripts/triton/install` sets it up, on the default profile."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families
from servers import do_without, free_port, until

from singable.errors import ModelUnavailableError
from singable.models.triton import TritonModels
from singable.models.triton.layout import Served
from singable_export.serving.configs import configs_for
from singable_export.serving.targets import Target

ROOT = Path(__file__).parents[2]


class Triton:
    """Keeps its ports from one start to the next."""

    def __init__(self, folder):
        self.port, self.metrics_port = free_port(), free_port()
        self.url = f"127.0.0.1:{self.port}"
        self.log = folder / "triton.log"
        self.process = self.repository = None
        self.memory_prefix = f"singable_test_{secrets.token_hex(4)}_"

    def serve(self, repository):
        if self.repository == repository:
            return
        self.kill()
        command = [
            *(ROOT / "scripts/triton/run", repository, "--allow-http=false"),
            *(f"--grpc-port={self.port}", f"--metrics-port={self.metrics_port}"),
            f"--backend-config=python,shm-region-prefix-name={self.memory_prefix}",
        ]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        until(self._has_started)
        self.repository = repository

    def send(self, number):
        os.killpg(self.process.pid, number)

    def kill(self):
        if self.process:
            with suppress(ProcessLookupError):
                self.send(signal.SIGKILL)
            self.process.wait()
        self.process = self.repository = None
        for region in Path("/dev/shm").glob(f"{self.memory_prefix}*"):
            region.unlink()

    def count(self, metric, model):
        with build_opener(ProxyHandler({})).open(
            f"http://127.0.0.1:{self.metrics_port}/metrics"
        ) as reply:
            families = text_string_to_metric_families(reply.read().decode())
        [family] = (family for family in families if family.name == metric)
        return sum(sample.value for sample in family.samples if sample.labels["model"] == model)

    def _has_started(self):
        log = self.log.read_text(errors="replace")
        assert self.process.poll() is None and "failed to start" not in log, log
        return "Started Metrics Service" in log


@pytest.fixture(scope="session")
def eventually():
    """The result of a call, once it no longer finds the models unavailable."""

    def eventually(call):
        def attempt():
            with suppress(ModelUnavailableError):
                return [call()]  # True, whatever the result is.

        return until(attempt)[0]

    return eventually


@pytest.fixture(scope="session")
def repository(clean_environment, tmp_path_factory):
    if not (ROOT / "build/triton/installed").exists():
        do_without("Triton: run scripts/triton/install")
    folder = tmp_path_factory.mktemp("repository")
    exporter = [sys.executable, "-m", "singable_export"]
    subprocess.run([*exporter, "triton", "--output", folder], check=True)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def other_repository(repository, runtime, tmp_path_factory):
    """Another recipe, which puts a word before each line, and has no segmenter."""
    folder = tmp_path_factory.mktemp("other-repository")
    served = Served(
        replace(runtime.models.graphs.recipe, prefix="song: "), None, lines_per_request=16
    )
    for name, config in configs_for(served, Target.CPU).items():
        shutil.copytree(repository / name / "1", folder / name / "1", copy_function=os.link)
        (folder / name / "config.pbtxt").write_text(str(config), encoding="utf-8")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def triton_process(tmp_path_factory):
    server = Triton(tmp_path_factory.mktemp("triton"))
    yield server
    server.kill()


@pytest.fixture
def triton(triton_process, repository):
    """Serving `repository`, whatever the last test did to it."""
    triton_process.serve(repository)
    return triton_process


@pytest.fixture
def models(triton, eventually, runtime):
    with closing(eventually(lambda: TritonModels(triton.url, runtime.cache.has_whisper))) as models:
        yield models
