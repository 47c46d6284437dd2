import hashlib
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlsplit

import pytest


@pytest.fixture
def singable(tmp_path):
    """Runs the command on a machine with no network and no hub cache, unless told otherwise."""

    def run(*arguments, **variables):
        hub_cache = tmp_path / "hub-cache"
        offline = {"HF_HUB_OFFLINE": 1, "HF_HOME": hub_cache, "HF_HUB_CACHE": hub_cache}
        return subprocess.run(
            [sys.executable, "-m", "singable", *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in (offline | variables).items()},
            capture_output=True,
            encoding="utf-8",
        )

    return run


@pytest.fixture
def encoder_cache(runtime, tmp_path):
    """A cache that holds the default line encoder, and nothing else."""
    cache, built = tmp_path / "cache", runtime.cache.built_repository()
    cache.mkdir()
    (cache / built.name).symlink_to(built)
    return cache


class Hub(ThreadingHTTPServer):
    """A stand-in for the Hugging Face hub. `commits` maps a commit to the folder of its files."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _HubHandler)
        self.commits, self.main, self.requests = {}, None, []
        self.variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HUB_OFFLINE": 0,
            "NO_PROXY": "127.0.0.1",
        }


class _HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append(path)
        match path.strip("/").split("/"):
            case ["api", "models", owner, name] | ["api", "models", owner, name, _, "main"]:
                self.reply(json.dumps({"id": f"{owner}/{name}", "sha": hub.main}).encode())
            case ["api", "models", _, _, "tree", commit] if commit in hub.commits:
                files = [
                    {"type": "file", "path": file.name, "size": file.stat().st_size, "oid": oid}
                    for file in hub.commits[commit].iterdir()
                    for oid in [hashlib.sha1(file.read_bytes()).hexdigest()]
                ]
                self.reply(json.dumps(files).encode())
            case [_, _, "resolve", commit, name] if commit in hub.commits:
                content = (hub.commits[commit] / name).read_bytes()
                etag = hashlib.sha1(content).hexdigest()
                self.reply(content, {"X-Repo-Commit": commit, "ETag": etag})
            case _:
                self.send_error(404)

    do_HEAD = do_GET

    def reply(self, body, headers=None):
        self.send_response(200)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with Hub() as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
