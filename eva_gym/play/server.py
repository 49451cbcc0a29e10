"""The web server. It answers only requests from its own page, under an unguessable link."""

import secrets
import sys
from collections.abc import Awaitable, Callable
from importlib.resources import files

from aiohttp import web

from eva_gym.play import messages
from eva_gym.play.session import OutOfStep, Session, UnknownParticipant

LOOPBACK_NAMES = ("127.0.0.1", "localhost")
MAX_MESSAGE = 4096  # bytes
TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
STATUS = {UnknownParticipant: 401, OutOfStep: 409}
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def application(session: Session, classroom: bool = False) -> web.Application:
    """Serve a session under /KEY/. Only a `classroom` accepts host names other than loopback."""
    page = {file.name: file.read_bytes() for file in files(__package__).joinpath("page").iterdir()}

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            _check_sender(request, session.store.key, classroom)
            response = await handler(request)
        except web.HTTPError as error:
            response = web.Response(status=error.status, text=error.text)
        except ValueError as error:
            response = web.Response(status=STATUS.get(type(error), 400), text=str(error))
        response.headers.update(HEADERS)
        return response

    async def get_file(request: web.Request) -> web.Response:
        name = request.match_info["name"] or "index.html"
        if name not in page:
            raise web.HTTPNotFound(text="There is no such file.")
        kind = TYPES[name.rpartition(".")[2]]
        return web.Response(body=page[name], content_type=kind, charset="utf-8")

    async def get_rules(request: web.Request) -> web.Response:
        return web.json_response(session.screens.rules())

    async def add_slash(request: web.Request) -> web.Response:
        return web.Response(status=308, headers={"Location": f"/{session.store.key}/"})

    async def post(request: web.Request) -> web.Response:
        kind = request.match_info["name"]
        if kind not in messages.FIELDS:
            raise web.HTTPNotFound(text=f"Post to one of: {', '.join(messages.FIELDS)}.")
        if request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send application/json.")
        message = messages.parsed(kind, await request.read())
        try:
            return web.json_response(await session.reply(kind, message))
        except OSError as error:
            print(f"A step was refused, since it could not be stored: {error}", file=sys.stderr)
            raise web.HTTPInsufficientStorage(
                text="That step could not be saved, so it did not count. Tell the person who runs "
                "the experiment, and then try again."
            ) from error

    app = web.Application(middlewares=[guard], client_max_size=MAX_MESSAGE)
    app.router.add_get("/{key}", add_slash)
    app.router.add_get("/{key}/rules", get_rules)
    app.router.add_get("/{key}/{name:[^/]*}", get_file)
    app.router.add_post("/{key}/{name}", post)
    return app


def _check_sender(request: web.Request, key: str, classroom: bool) -> None:
    headers, host = request.headers, request.headers.get("Host", "")
    # Check the host name to stop DNS rebinding, where another site points its name at loopback.
    if not classroom and host.partition(":")[0].lower() not in LOOPBACK_NAMES:
        raise web.HTTPForbidden(
            text="This server is for its own machine. To let other machines join, start it with "
            "--classroom."
        )
    is_own = headers.get("Origin", f"//{host}").partition("//")[2] == host
    is_own &= headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
    is_followed_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    if not (is_own or is_followed_link):
        raise web.HTTPForbidden(text="Requests from other sites' pages are refused.")
    given = request.path.removeprefix("/").partition("/")[0]
    if not (given.isascii() and secrets.compare_digest(given, key)):
        raise web.HTTPForbidden(text="Open the whole link that eva-gym play printed.")
