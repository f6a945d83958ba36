"""Who may ask: only a page of this server's own, at an address with the token.

The token is in the path and not in a cookie, which the browser would send to every other port of this machine.
"""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
_MAX_BODY = 32 << 20


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str, policy: str) -> None:
        self._app, self._token = app, token
        self._hosts = {f"{host}:{port}".removesuffix(":80") for host in (HOST, "localhost")}
        self._headers = {
            "content-security-policy": f"{policy}; frame-ancestors 'none'",
            "cross-origin-opener-policy": "same-origin",
            "cross-origin-resource-policy": "same-origin",
            "referrer-policy": "same-origin",
            "x-content-type-options": "nosniff",
            "cache-control": "no-store",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        host, token = headers.get("host"), scope["path"].removeprefix("/").partition("/")[0]
        is_ours = host in self._hosts and headers.get("origin", f"http://{host}") == f"http://{host}"
        if not (is_ours and secrets.compare_digest(token.encode(errors="replace"), self._token.encode())):
            return PlainTextResponse("Open the whole address that `zsl serve` printed. It is new each time.", 403)
        length = headers.get("content-length", "")
        is_json = headers.get("content-type") == "application/json" and length.isdecimal() and int(length) <= _MAX_BODY
        if scope["method"] == "POST" and not is_json:
            return PlainTextResponse("Send JSON of up to 32 MiB.", 400)
        return None
