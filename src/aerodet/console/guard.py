"""Lets in only the user who started the console, and only from its own pages."""

import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import HTTPException, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from aerodet.files import made_once

HOSTS = ("127.0.0.1", "localhost")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def token_of(home: Path) -> str:
    """It is kept, so that a browser stays signed in when the console is restarted."""

    def write(path: Path) -> None:
        path.touch(mode=0o600)
        path.write_text(secrets.token_urlsafe(32))

    return made_once(home / "console-token", write).read_text().strip()


class Guard:
    def __init__(self, token: str) -> None:
        self.token = token

    async def __call__(self, request: Request, go_on: Callable[[Request], Awaitable[Response]]) -> Response:
        response = self._refusal_or_sign_in(request) or await go_on(request)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    def _refusal_or_sign_in(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        name, _, port = host.partition(":")
        if name not in HOSTS or (port and not port.isdecimal()):  # another site's name can be made to point here
            return PlainTextResponse("The console answers only as 127.0.0.1 or localhost.", 400)
        cookie = f"aerodet-{port}"
        if request.method == "GET" and self._is_token(request.query_params.get("token")):
            response = RedirectResponse("/" + request.url.path.lstrip("/\\"), 303)
            response.set_cookie(cookie, self.token, httponly=True, samesite="lax")
            return response
        if self._is_token(request.headers.get("authorization", "").removeprefix("Bearer ")):
            return None
        if not self._is_token(request.cookies.get(cookie)):
            return PlainTextResponse("Open the address that `aerodet ui` printed; it holds the token.", 401)
        # A page on another port of this machine gets the cookie sent too, so the origin must be this very one.
        if request.method != "GET" and request.headers.get("origin") != f"http://{host}":
            return PlainTextResponse("Only the console's own pages can do that.", 403)
        return None

    def _is_token(self, given: str | None) -> bool:
        return bool(given) and secrets.compare_digest(str(given).encode(), self.token.encode())


async def limited_body(request: Request, most_bytes: int) -> bytes:
    too_large = HTTPException(413, f"That is more than the limit of {most_bytes / 2**20:g} MB.")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_bytes:
            raise too_large
    return bytes(body)
