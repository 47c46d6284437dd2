import http.client
import json
from dataclasses import dataclass

import pytest
from playwright.sync_api import expect, sync_playwright

from singable import Source
from tests.gateway.conftest import (  # noqa: F401
    client,
    no_gateway_variables,
    pem,
    recording,
    serve,
    served,
    spool,
    wav,
)
from tests.review.browsing import sign_in

PATIENCE_MILLISECONDS = 120_000
# It reaches loopback and nothing else. `rebound.test` is a name that its owner has pointed there.
RULES = "MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
FLAGS = [f"--host-resolver-rules={RULES}", "--no-proxy-server", "--disable-gpu", "--disable-quic"]
KEYS = {"first": "review", "second": "review", "reader": "read", "admin": "read,write,review"}


def key_of(name):
    return f"{name}-key-0123456789"


@pytest.fixture
def keys(tmp_path):
    lines = (f"{name} {scopes} {key_of(name)}\n" for name, scopes in KEYS.items())
    (tmp_path / "keys").write_text("".join(lines))
    return tmp_path / "keys"


@pytest.fixture
def enqueue(engine):
    """Queues a query as `identify --enqueue-all` does, and gives its item's id."""

    def enqueue(query, text=None, keep_audio=False, **labels):
        query = Source(query, text, **labels) if isinstance(query, str) else query
        query = engine.prepare(query)
        return engine.enqueue(query, engine.search(query), everything=True, keep_audio=keep_audio)

    return enqueue


@pytest.fixture(scope="session")
def spanish(examples):
    """A translation of `paper-boats`."""
    return (examples / "paper-boats.es.txt").read_text("utf-8")


@pytest.fixture(scope="module")
def browser(need):
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    chromium = need("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser, serve):  # noqa: F811
    """Opens the page as a new person. No script may fail, and none may break the policy."""
    faults = []

    def visit(site, screen="", name=None, host="127.0.0.1", **options):
        page = browser.new_context(**options).new_page()
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(f"http://{host}:{site.gateway.settings.http_port}/#/{screen}")
        if name:
            sign_in(page, key_of(name))
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert not faults


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body.splitlines()[-1])

    @property
    def refusal(self):
        return self.status, self.json["error"]["code"]


class Api:
    """`api("POST items/next", {...})`, as the holder of the key `name` if there is one."""

    def __init__(self, gateway, name=None, tls=None):
        self._port, self._tls = gateway.gateway.settings.http_port, tls
        self._headers = {"Authorization": f"Bearer {key_of(name)}"} if name else {}

    def __call__(self, route, body=None, headers=None):
        connection = self.begin(route, body, headers)
        try:
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def begin(self, route, body=None, headers=None):
        method, path = route.split()
        headers = self._headers | (headers or {})
        if isinstance(body, dict):
            body, headers = json.dumps(body), headers | {"Content-Type": "application/json"}
        if self._tls:
            connection = http.client.HTTPSConnection("localhost", self._port, context=self._tls)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self._port)
        connection.request(method, path if path[0] == "/" else f"/api/v1/{path}", body, headers)
        return connection
