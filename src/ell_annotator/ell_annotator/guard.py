"""Who may talk to the page's server: it moves a robot and shows someone's home."""

from __future__ import annotations

import ipaddress
import secrets
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ell_core.errors import ConfigError

TOKEN_VARIABLE = "ELL_PAGE_TOKEN"
MIN_TOKEN_LENGTH = 16
MAX_BODY_BYTES = 256 * 2**10
"""Several times the longest stroke that the page sends."""
COOKIE_LIFE_S = 30 * 24 * 3600

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'; "
        "base-uri 'none'; form-action 'self'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


@dataclass(frozen=True)
class Access:
    """The rules that follow from the address that the server listens on."""

    host: str
    token: str | None

    @classmethod
    def for_host(cls, host: str, token: str | None) -> Access:
        """Without a token of the user's, one is made up unless the address is a loopback one."""
        if not token:
            return cls(host, None if is_loopback(host) else secrets.token_urlsafe(16))
        if len(token) < MIN_TOKEN_LENGTH:
            raise ConfigError(
                f"{TOKEN_VARIABLE} has {len(token)} characters and could be guessed: "
                f"use at least {MIN_TOKEN_LENGTH}, or unset it to get a random one"
            )
        return cls(host, token)

    def knows_host(self, header: str) -> bool:
        """Any other name may be one that a stranger's DNS server points at this machine."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        if is_loopback(self.host):
            return is_loopback(name)
        machine = socket.gethostname().lower()
        own = {"localhost", self.host.lower(), machine, f"{machine.partition('.')[0]}.local"}
        return name in own or _address(name) is not None

    def opens(self, offered: str) -> bool:
        return self.token is None or secrets.compare_digest(offered.encode(), self.token.encode())


class Guard:
    """ASGI middleware that answers in the application's place when a request breaks a rule."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = self._intercept(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        headers = request.headers
        host = headers.get("host", "")
        if not self._access.knows_host(host):
            return PlainTextResponse("unknown host name: open the link that was printed", 403)
        # Browsers leave Origin out of some requests (pictures, links) and name the site instead.
        foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        own_origin = headers.get("origin", f"http://{host}") in (
            f"http://{host}",
            f"https://{host}",
        )
        if not own_origin or (foreign and request.scope["path"] != "/"):
            return PlainTextResponse("other sites may not call this page", 403)
        return self._check_token(request) or _check_body(request)

    def _check_token(self, request: Request) -> Response | None:
        if self._access.token is None:
            return None
        # Cookies ignore ports, so two pages on one machine need two names.
        cookie = f"ell_token_{(request.scope.get('server') or ('', 0))[1]}"
        if request.method == "GET" and self._access.opens(request.query_params.get("token", "")):
            response = RedirectResponse("/", 303)  # takes the token out of the address bar
            response.set_cookie(cookie, self._access.token, COOKIE_LIFE_S, httponly=True)
            return response
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._access.opens(bearer) or self._access.opens(request.cookies.get(cookie, "")):
            return None
        return PlainTextResponse("this page needs its token: open the link that was printed", 401)


def _check_body(request: Request) -> Response | None:
    """Runs before a byte of the body is read; the server holds a body to its stated length."""
    length = request.headers.get("content-length", "0")
    if "transfer-encoding" in request.headers or not length.isdecimal():
        return PlainTextResponse("the request has no stated length: send Content-Length", 411)
    if int(length) > MAX_BODY_BYTES:
        return PlainTextResponse(f"the request is past {MAX_BODY_BYTES} bytes: send less", 413)
    # A form on another site can post text, but not JSON.
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method == "POST" and kind != "application/json":
        return PlainTextResponse("the request is not JSON: send application/json", 415)
    return None
