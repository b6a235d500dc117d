"""A local web site that counts what it really received."""

import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes
    client_port: int = 0
    target: str = ""  # The path and query as they were sent.

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


@dataclass
class Response:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


def redirect(url, status=302, **headers):
    return Response(status=status, headers={"Location": url, **headers})


class Site:
    """`pages` maps a path to HTML, a Response, or a function from a Request to either.

    Give `name` as NAME.localhost for a site with a host name of its own.
    """

    def __init__(self, pages=None, *, name=None, address="127.0.0.1", port=0, tls=None):
        self.pages = dict(pages or {})
        self.requests = []
        self.closing = threading.Event()
        self._server = _Server((address, port), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        self.host = name or address
        self.port = self._server.server_port
        self.origin = f"{'https' if tls else 'http'}://{self.host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path="/"):
        return self.origin + path

    def hits(self, path):
        return [request for request in self.requests if request.path == path]

    def hang(self, _request):
        """A page that never loads."""
        self.closing.wait()
        return ""

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """Browsers drop connections all the time."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        site, url = self.server.site, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), self.headers, body)
        request.client_port, request.target = self.client_address[1], self.path
        site.requests.append(request)
        page = site.pages.get(url.path, Response("not found", 404))
        page = page(request) if callable(page) else page
        response = page if isinstance(page, Response) else Response(page)
        payload = response.body.encode() if isinstance(response.body, str) else response.body
        self.send_response(response.status)
        for name, values in {"Content-Type": "text/html; charset=utf-8", **response.headers}.items():
            for value in values if isinstance(values, list) else [values]:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(payload)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = answer

    def log_message(self, *_):
        pass
