"""Who may ask: the Host header must name this server, and beyond loopback every request needs the token."""

import hashlib
import hmac
import ipaddress
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from runlake.errors import RunlakeError

_COOKIE = "runlake"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the rest of the policy is in each page
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Access:
    def __init__(self, host: str, token: str | None, other_names: Sequence[str] = ()) -> None:
        self._is_local = _is_loopback(host)
        if not (self._is_local or token):
            raise RunlakeError(
                f"Other machines could reach {host}, so serving there needs a token. "
                "Set RUNLAKE_TOKEN to a long random text, or give --token."
            )
        self._token = token
        self._names = {name.lower() for name in (host, *other_names)}

    def refusal(self, request: Request) -> Response | None:
        """What to answer in place of the page, if anything."""
        if not self._names_us(request.headers.get("host", "")):
            return _error(403, "The Host header does not name this server. Use its address, or add --allow-host NAME.")
        if request.method not in ("GET", "HEAD"):
            return _error(405, "This server is read-only. Use GET.", {"Allow": "GET, HEAD"})
        return self._check_token(request, self._token) if self._token else None

    def _names_us(self, header: str) -> bool:
        """Another site can point its own name at this address, but it cannot be a bare address."""
        try:
            name = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        is_ours = name in self._names or _is_loopback(name) or (not self._is_local and _address(name) is not None)
        return is_ours and not any(mark in header for mark in "@/?#")

    def _check_token(self, request: Request, token: str) -> Response | None:
        cookie = hashlib.sha256(f"runlake cookie {token}".encode()).hexdigest()
        in_header = _same(request.headers.get("authorization", ""), f"Bearer {token}")
        if in_header or _same(request.cookies.get(_COOKIE, ""), cookie):
            return None
        if not _same(request.query_params.get("token", ""), token):
            advice = "Open /?token=TOKEN once, or send: Authorization: Bearer TOKEN"
            return _error(401, f"This server needs its token. {advice}", {"WWW-Authenticate": "Bearer"})
        if request.url.path.startswith("/api/"):
            return None
        # A cookie takes over, so that the token does not stay in the address bar.
        response = RedirectResponse(request.url.remove_query_params("token"), 303)
        response.set_cookie(_COOKIE, cookie, httponly=True, samesite="lax")
        return response


def guarded(app: ASGIApp, access: Access) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (access.refusal(Request(scope)) or app)(scope, receive, send_with_headers)

    return guard


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name.lower() == "localhost"


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode(errors="replace"))


def _error(status: int, reason: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": reason}, status, headers)
