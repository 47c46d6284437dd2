import asyncio
import hashlib
import random
import subprocess
import tempfile
import threading
import urllib.error
import urllib.request
import wave
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest
from prometheus_client.parser import text_string_to_metric_families
from servers import free_port, until

from singable.catalogue import StoredTranscript
from singable.gateway.admission import Gateway
from singable.gateway.logs import LoggedProgress
from singable.gateway.serving import run_gateway
from singable.gateway.settings import GatewaySettings, load_gateway_settings
from singable.lyrics import RawLine
from singable.settings import Settings
from singable.stages import checkpoint
from singable_client import Client
from singable_client.v1.singable_pb2_grpc import SingableServiceStub


class Served:
    """A real gateway on loopback, on a thread of this process so that it shares the models."""

    def __init__(self, gateway, cleanup):
        self.gateway, self._cleanup = gateway, cleanup
        self.address = f"localhost:{gateway.settings.port}"
        self.stub = SingableServiceStub(self.channel())
        self._stopper = Future()
        self.ended = cleanup.enter_context(ThreadPoolExecutor(1)).submit(asyncio.run, self._run())
        cleanup.callback(self.stop)

    async def _run(self):
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        self._stopper.set_result(lambda: loop.call_soon_threadsafe(stop.set))
        await run_gateway(self.gateway, stop)

    def has_started(self):
        if self.ended.done():
            self.ended.result()  # Raises what ended it.
        return self.gateway.readiness.ready

    def stop(self):
        if not self.ended.done():
            self._stopper.result()()

    def channel(self):
        return self._cleanup.enter_context(grpc.insecure_channel(self.address))

    def client(self, **options):
        return self._cleanup.enter_context(Client(self.address, **{"retries": 0} | options))

    def http(self, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            page = direct.open(f"http://127.0.0.1:{self.gateway.settings.http_port}{path}")
        except urllib.error.HTTPError as refusal:
            page = refusal
        with page:
            return page.status, page.read().decode()

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http("/metrics")[1])
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and s.labels.items() >= labels.items()
        )

    def hold(self, method):
        """Make an engine method slow: it passes checkpoints until the event is set."""
        release, real = threading.Event(), getattr(self.gateway.engine, method)

        def held(*arguments, **options):
            while not release.wait(0.005):
                checkpoint()
            return real(*arguments, **options)

        setattr(self.gateway.engine, method, held)
        self._cleanup.callback(release.set)
        return release


@pytest.fixture(autouse=True)
def no_gateway_variables(monkeypatch):
    of_commands = ("server", "api_key", "tls", "tls_ca", "client_cert", "client_key")
    for name in (*GatewaySettings.model_fields, *of_commands):
        monkeypatch.delenv(f"SINGABLE_{name.upper()}", raising=False)


@pytest.fixture
def spool(tmp_path, monkeypatch):
    """The folder of temporary files."""
    (tmp_path / "spool").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "spool"))
    return tmp_path / "spool"


@pytest.fixture
def serve(open_engine, catalogue, spool):
    """Starts a gateway on a copy of the example catalogue. Takes its settings and the engine's."""
    with ExitStack() as cleanup:

        def serve(catalogue=catalogue, prepare=None, **settings):
            of_engine = {
                name: settings.pop(name) for name in settings.keys() & Settings.model_fields
            }
            engine = cleanup.enter_context(open_engine(catalogue, **of_engine))
            engine._runtime.progress = LoggedProgress()
            usual = {"port": free_port(), "http_port": free_port(), "drain_seconds": 5}
            settings = usual | settings
            gateway = Gateway(engine, load_gateway_settings(**settings))
            if prepare:
                prepare(engine)
            served = Served(gateway, cleanup)
            if not prepare:
                until(served.has_started)
            return served

        yield serve


@pytest.fixture
def served(serve):
    return serve()


@pytest.fixture
def client(served):
    return served.client()


@pytest.fixture(scope="session")
def wav(tmp_path_factory):
    """30 seconds at CD quality: 5.3 MB, more than gRPC takes in one message."""
    path = tmp_path_factory.mktemp("audio") / "take.wav"
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, 44100, 0, "NONE", ""))
        file.writeframes(random.Random(0).randbytes(30 * 44100 * 4))
    return path


@pytest.fixture
def recording(wav, engine, songs):
    """The catalogue remembers `night-train` in exactly these bytes, which spares Whisper."""
    texts = filter(None, songs["night-train"].splitlines())
    lines = tuple(RawLine(text, 1.5 * n, 1.5 * n + 1, 0.9) for n, text in enumerate(texts))
    digest = hashlib.sha256(wav.read_bytes()).hexdigest()
    heard = StoredTranscript(digest, engine.listening_model, "en", None, lines)
    engine.catalogue.put_transcript(heard)
    return wav


@pytest.fixture(scope="session")
def pem(need, tmp_path_factory):
    """A self-signed certificate and its key for each name, which is thus its own authority."""
    folder, pairs = tmp_path_factory.mktemp("pem"), {}
    for name in ("server", "renewed", "client", "stranger"):
        pairs[name] = certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
        request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2"
        names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:localhost"]
        command = [need("openssl"), *request.split(), *names, "-out", certificate, "-keyout", key]
        subprocess.run(command, check=True, capture_output=True)
    return pairs
