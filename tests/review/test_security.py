import re
import shutil
import ssl
from pathlib import Path

import pytest
from aiohttp import web

from singable.errors import InvalidInputError
from singable.gateway.http.routes import API, add_routes
from singable.gateway.settings import load_gateway_settings
from singable_client import RequestError
from tests.review.conftest import Api, key_of

DOCS = Path(__file__).parents[2] / "docs" / "reference" / "http-api.md"


def test_every_route_is_documented_and_needs_the_scope_that_is_written_there(serve, keys):
    served, app = serve(api_keys_file=keys), web.Application()
    add_routes(served.gateway, app)
    routes = {f"{one.method} {one.resource.canonical}" for one in app.router.routes()}
    documented = dict(re.findall(r"^\| `([A-Z]+ /\S+)` \| (.+?) \|", DOCS.read_text("utf-8"), re.M))
    assert {one.replace(API, "") for one in routes if API in one} == {
        *documented,
        "GET /openapi.json",
        "HEAD /openapi.json",
    }
    for route, scopes in documented.items():
        route = re.sub("[{}]", "", route.replace(" /", " "))
        assert Api(served)(route).refusal == (401, "unauthenticated")
        assert Api(served, "stranger")(route).refusal == (401, "unauthenticated")
        for name, scope in (("reader", "`read`"), ("first", "`review`")):
            assert (Api(served, name)(route).status == 403) == (scope not in scopes), route


def test_a_scope_is_not_reached_by_a_side_door(serve, keys, enqueue, spanish):
    served, item = serve(api_keys_file=keys), enqueue("one", spanish)
    reader, reviewer = Api(served, "reader"), Api(served, "first")
    own_text = {"lyrics": {"lines": [{"text": "any words"}]}}
    for reply in (
        reader("POST identify", {"lyrics": spanish, "enqueue": True}),
        reader("POST evidence", {"query": {"item": item}, "song_id": "paper-boats"}),
        reviewer("POST explain", {"of": own_text, "line": 1}),
    ):
        assert reply.refusal == (403, "permission_denied")
    with pytest.raises(RequestError, match="`read` scope"):
        served.client(api_key=key_of("first")).info()


def test_with_no_keys_other_sites_and_other_names_are_refused(serve):
    served = serve(allowed_hosts="Review.example, b.example")
    api, own = Api(served), f"127.0.0.1:{served.gateway.settings.http_port}"
    for headers in (
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "localhost.rebound.example"},
        {"Host": "["},
    ):
        assert api("GET songs", None, headers).refusal == (403, "cross_site")
    for headers in (
        {"Sec-Fetch-Site": "same-origin", "Origin": "https://a.proxy.example"},
        {"Origin": f"http://{own}"},
        {"Host": "[::1]:8080"},
        {"Host": "review.example:8080"},
    ):
        assert api("GET songs", None, headers).status == 200
    foreign = {"Host": "rebound.example"}
    assert [api(f"GET {path}", None, foreign).status for path in ("/", "/readyz")] == [403, 200]
    policy = api("GET /").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_an_audio_origin_cannot_add_to_the_policy(monkeypatch):
    monkeypatch.setenv("SINGABLE_AUDIO_ORIGINS", "https://a.example/,http://b.example:81")
    assert load_gateway_settings().audio_origins == ("https://a.example", "http://b.example:81")
    with pytest.raises(InvalidInputError, match="SINGABLE_AUDIO_ORIGINS"):
        load_gateway_settings(audio_origins="https://a.example;script-src")


def trusting(certificate, own=None):
    context = ssl.create_default_context(cafile=certificate)
    if own:
        context.load_cert_chain(*own)
    return context


@pytest.mark.slow
def test_with_a_certificate_only_the_probes_answer_in_the_clear(serve, pem, tmp_path):
    certificate, key = (shutil.copy(file, tmp_path) for file in pem["server"])
    served = serve(tls_cert=certificate, tls_key=key)
    plain = Api(served)
    assert [plain(f"GET /{path}").status for path in ("metrics", "healthz", "readyz")] == [200] * 3
    assert plain("GET songs").refusal == (403, "tls_required")
    assert plain("GET /").headers["Location"].startswith("https://127.0.0.1:")
    assert len(Api(served, tls=trusting(certificate))("GET songs").json["songs"]) == 6
    for new, old in zip(pem["renewed"], (certificate, key), strict=True):
        shutil.copy(new, old)
    assert Api(served, tls=trusting(pem["renewed"][0]))("GET /").status == 200


@pytest.mark.slow
def test_mutual_tls_admits_only_the_authoritys_clients_and_names_them(serve, pem):
    (certificate, key), authority = pem["server"], pem["client"][0]
    served = serve(tls_cert=certificate, tls_key=key, tls_client_ca=authority)
    known = Api(served, tls=trusting(certificate, pem["client"]))
    assert known("GET session").json["name"] == "client"
    for own in (None, pem["stranger"]):
        with pytest.raises((ssl.SSLError, ConnectionError)):
            Api(served, tls=trusting(certificate, own))("GET songs")
    assert Api(served)("GET songs").refusal == (403, "tls_required")
