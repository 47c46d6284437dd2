"""The served OpenAPI description, against the real routes and their real replies."""

import json
from urllib.parse import parse_qsl, urlencode

from aiohttp import web
from jsonschema import Draft202012Validator

from singable import Source
from singable.gateway.http.routes import API, add_routes
from tests.gateway.test_methods import HEARD
from tests.review.conftest import Api


def closed(schema):
    """The schema with no room for a property that it does not name."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    shut = {"additionalProperties": False} if schema.get("type") == "object" else {}
    return (shut if "properties" in schema else {}) | {k: closed(v) for k, v in schema.items()}


def test_every_route_takes_and_returns_what_is_described(serve, keys, engine, songs, recording):
    engine.add(Source("twin", songs["spare-key"], fields={"label": "Blue"}))
    served, app = serve(api_keys_file=keys), web.Application()
    document = Api(served)("GET openapi.json").json
    api, tried, ids = Api(served, "admin"), set(), {}
    components = closed(document["components"])
    for schema in components["schemas"].values():
        Draft202012Validator.check_schema(schema)

    def check(value, content):
        Draft202012Validator(content["schema"] | {"components": components}).validate(value)

    def call(route, body=None, headers=None, status=200):
        verb, address = route.split()
        path, _, query = address.partition("?")
        operation = document["paths"][path][verb.lower()]
        named = {one["name"]: one["in"] for one in operation["parameters"]}
        assert {named[name] for name, _ in parse_qsl(query)} <= {"query"}
        if isinstance(body, dict):
            check(body, operation["requestBody"]["content"]["application/json"])
        in_path = {name: ids[name] for name in named if named[name] == "path"}
        reply = api(f"{verb} {path.format(**in_path)[1:]}?{query}", body, headers)
        assert reply.status == status, reply.body
        described = operation["responses"].get(str(status), components["responses"]["Refusal"])
        content = described["content"][reply.headers.get_content_type()]
        for line in reply.body.splitlines() if "schema" in content else ():
            check(json.loads(line), content)
        tried.add(f"{verb} {API}{path}")
        return reply

    call("GET /session")
    call("GET /songs?q=suitcase&lyrics=true&limit=1")
    call("GET /song?id=twin")
    call("GET /song?id=none", status=404)
    call("POST /changes", {"song_ids": ["twin"], "revision": 0})
    heard = HEARD | {"lines": [{"text": text} for text in songs["spare-key"].splitlines()]}
    call("POST /identify", {"transcript": heard, "where": {"label": "Blue"}, "all_versions": True})
    call("POST /identify", {"song_id": "twin", "use": "lyrics", "score": "paper"})
    options = {"name": "a.wav", "id": "a", "fields": "{}", "enqueue": "true", "keep_audio": "true"}
    streamed = {"Accept": "application/x-ndjson"}
    answer = call(f"POST /identify?{urlencode(options)}", recording.read_bytes(), streamed).json
    ids["item"] = answer["item"]
    call("POST /evidence", {"query": {"lyrics": answer["lyrics"]}, "song_id": "night-train"})
    call("POST /explainable", {"of": {"item": ids["item"]}})
    call("POST /explain", {"of": {"song_id": "dia-de-mercado"}, "line": 1})
    call("POST /items/next", {})
    call("GET /items/{item}/audio")
    call("DELETE /items/{item}/lease")
    call("PUT /items/{item}/lease")
    decided = call("POST /items/{item}/decisions", {"decision": "reject", "note": "no"}).json
    ids["decision"] = decided["item"]["decision"]["id"]
    assert call("POST /identify?name=b.wav", recording.read_bytes()).json["decision"]
    call("GET /items/{item}")
    call("GET /items?state=reject&query=a")
    call("GET /decisions?format=csv")
    call("GET /decisions?history=true")
    call("DELETE /items/{item}/decisions/{decision}")

    add_routes(served.gateway, app)
    routes = {f"{one.method} {one.resource.canonical}" for one in app.router.routes()}
    described = {
        f"{verb.upper()} {API}{path}" for path, verbs in document["paths"].items() for verb in verbs
    }
    assert tried == described == {one for one in routes if API in one and "openapi" not in one}
