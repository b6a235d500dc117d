"""The console's listener, and the guard in front of all that it serves."""

import asyncio
import os
import socket
from importlib import resources
from pathlib import PurePath

from aiohttp import web
from aiohttp.typedefs import Handler

from skillcell.errors import Reason, SkillcellError
from skillcell_server.api.console.api import OPERATOR, Api, read_json, session_key
from skillcell_server.api.console.live import LiveViews
from skillcell_server.api.console.tickets import ConsoleTickets
from skillcell_server.api.services import Services
from skillcell_server.base.faults import as_skillcell_error
from skillcell_server.base.settings import split_address
from skillcell_server.policy.console_origin import PROTECTIVE_HEADERS, check_host, check_origin, link_host

_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HTTP_STATUS = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "FAILED_PRECONDITION": 409,
    "UNAVAILABLE": 503,
}
_LARGEST_BODY = 256 * 1024


class ConsoleServer:
    def __init__(self, services: Services) -> None:
        self.sessions = ConsoleTickets(services.database, services.cipher, services.tokens)
        self.views = LiveViews(
            services.approvals, services.peers, services.tokens, services.profiles.sign_ins.views.get
        )
        self.link_address = ("", 0)  # known once it listens
        self._settings = services.settings
        self._activity = services.activity
        self._files = {
            file.name: file.read_bytes()
            for file in resources.files("skillcell_server.api.console").joinpath("static").iterdir()
            if PurePath(file.name).suffix in _CONTENT_TYPES
        }

        app = web.Application(middlewares=[self._guard], client_max_size=_LARGEST_BODY)
        app.on_response_prepare.append(_protect)
        app.add_routes(
            [
                web.get("/", self._file, name="page"),
                web.get("/static/{name}", self._file, name="static"),
                web.post("/api/session", self._sign_in, name="session"),
                web.delete("/api/session", self._sign_out),
                *Api(services, self.sessions, self.views).routes(),
            ]
        )
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.5)

    async def listen(self) -> int:
        """Start to serve, and return the port."""
        listener = _bind(self._settings.console_listen)
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()
        host, port = listener.getsockname()[:2]
        self.link_address = link_host(host), self._settings.console_link_port or port
        return int(port)

    async def aclose(self) -> None:
        await self._runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """A route needs an operator's session unless it is named here."""
        try:
            authority, route = request.headers.get("Host", ""), request.match_info.route.name
            check_host(authority)
            if route in ("page", "static") or request.match_info.http_exception:
                return await handler(request)
            check_origin(authority, request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site"))
            if route != "session":
                OPERATOR.set(await self.sessions.operator(session_key(request)))
            if "background" in request.query:  # a forgotten tab does not keep an idle server alive
                return await handler(request)
            with self._activity.busy():
                # A tab that closes must not leave a decision half made.
                return await (
                    handler(request) if request.method == "GET" else asyncio.shield(handler(request))
                )
        except web.HTTPException:
            raise
        except Exception as fault:
            error = as_skillcell_error(fault)
            body = {"reason": error.reason.name, "message": error.message, "hint": error.hint}
            return web.json_response(body, status=_HTTP_STATUS.get(error.reason.grpc_code, 500))

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in self._files:
            raise web.HTTPNotFound
        content_type = _CONTENT_TYPES[PurePath(name).suffix]
        return web.Response(body=self._files[name], content_type=content_type, charset="utf-8")

    async def _sign_in(self, request: web.Request) -> web.Response:
        ticket = str((await read_json(request)).get("ticket"))
        return web.json_response({"key": await self.sessions.redeem(ticket, session_key(request))})

    async def _sign_out(self, request: web.Request) -> web.Response:
        self.sessions.end(session_key(request))
        return web.json_response({})


async def _protect(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(PROTECTIVE_HEADERS)


def _bind(address: str) -> socket.socket:
    """One socket, so that port 0 means one port even for a name with several addresses."""
    try:
        found = socket.getaddrinfo(*split_address(address), type=socket.SOCK_STREAM)
        family, *_, target = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return socket.create_server(target, family=family)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        raise SkillcellError(
            Reason.BAD_SETTING,
            f"Cannot serve the console on {address}: {os.strerror(number) if number > 0 else 'no such host'}",
            "Set SKILLCELL_CONSOLE_LISTEN to another address; 127.0.0.1:0 picks a free port",
        ) from None
