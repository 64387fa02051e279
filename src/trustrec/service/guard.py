"""The middleware that every request passes: host, origin, key and size, and then metrics."""

import re
import time
from http import HTTPMethod

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trustrec.service import limits
from trustrec.service.access import PAGES, Keys, Level, is_loopback, needed
from trustrec.service.metrics import Metrics

_HOST = re.compile(rb"(?:\[([0-9a-f:.]+)\]|([a-z0-9.]+))(?::[0-9]+)?")
_TOO_LARGE = f"A body may have up to {limits.BODY_BYTES:,} bytes. Send fewer rows at a time."
_ON_EVERY_ANSWER = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
_POLICY = b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"
_API_PAGE_POLICY = _POLICY + b"; img-src 'self' data:"  # Swagger UI's icons are in its style sheet


def _names_this_machine(host: bytes) -> bool:
    found = _HOST.fullmatch(host.lower())
    return found is not None and is_loopback((found[1] or found[2]).decode())


def _from_another_origin(scope: Scope, headers: dict[bytes, bytes]) -> bool:
    site, origin = headers.get(b"sec-fetch-site"), headers.get(b"origin")
    if site is not None:  # browsers set this themselves, and it survives a proxy
        follows_a_link = scope["method"] == "GET" and scope["path"] in PAGES
        return site not in (b"same-origin", b"none") and not follows_a_link
    return origin is not None and origin.partition(b"://")[2] != headers.get(b"host")


class Guard:
    def __init__(
        self, app: ASGIApp, keys: Keys | None, full_detail: bool, metrics: Metrics
    ) -> None:
        self._app, self._keys, self._full_detail, self._metrics = app, keys, full_detail, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status, received = time.perf_counter(), 500, 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limits.BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                policy = _API_PAGE_POLICY if scope["path"] == "/docs" else _POLICY
                ours = [*_ON_EVERY_ANSWER, (b"content-security-policy", policy)]
                message["headers"] = [*message["headers"], *ours]
            await send(message)

        try:
            await (self._refusal(scope) or self._app)(
                scope, receive_within_limit, send_with_headers
            )
        finally:
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.count_request(method, route, status, time.perf_counter() - started)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = dict(scope["headers"])
        # A hostile page can point its own name at 127.0.0.1, but it cannot change the Host header.
        if self._keys is None and not _names_this_machine(headers.get(b"host", b"")):
            return _refuse(403, "Without API keys, call this service as localhost or 127.0.0.1.")
        if _from_another_origin(scope, headers):
            return _refuse(403, "Pages from another origin may not call this service.")
        if self._keys is not None:
            held = self._keys.level(headers.get(b"authorization", b""))
            if held < needed(scope["method"], scope["path"], self._full_detail):
                if held is Level.READ:
                    return _refuse(403, "This call needs the write key.")
                return _refuse(401, "Send an API key in the header `Authorization: Bearer KEY`.")
        if int(headers.get(b"content-length", 0)) > limits.BODY_BYTES:
            return _refuse(413, _TOO_LARGE)
        return None


def _refuse(status: int, detail: str) -> JSONResponse:
    challenge = {"www-authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": detail}, status, challenge)
