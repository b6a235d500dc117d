"""The console of a real server: over plain HTTP, and in a real browser as an operator has it."""

import http.client
import json
from contextlib import closing, contextmanager
from dataclasses import dataclass

from skillcell.v1 import common_pb2, console_pb2, console_pb2_grpc
from tests.support.service import skill

REQUESTED = common_pb2.EVENT_KIND_APPROVAL_REQUESTED


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class WebConsole:
    def __init__(self, service):
        self.service = service
        self.port = service.facts["console_port"]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.stub = console_pb2_grpc.ConsoleServiceStub(service.channel)

    def ticket(self, token=None):
        auth = self.service.auth(token) if token else self.service.operator()
        return self.stub.IssueConsoleTicket(console_pb2.IssueConsoleTicketRequest(), metadata=auth).ticket

    def link(self, token=None):
        return f"{self.origin}/#ticket={self.ticket(token)}"

    def redeem(self, ticket, key=None):
        return self.http("POST", "/api/session", key, {"ticket": ticket})

    def sign_in(self, token=None):
        return self.redeem(self.ticket(token)).json["key"]

    @contextmanager
    def open(self, method, path, key=None, body=None, headers=()):
        sent = {"Content-Type": "application/json", **dict(headers)}
        if key:
            sent["Authorization"] = f"Bearer {key}"
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as link:
            link.request(method, path, json.dumps(body) if isinstance(body, dict) else body, sent)
            yield link.getresponse()

    def http(self, *request, **options):
        with self.open(*request, **options) as reply:
            return Reply(reply.status, reply.headers, reply.read())


def clicker(url, name="clicker"):
    """A skill that clicks the page's one button."""
    return skill(f"do('goto', {url!r}); do('click', 'button'); print('{{}}')", name=name)


def until_asked(service, ref, **fields):
    """A run that waits for a person, and the id of its request."""
    ran = service.begin(ref, **fields).until(lambda ran: ran.said(REQUESTED))
    return ran, ran.said(REQUESTED)[0].details["id"]
