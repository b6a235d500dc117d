"""Who gets in. The shop counts what it really received."""

import time

from sqlalchemy import select

from skillcell.v1 import token_pb2, token_pb2_grpc
from skillcell_server.api.console.api import Api
from skillcell_server.store import tickets
from skillcell_server.store.database import Database
from tests.support.console import clicker, until_asked
from tests.support.service import refusal, skill
from tests.support.site import redirect


def test_every_api_route_needs_a_session(console, service):
    key = console.sign_in()
    for route in Api(None, None, None).routes():
        path = route.path.format(id="none")
        for credential in (None, "guess", service.token("operator"), console.ticket()):
            assert console.http(route.method, path, credential).status == 401, route
        assert console.http(route.method, path, key).status in (200, 400, 404), route


def test_only_an_unlimited_operator_gets_a_ticket(console, service):
    limited = service.issue(token_pb2.ROLE_OPERATOR, hosts=["example.com"]).token
    assert refusal(lambda: console.ticket(service.token())).reason == "OPERATOR_NEEDED"
    assert refusal(lambda: console.ticket(limited)).reason == "OUTSIDE_TOKEN"


def test_a_ticket_works_once_and_a_second_taker_ends_the_first_session(console):
    ticket, bystander = console.ticket(), console.sign_in()
    first = console.redeem(ticket)
    key = first.json["key"]
    assert "Set-Cookie" not in first.headers

    assert console.redeem(ticket, key).status == 401
    assert console.http("GET", "/api/overview", key).status == 200, "its own tab may follow the link again"

    assert console.redeem(ticket).status == 401
    assert console.http("GET", "/api/overview", key).status == 401
    assert console.http("GET", "/api/overview", bystander).status == 200


async def test_a_ticket_expires(tmp_path):
    def add_and_spend(db):
        tickets.add(db, "fresh", b"one", time.time() + 600)
        tickets.add(db, "stale", b"two", time.time() - 1)
        spent = [tickets.spend(db, name) for name in ("stale", "fresh", "fresh")]
        tickets.add(db, "next", b"three", time.time() + 600)
        return spent, list(db.scalars(select(tickets.console_tickets.c.hash)))

    database = Database.open(None, tmp_path)
    try:
        assert await database.call(add_and_spend) == ([None, b"one", None], ["next"])
    finally:
        database.close()


def test_neither_ticket_nor_token_is_stored_or_logged(console, service):
    token = service.issue(token_pb2.ROLE_OPERATOR).token
    key, unspent = console.sign_in(token), console.ticket(token)
    kept = b"".join(path.read_bytes() for path in service.home.iterdir() if path.is_file())
    assert b"console_tickets" in kept
    assert not [secret for secret in (token, key, unspent) if secret.encode() in kept]


def test_revoking_the_token_ends_its_sessions_and_tickets(console, service):
    issued = service.issue(token_pb2.ROLE_OPERATOR)
    key, ticket = console.sign_in(issued.token), console.ticket(issued.token)
    assert console.http("GET", "/api/runs", key).status == 200
    token_pb2_grpc.TokenServiceStub(service.channel).RevokeToken(
        token_pb2.RevokeTokenRequest(id=issued.info.id), metadata=service.operator()
    )
    assert "revoked" in console.http("GET", "/api/runs", key).json["message"]
    assert console.redeem(ticket).status == 401


def test_even_with_a_key_only_the_consoles_own_page_can_answer(console, service, shop):
    ran, asked = until_asked(service, clicker(shop.url()))
    key, path = console.sign_in(), f"/api/approvals/{asked}"
    for headers in (
        {"Origin": shop.origin},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": f"rebound.example:{console.port}", "Origin": f"http://rebound.example:{console.port}"},
    ):
        assert console.http("POST", path, key, {"answer": "approve"}, headers).status == 403
    assert console.http("GET", path, key).json["state"] == "pending"
    assert not shop.hits("/paid")

    forwarded = {"Host": "localhost:17412", "Origin": "http://localhost:17412"}
    assert console.http("POST", path, key, {"answer": "approve"}, forwarded).status == 200
    assert ran.finish().json == {}
    assert len(shop.hits("/paid")) == 1


def test_bad_requests_get_a_refusal_and_no_fault(console, service):
    key = console.sign_in()
    for method, path, body, status in [
        ("POST", "/api/session", "[" * 100_000, 400),
        ("POST", "/api/session", b"\xff", 400),
        ("POST", "/api/session", '{"ticket": "\\ud800"}', 401),
        ("POST", "/api/session", " " * 300_000, 413),
        ("POST", "/api/approvals/x", {"answer": ["approve"]}, 400),
        ("POST", "/api/approvals/x/view", {"inputs": [{"pointer": "here"}]}, 400),
        ("POST", "/api/approvals/x/view", {"inputs": [{"text": "a"}]}, 404),
        ("GET", "/api/runs/%00", None, 404),
        ("GET", "/api/runs/x?skip=-1", None, 400),
        ("GET", "/static/..%2Fapi.py", None, 404),
        ("PUT", "/", None, 405),
    ]:
        reply = console.http(method, path, key, body)
        assert (reply.status, reply.headers["X-Frame-Options"]) == (status, "DENY"), path


def test_a_skills_browser_cannot_reach_it_though_loopback_is_allowed(console, service, make_site):
    site = make_site({"/": "a page", "/away": redirect(console.origin)})
    script = f"""
        urls = {[site.url(), console.origin, f"http://localhost:{console.port}/", site.url("/away")]!r}
        replies = [call("goto", url) for url in urls]
        reasons = ["reached" if status == 200 else json.loads(body)["reason"] for status, body in replies]
        print(json.dumps(reasons))
    """
    reasons = service.run(skill(script, host="[127.0.0.1, localhost]")).json
    assert reasons == ["reached", *["ADDRESS_NOT_ALLOWED"] * 3]
