"""The guard in front of the API, tried over a real connection."""

import base64
import hmac
import json
import time

import grpc
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from skillcell.v1 import run_pb2, token_pb2, token_pb2_grpc
from skillcell_server.api.rpc.catalogue import api_services
from tests.support.service import error_info, eventually, refusal, skill

METHODS = [method for service in api_services() for method in service.methods]

# An agent gets a new RPC only by a deliberate change here.
OPERATORS_ONLY = {
    "IssueToken", "ListTokens", "RevokeToken", "RotateKey", "SetTrust",
    "AnswerApproval", "ListGrants", "RevokeGrant", "RemoveSkill", "RestoreSkill", "UpgradeSkill",
    "SetSecret", "ListSecrets", "DeleteSecret",
    "ListProfiles", "ListProfileUses", "ImportProfile", "ClearProfile", "Login",
    "IssueConsoleTicket", "WatchView", "DriveView",
}  # fmt: skip


def reason_of(service, method, metadata):
    """Every RPC, whatever its shape, looks like a stream of bytes both ways."""
    path = f"/{method.containing_service.full_name}/{method.name}"
    try:
        list(service.channel.stream_stream(path)(iter([b""]), metadata=metadata, timeout=60))
    except grpc.RpcError as error:
        return error_info(error).reason
    return "OK"


def accepted(service, token):
    try:
        service.runs.ListRuns(run_pb2.ListRunsRequest(), metadata=service.auth(token))
    except grpc.RpcError as error:
        assert (error.code(), error_info(error).reason) == (grpc.StatusCode.UNAUTHENTICATED, "BAD_TOKEN")
        return error.details()
    return True


def tokens(service):
    return token_pb2_grpc.TokenServiceStub(service.channel)


def encoded(part):
    return (
        base64.urlsafe_b64encode(part if isinstance(part, bytes) else json.dumps(part).encode())
        .decode()
        .rstrip("=")
    )


def test_the_server_offers_exactly_the_services_that_are_walked_here(service):
    offered = set(ProtoReflectionDescriptorDatabase(service.channel).get_services())
    open_to_all = {"grpc.health.v1.Health", "grpc.reflection.v1alpha.ServerReflection"}
    assert offered == {method.containing_service.full_name for method in METHODS} | open_to_all


def test_health_needs_no_token(service):
    check = health_pb2_grpc.HealthStub(service.channel).Check
    assert check(health_pb2.HealthCheckRequest()).status == health_pb2.HealthCheckResponse.SERVING


@pytest.mark.parametrize("metadata", [[], [("authorization", "Bearer nonsense")]])
def test_every_rpc_needs_a_token(service, metadata):
    assert {m.name: reason_of(service, m, metadata) for m in METHODS} == {
        m.name: "BAD_TOKEN" for m in METHODS
    }


@pytest.mark.slow
def test_an_agent_is_refused_exactly_the_operators_rpcs(service):
    issued = service.issue()
    reasons = {method.name: reason_of(service, method, service.auth(issued.token)) for method in METHODS}
    tokens(service).RevokeToken(token_pb2.RevokeTokenRequest(id=issued.info.id), metadata=service.operator())
    assert {name for name, reason in reasons.items() if reason == "OPERATOR_NEEDED"} == OPERATORS_ONLY
    assert "INTERNAL" not in reasons.values()


def test_forged_tokens_are_refused(service):
    genuine = service.issue().token
    header, body, signature = genuine.split(".")
    claims, key_id = (
        jwt.decode(genuine, options={"verify_signature": False}),
        jwt.get_unverified_header(genuine)["kid"],
    )
    hs256 = f"{encoded({'alg': 'HS256', 'kid': key_id})}.{body}"
    forgeries = {
        "altered": f"{header}.{encoded(claims | {'role': 'operator'})}.{signature}",
        "no algorithm": f"{encoded({'alg': 'none', 'kid': key_id})}.{body}.",
        "wrong algorithm": f"{hs256}.{encoded(hmac.digest(key_id.encode(), hs256.encode(), 'sha256'))}",
        "another key": jwt.encode(claims, Ed25519PrivateKey.generate(), "EdDSA", headers={"kid": key_id}),
        "odd key id": f"{encoded({'alg': 'EdDSA', 'kid': [1]})}.{body}.{signature}",
    }
    assert accepted(service, genuine) is True
    assert {name: accepted(service, token) for name, token in forgeries.items()} == dict.fromkeys(
        forgeries, "The token is not genuine"
    )


def test_a_token_expires(service):
    token = service.issue(ttl_seconds=1).token
    eventually(lambda: accepted(service, token) == "The token has expired")


def test_a_runs_token_opens_neither_the_api_nor_another_run(service):
    holder = service.begin(
        skill("print(os.environ['GSTACK_SKILL_TOKEN'], file=sys.stderr); time.sleep(60)"), unattended=True
    )
    token = holder.until(lambda ran: ran.stderr.endswith("\n")).stderr.strip()
    claims = jwt.decode(token, options={"verify_signature": False})
    borrower = skill("print(json.dumps([call('url', token=ARGS['token'])[0], call('url')[0]]))")

    assert accepted(service, token) == "The token is meant for something else"
    assert service.run(borrower, args=[f"token={token}"]).json == [401, 200]
    assert (claims["sub"], claims["scopes"], claims["sites"]) == (
        f"skill:probe:{holder.id}",
        ["read", "write"],
        ["127.0.0.1"],
    )
    assert claims["exp"] <= time.time() + 60 + 30 + 1
    holder.call.cancel()


def test_revoking_a_token_ends_its_runs(service):
    issued = service.issue()
    running = service.begin(skill("time.sleep(60)"), issued.token).until(lambda ran: ran.id)
    tokens(service).RevokeToken(token_pb2.RevokeTokenRequest(id=issued.info.id), metadata=service.operator())
    assert running.finish().ending == (3, "BAD_TOKEN")
    assert accepted(service, issued.token) == "The token was revoked"


@pytest.mark.slow
def test_revocation_and_rotation_survive_a_restart(make_service):
    service = make_service()
    revoked, kept = service.issue(), service.issue()
    tokens(service).RevokeToken(token_pb2.RevokeTokenRequest(id=revoked.info.id), metadata=service.operator())
    new_key = tokens(service).RotateKey(token_pb2.RotateKeyRequest(), metadata=service.operator()).key_id
    service.stop()
    service.start()

    listed = tokens(service).ListTokens(token_pb2.ListTokensRequest(), metadata=service.operator()).tokens
    assert [info.id for info in listed if info.revoked] == [revoked.info.id]
    assert (accepted(service, revoked.token), accepted(service, kept.token)) == (
        "The token was revoked",
        True,
    )
    assert jwt.get_unverified_header(service.issue().token)["kid"] == new_key

    tokens(service).RotateKey(token_pb2.RotateKeyRequest(retire_old_keys=True), metadata=service.operator())
    assert "key that this server does not have" in accepted(service, kept.token)
    assert accepted(service, service.token()) is True
    for name in ("agent.token", "operator.token", "master.key", "skillcell.db"):
        assert (service.home / name).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"role": 0}, "needs a role"),
        ({"ttl_seconds": -1}, "at most a year"),
        ({"ttl_seconds": float("nan")}, "at most a year"),
        ({"subject": "a\nb"}, "is not a subject"),
        ({"skills": ["../x"]}, "name or digest"),
        ({"scopes": ["root"]}, "one of the scopes"),
        ({"hosts": ["a b"]}, "Bad host"),
        ({"waived_triggers": ["pay"]}, "both its triggers and its hosts"),
        ({"waived_triggers": ["delte"], "waived_hosts": ["a.test"]}, "is not a trigger"),
        ({"hosts": [f"host-{n}.example" for n in range(900)]}, "would pass 8000 bytes"),
    ],
)
def test_a_bad_token_request_names_its_cause(service, fields, cause):
    assert cause in refusal(lambda: service.issue(**fields)).message


def test_a_limited_operator_issues_nothing_wider(service):
    limited = service.auth(service.issue(token_pb2.ROLE_OPERATOR, hosts=["example.com"]).token)

    def issue(*hosts):
        request = token_pb2.IssueTokenRequest(role=token_pb2.ROLE_AGENT, hosts=hosts)
        return tokens(service).IssueToken(request, metadata=limited)

    assert issue("shop.example.com").info.hosts == ["shop.example.com"]
    assert refusal(issue).reason == refusal(lambda: issue("example.org")).reason == "OUTSIDE_TOKEN"
