"""The routes: each method of the API with its scopes and its lane, and the page's files."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from singable.analysis.html import STYLESHEET
from singable.analysis.wording import REASONS
from singable.errors import SingableError
from singable.gateway.admission import Gateway
from singable.gateway.errors import TlsRequiredError
from singable.gateway.http import evidence, reviews, songs
from singable.gateway.http.handlers import HttpCall, handler, on_lane, refusal
from singable.gateway.http.identify import identify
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


def add_routes(gateway: Gateway, app: web.Application) -> None:
    """Adds the JSON API and the review page to `app`."""
    text, review, annotation = gateway.text, gateway.review, gateway.annotation
    methods = {
        "GET /session": ("Session", EITHER, on_lane(review, _session)),
        "POST /identify": ("Identify", READ, identify),
        "POST /evidence": ("Evidence", EITHER, on_lane(text, evidence.evidence)),
        "POST /explain": ("Explain", EITHER, on_lane(annotation, evidence.explain)),
        "GET /songs": ("SearchSongs", EITHER, on_lane(text, songs.search)),
        "GET /song": ("GetSong", EITHER, on_lane(text, songs.get)),
        "GET /items": ("ListItems", REVIEW, on_lane(review, reviews.page)),
        "POST /items/next": ("TakeItem", REVIEW, on_lane(review, reviews.take)),
        "GET /items/{item}": ("GetItem", REVIEW, on_lane(review, reviews.get)),
        "GET /items/{item}/audio": ("GetAudio", REVIEW, on_lane(review, reviews.audio)),
        "PUT /items/{item}/lease": ("HoldItem", REVIEW, on_lane(review, reviews.hold)),
        "DELETE /items/{item}/lease": ("ReleaseItem", REVIEW, on_lane(review, reviews.release)),
        "POST /items/{item}/decisions": ("Decide", REVIEW, on_lane(review, reviews.decide)),
        "DELETE /items/{item}/decisions/{decision}": (
            "Undo",
            REVIEW,
            on_lane(review, reviews.undo),
        ),
        "GET /decisions": ("ExportDecisions", REVIEW, on_lane(review, reviews.export)),
    }
    for route, (name, any_of, answer) in methods.items():
        verb, path = route.split()
        app.router.add_route(verb, API + path, handler(gateway, f"http.{name}", any_of, answer))

    files = {
        file.name: file.read_text("utf-8") for file in STATIC.iterdir() if file.suffix in TYPES
    }
    for name, content in (files | {"evidence.css": STYLESHEET}).items():
        path = "/" if name == "index.html" else f"/static/{name}"
        app.router.add_get(path, _file(gateway, content, TYPES[Path(name).suffix]))

    headers = security_headers(gateway.settings)

    async def secure(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)

    app.on_response_prepare.append(secure)


def _session(call: HttpCall) -> dict[str, Any]:
    gateway = call.gateway
    return {
        "name": call.proven_name,
        "scopes": sorted(call.caller.scopes),
        "limits": asdict(gateway.limits),
        "withholds_lyrics": gateway.withholds_lyrics,
        "lease_seconds": gateway.settings.lease_seconds,
        "audio_origins": gateway.settings.audio_origins,
        "reasons": REASONS,
    }


def _file(gateway: Gateway, content: str, content_type: str) -> Handler:
    """The handler of one of the page's files. They hold no songs, so they need no key."""

    async def handle(http: web.Request) -> web.Response:
        try:
            check_connection(http, gateway.settings)
        except TlsRequiredError:
            raise web.HTTPTemporaryRedirect(f"https://{http.host}/") from None
        except SingableError as error:
            return refusal(error)
        return web.Response(text=content, content_type=content_type)

    return handle
