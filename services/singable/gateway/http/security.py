"""Keeps other sites' pages away from the API.

The API uses no cookies, but a gateway without keys would answer any page in a user's browser.
"""

import ipaddress
from urllib.parse import urlsplit

from aiohttp import web

from singable.gateway.errors import CrossSiteError, TlsRequiredError
from singable.gateway.settings import GatewaySettings


def security_headers(settings: GatewaySettings) -> dict[str, str]:
    policy = {
        "default-src": "'none'",
        "script-src": "'self'",
        "style-src": "'self'",
        "img-src": "'self'",
        "connect-src": "'self'",
        "media-src": " ".join(("blob:", *settings.audio_origins)),
        "base-uri": "'none'",
        "form-action": "'none'",
        "frame-ancestors": "'none'",
        "require-trusted-types-for": "'script'",
        "trusted-types": "evidence",
    }
    return {
        "Content-Security-Policy": "; ".join(map(" ".join, policy.items())),
        "Cache-Control": "no-store",  # Lyrics must not outlive a takedown on a reviewer's disk.
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }


def check_connection(request: web.Request, settings: GatewaySettings) -> None:
    """Refuses plain HTTP if there is a certificate, and DNS rebinding if there are no keys."""
    if settings.tls_cert and not request.secure:
        raise TlsRequiredError("this gateway has a certificate: use https://")
    # A site can point its own name at us, and is then of our origin. It has no key, though, and
    # our certificate is not for its name.
    if not (settings.api_keys_file or request.secure or _is_our_name(request.host, settings)):
        raise CrossSiteError(
            "with no keys, the gateway answers only to localhost, to IP addresses, and to the "
            "names in SINGABLE_ALLOWED_HOSTS"
        )


def check_same_site(request: web.Request) -> None:
    """Refuses a request that another site's page sent."""
    # A program sends neither header. A browser sends the first only to localhost or over TLS.
    if site := request.headers.get("Sec-Fetch-Site"):
        is_ours = site in ("same-origin", "none")
    else:
        origin = request.headers.get("Origin")
        is_ours = origin is None or origin.partition("://")[2].lower() == request.host.lower()
    if not is_ours:
        raise CrossSiteError("requests from another site's pages are refused")


def _is_our_name(host: str, settings: GatewaySettings) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        if name not in ("localhost", settings.host.lower(), *settings.allowed_hosts):
            ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
