"""The routes: each method of the API with its scopes and its lane, and the page's files."""

import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from singable.analysis.html import STYLESHEET
from singable.errors import SingableError
from singable.gateway.admission import Gateway
from singable.gateway.errors import TlsRequiredError
from singable.gateway.http import evidence, reviews, session, songs
from singable.gateway.http.handlers import CSV, JSON, JSON_LINES, MP3, Route, handler, refusal
from singable.gateway.http.identify import identify
from singable.gateway.http.openapi import describe
from singable.gateway.http.security import check_connection, security_headers
from singable.gateway.keys import Scope

API = "/api/v1"
STATIC = Path(__file__).with_name("static")
# Not from `mimetypes`, which on Windows repeats whatever the registry says.
TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

READ, REVIEW, EITHER = (Scope.READ,), (Scope.REVIEW,), (Scope.READ, Scope.REVIEW)
ROUTES = {
    "GET /session": Route("Session", EITHER, "review", session.get),
    "POST /identify": Route("Identify", READ, None, identify),
    "POST /evidence": Route("Evidence", EITHER, "text", evidence.evidence),
    "POST /explain": Route("Explain", EITHER, "annotation", evidence.explain),
    "POST /explainable": Route("Explainable", EITHER, "text", evidence.explainable),
    "GET /songs": Route("SearchSongs", EITHER, "text", songs.search),
    "GET /song": Route("GetSong", EITHER, "text", songs.get),
    "POST /changes": Route("Changes", EITHER, "review", songs.changes),
    "GET /items": Route("ListItems", REVIEW, "review", reviews.page),
    "POST /items/next": Route("TakeItem", REVIEW, "review", reviews.take),
    "GET /items/{item}": Route("GetItem", REVIEW, "review", reviews.get),
    "GET /items/{item}/audio": Route("GetAudio", REVIEW, "review", reviews.audio, (MP3,)),
    "PUT /items/{item}/lease": Route("HoldItem", REVIEW, "review", reviews.hold),
    "DELETE /items/{item}/lease": Route("ReleaseItem", REVIEW, "review", reviews.release),
    "POST /items/{item}/decisions": Route("Decide", REVIEW, "review", reviews.decide),
    "DELETE /items/{item}/decisions/{decision}": Route("Undo", REVIEW, "review", reviews.undo),
    "GET /decisions": Route("ExportDecisions", REVIEW, "review", reviews.export, (JSON_LINES, CSV)),
}


def add_routes(gateway: Gateway, app: web.Application) -> None:
    """Adds the JSON API, its description and the review page to `app`."""
    for address, route in ROUTES.items():
        verb, path = address.split()
        app.router.add_route(verb, API + path, handler(gateway, route))
    app.router.add_get(f"{API}/openapi.json", _file(gateway, _description, JSON))

    files = {
        file.name: file.read_text("utf-8") for file in STATIC.iterdir() if file.suffix in TYPES
    }
    for name, content in (files | {"evidence.css": STYLESHEET}).items():
        path = "/" if name == "index.html" else f"/static/{name}"
        app.router.add_get(path, _file(gateway, partial(str, content), TYPES[Path(name).suffix]))

    headers = security_headers(gateway.settings)

    async def secure(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)

    app.on_response_prepare.append(secure)


@cache
def _description() -> str:
    return json.dumps(describe(API, ROUTES), ensure_ascii=False)


def _file(gateway: Gateway, content: Callable[[], str], content_type: str) -> Handler:
    """The handler of a file that never changes. These hold no songs, so they need no key."""

    async def handle(http: web.Request) -> web.Response:
        try:
            check_connection(http, gateway.settings)
        except TlsRequiredError:
            raise web.HTTPTemporaryRedirect(f"https://{http.host}{http.path}") from None
        except SingableError as error:
            return refusal(error)
        return web.Response(text=content(), content_type=content_type)

    return handle
