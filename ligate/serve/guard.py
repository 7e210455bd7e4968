"""What every request passes first: the checks of its Host, its Origin, its token and its size."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY = 10_000_000

_TOO_LARGE = 413, f"The body has more than {MAX_BODY:,} bytes. Send fewer documents at once."
_OPEN = ("/", "/review.js", "/review.css", "/health")  # they hold nothing of the user's
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """Without a token, only loopback's own names are served, since any site can point to it."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        body = bytearray()
        refusal = self._refusal(Headers(scope=scope), scope["path"]) or await _read(receive, body)
        if refusal:
            status, cause = refusal
            challenge = {"www-authenticate": "Bearer"} if status == 401 else {}
            await JSONResponse({"detail": cause}, status, challenge)(scope, receive, send)
            return
        waiting = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._app(scope, replay, send_guarded)

    def _refusal(self, headers: Headers, path: str) -> tuple[int, str] | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._token and not is_loopback(_host_name(host)):
            return 403, "Without a token, this server only answers to localhost."
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and path != "/"
        if is_foreign or origin not in (None, f"http://{host}", f"https://{host}"):
            return 403, "Pages from other origins may not use this server."
        given = headers.get("authorization", "").encode(errors="replace")
        is_allowed = not self._token or secrets.compare_digest(
            given, f"Bearer {self._token}".encode()
        )
        if not is_allowed and path not in _OPEN:
            return 401, "Send the server's token as `Authorization: Bearer TOKEN`."
        length = headers.get("content-length", "")
        return _TOO_LARGE if length.isdecimal() and int(length[:20]) > MAX_BODY else None


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


async def _read(receive: Receive, body: bytearray) -> tuple[int, str] | None:
    while True:
        message = await receive()
        body += message.get("body", b"")
        if len(body) > MAX_BODY:
            return _TOO_LARGE
        if not message.get("more_body"):
            return None
