"""The HTTP adapter. It listens on loopback only, and answers only the page that has its token."""

import html
import os
import re
import secrets
import socket
import tempfile
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from treewright.errors import FileError, SettingError
from treewright.workbench import BUNDLE
from treewright.workbench.desk import Desk
from treewright.workbench.session import Session

MOST_UPLOAD = 2 << 30
MOST_COMMAND = 16 << 20

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Treewright</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<body style="margin:0"><div id="treewright-page" style="height:100vh"></div>
<script type="module" src="/workbench.js?token={token}"></script></body></html>
"""


class _Guard:
    """Refuses other hosts, other origins, and any request without the token."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    def _fault(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not _LOOPBACK.fullmatch(host) or origin not in (None, f"http://{host}"):
            return "The workbench answers only its own page, at 127.0.0.1."
        given = QueryParams(scope["query_string"]).get("token", "")
        if not secrets.compare_digest(given.encode(errors="replace"), self._token.encode()):
            return "Open the whole address that the command printed. It changes with each run."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fault = self._fault(scope)
        await (PlainTextResponse(fault, 403, _HEADERS) if fault else self._app)(
            scope, receive, send
        )


async def _body(request: Request, most: int, remedy: str) -> AsyncIterator[bytes]:
    refusal = HTTPException(413, f"That is above the limit of {most >> 20:,} MiB. {remedy}")
    if int(request.headers.get("content-length", 0)) > most:
        raise refusal
    size = 0
    try:
        async for chunk in request.stream():
            size += len(chunk)
            if size > most:
                raise refusal
            yield chunk
    except ClientDisconnect:
        raise HTTPException(400, "The request was cut short.") from None


def application(desk: Session, token: str) -> ASGIApp:
    """Return the server's routes behind their guard."""

    def answer(reply: str) -> Response:
        return Response(reply, headers=_HEADERS, media_type="application/json")

    async def page(request: Request) -> Response:
        return HTMLResponse(_PAGE.format(token=html.escape(token)), headers=_HEADERS)

    async def bundle(request: Request) -> Response:
        return FileResponse(BUNDLE, headers=_HEADERS, media_type="text/javascript")

    async def call(request: Request) -> Response:
        body = b"".join([chunk async for chunk in _body(request, MOST_COMMAND, "Use Python.")])
        try:
            arguments = msgspec.json.decode(body)
        except ValueError, RecursionError:
            raise HTTPException(400, "The arguments of a command must be JSON.") from None
        return answer(await run_in_threadpool(desk.handle, request.path_params["name"], arguments))

    async def upload(request: Request) -> Response:
        if not isinstance(desk, Desk):
            raise HTTPException(404, "The course takes a table on its command line.")
        name, remedy = request.query_params.get("name", ""), "Use `treewright open FILE`."
        try:
            with tempfile.TemporaryDirectory(dir=desk.shelf.folder("incoming")) as folder:
                received = Path(folder, "file")
                with received.open("wb") as stream:
                    async for chunk in _body(request, MOST_UPLOAD, remedy):
                        stream.write(chunk)
                file = await run_in_threadpool(desk.shelf.keep, received, name)
        except (OSError, FileError) as error:
            raise HTTPException(507, f"The file could not be kept: {error}") from None
        return answer(await run_in_threadpool(desk.perform, partial(desk.take_dropped, file)))

    routes = [
        Route("/", page),
        Route("/workbench.js", bundle),
        Route("/call/{name}", call, methods=["POST"]),
        Route("/upload", upload, methods=["POST"]),
    ]
    return _Guard(Starlette(routes=routes), token)


def serve(desk: Session, port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the address once it can be reached."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise SettingError(
            f"Cannot listen on port {port}: {cause}. Choose another --port."
        ) from None
    # Without this, each reply's last packet would wait for the one before to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    token = secrets.token_urlsafe(24)
    config = uvicorn.Config(
        application(desk, token),
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=1,
    )
    with listener:
        announce(f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}")
        uvicorn.Server(config).run([listener])
