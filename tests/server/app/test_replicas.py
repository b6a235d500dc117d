"""Two servers on one PostgreSQL."""

import signal
import sqlite3
import time
from contextlib import closing

import grpc
import psutil
import psycopg
import pytest

from benchmarks.ports import reserve_port
from skillcell.rpc.endpoint import Endpoint
from skillcell.v1 import (
    approval_pb2,
    approval_pb2_grpc,
    common_pb2,
    run_pb2,
    run_pb2_grpc,
    token_pb2,
    token_pb2_grpc,
)
from skillcell_server.store.schema import all_tables
from tests.support.browsing import Browsing
from tests.support.certificates import self_signed
from tests.support.cli import Cli
from tests.support.service import WAITER, Ran, eventually, refusal, skill

pytestmark = pytest.mark.slow

HELLO = skill("print('{}')")
SLEEPER = skill("print('up', file=sys.stderr); time.sleep(150)")


@pytest.fixture
def pair(make_service, postgres, tmp_path):
    (tmp_path / "key").write_text("k" * 32)
    certificate, key = self_signed(tmp_path, "skillcell.example")
    shared = {
        "database_url": postgres.new_database(),
        "key_file": tmp_path / "key",
        "skills_dir": tmp_path / "skills",
        "uploads_dir": tmp_path / "uploads",
        "tls_cert": certificate,
        "tls_key": key,
    }
    addresses = [f"127.0.0.1:{reserve_port()}" for _ in range(2)]
    return [make_service(listen=address, peer_address=address, **shared) for address in addresses]


def test_both_replicas_show_the_same_service(pair, make_site):
    one, two = pair
    tokens = token_pb2_grpc.TokenServiceStub(one.channel)
    tokens.RotateKey(token_pb2.RotateKeyRequest(), metadata=one.operator())
    issued = one.issue()
    ran = two.run(HELLO, issued.token)
    assert one.get_run(ran.id).run == ran.result.run

    admin = skill("print(do('js', '1'))", front="access: admin")
    one.trust(admin)
    assert two.run(admin).json == 1

    site = make_site({"/": "<p>the page"})
    Browsing(one).open().do("goto", site.url())
    through_two = Browsing(two)
    assert through_two.do("text") == "the page"
    assert refusal(lambda: through_two.do("js", "1")).reason == "COMMAND_NOT_ALLOWED"
    through_two.close()
    assert Browsing(one).listed() == []

    shop = make_site({"/": "<form method=post action=/paid><button>Pay</button></form>", "/paid": "thanks"})
    buyer = one.begin(skill(f"do('goto', {shop.url()!r}); do('click', 'button'); print(1)"))
    buyer.until(lambda ran: ran.said(common_pb2.EVENT_KIND_APPROVAL_REQUESTED))
    desk = approval_pb2_grpc.ApprovalServiceStub(two.channel)
    [asked] = desk.ListApprovals(approval_pb2.ListApprovalsRequest(), metadata=two.operator()).approvals
    desk.AnswerApproval(
        approval_pb2.AnswerApprovalRequest(id=asked.id, approve=True), metadata=two.operator()
    )
    assert (buyer.finish().json, len(shop.hits("/paid"))) == (1, 1)

    cancelled = one.begin(SLEEPER).until(lambda ran: ran.id)
    assert two.runs.CancelRun(run_pb2.CancelRunRequest(id=cancelled.id), metadata=two.auth()).cancelled
    assert cancelled.finish().ending == (130, "CANCELLED")

    revoked = two.begin(SLEEPER, issued.token).until(lambda ran: ran.id)
    tokens.RevokeToken(token_pb2.RevokeTokenRequest(id=issued.info.id), metadata=one.operator())
    assert refusal(lambda: two.run(HELLO, issued.token)).reason == "BAD_TOKEN"
    assert revoked.finish().ending == (3, "BAD_TOKEN")


def test_a_killed_replica_fails_only_its_own_runs(pair):
    one, two = pair
    doomed, spared = (
        replica.begin(SLEEPER, timeout_seconds=150).until(lambda ran: ran.stderr) for replica in pair
    )
    browse = Browsing(one).open()
    one.process.kill()
    assert eventually(lambda: two.get_run(doomed.id).run.outcome) == run_pb2.OUTCOME_INTERRUPTED
    assert refusal(lambda: Browsing(two, id=browse.id).do("url")).reason == "NOT_FOUND"
    assert two.get_run(spared.id).run.outcome == run_pb2.OUTCOME_UNSPECIFIED
    spared.call.cancel()


def test_a_restarted_database_ends_no_replicas_work(pair, postgres, make_site):
    one, two = pair
    shop = make_site({"/": "<form method=post action=/paid><button>Pay</button></form>", "/paid": "thanks"})
    browse = Browsing(two).open()
    buyer = two.begin(skill(f"do('goto', {shop.url()!r}); do('click', 'button'); print(1)"))
    buyer.until(lambda ran: ran.said(common_pb2.EVENT_KIND_APPROVAL_REQUESTED))

    postgres.stop()
    try:
        assert refusal(lambda: one.run(HELLO)).reason == "STORE_UNAVAILABLE"
        time.sleep(1)  # The waiting run looks for its answer, and fails to.
    finally:
        two.process.send_signal(signal.SIGSTOP)
        try:
            postgres.start()
            time.sleep(4)  # `one` is back first, and looks for dead replicas.
        finally:
            two.process.send_signal(signal.SIGCONT)

    assert one.get_run(buyer.id).run.outcome == run_pb2.OUTCOME_UNSPECIFIED
    assert Browsing(one, id=browse.id).do("url") == "about:blank"
    desk = approval_pb2_grpc.ApprovalServiceStub(one.channel)
    [asked] = desk.ListApprovals(approval_pb2.ListApprovalsRequest(), metadata=one.operator()).approvals
    desk.AnswerApproval(
        approval_pb2.AnswerApprovalRequest(id=asked.id, approve=True), metadata=one.operator()
    )
    assert (buyer.finish().json, len(shop.hits("/paid"))) == (1, 1)
    assert two.run(HELLO).json == {}


def test_what_ends_while_the_database_is_down_is_stored_afterwards(make_service, postgres, make_site):
    url = postgres.new_database()
    service = make_service(database_url=url, browse_idle=4)
    shop = make_site({"/": "<button>Pay</button>"})
    buyer = service.begin(skill(f"do('goto', {shop.url()!r}); do('click', 'button')"))
    buyer.until(lambda ran: ran.said(common_pb2.EVENT_KIND_APPROVAL_REQUESTED))
    Browsing(service).open().do("goto", shop.url())

    postgres.stop()
    try:
        buyer.call.cancel()
        eventually(lambda: "browse not saved" in service.log and "run ended" in service.log)
    finally:
        postgres.start()
    with psycopg.connect(url, autocommit=True) as database:
        left = "SELECT id FROM browses WHERE open UNION SELECT id FROM approvals WHERE state = 'pending'"
        eventually(lambda: not database.execute(left).fetchall(), 20)


def test_a_clients_calls_are_spread_and_leave_a_replica_that_drains(pair):
    one, _ = pair
    options = dict(Endpoint("skillcell.example:7411", "").options())
    options |= {"grpc.ssl_target_name_override": "skillcell.example", "grpc.enable_http_proxy": 0}
    both = "ipv4:" + ",".join(replica.settings["listen"] for replica in pair)
    trusted = grpc.ssl_channel_credentials(one.settings["tls_cert"].read_bytes())
    with grpc.secure_channel(both, trusted, list(options.items())) as channel:
        runs = run_pb2_grpc.RunServiceStub(channel)

        def run():
            return Ran(runs.Run(run_pb2.RunRequest(skill=HELLO), metadata=one.auth())).finish()

        for replica in pair:
            eventually(lambda replica=replica: run().id in replica.log)
        lingering = one.begin(SLEEPER).until(lambda ran: ran.stderr)
        one.process.send_signal(signal.SIGTERM)
        eventually(lambda: "draining" in one.log)
        time.sleep(2)  # Past the calls that it still takes in.
        assert [run().json for _ in range(4)] == [{}] * 4

    one.process.send_signal(signal.SIGTERM)
    assert lingering.finish().ending == (4, "INTERRUPTED")
    assert one.process.wait(60) == 0


def test_a_replicas_client_connects_again_and_its_run_goes_on(make_service, make_site):
    port, site = reserve_port(), make_site({"/": "go on"})
    address = f"127.0.0.1:{port}"
    service = make_service(listen=address, peer_address=address, reconnect_after="1s")
    request = run_pb2.RunRequest(skill=WAITER, args=[f"site={site.url()}"])
    connections = set()
    with grpc.insecure_channel(address) as channel:
        runs = run_pb2_grpc.RunServiceStub(channel)
        running = Ran(runs.Run(request, metadata=service.auth()))
        running.until(lambda ran: ran.id)

        def connections_so_far():
            runs.ListRuns(run_pb2.ListRunsRequest(), metadata=service.auth())
            sockets = psutil.Process(service.process.pid).net_connections("tcp")
            connections.update(each.raddr for each in sockets if each.raddr and each.laddr.port == port)
            return len(connections)

        eventually(lambda: connections_so_far() >= 3)
        site.pages["/"] = "enough"
        assert running.finish().json == {}


def test_one_command_moves_a_home_into_postgresql(make_service, postgres, tmp_path):
    old = make_service()
    token, ran, url = old.issue().token, old.run(skill("do('url'); print('{}')")), postgres.new_database()
    (old.home / "skills/kept").mkdir(parents=True)
    for path, content in {"SKILL.md": "---\nhost: a.test\n---\n", "script.py": "print(7)"}.items():
        (old.home / "skills/kept" / path).write_text(content)
    shared = {"database_url": url, "skills_dir": tmp_path / "skills"}
    cli = Cli(
        old.environ | {f"SKILLCELL_{key.upper()}": str(value) for key, value in shared.items()}, tmp_path
    )

    assert "skillcell stop" in cli("migrate").err
    old.stop()
    assert "1 runs" in cli("migrate").ok().err
    assert "exists already" in cli("migrate").err
    assert "is in use" in cli("migrate", SKILLCELL_SKILLS_DIR="").err

    with closing(sqlite3.connect(old.home / "skillcell.db")) as source, psycopg.connect(url) as target:
        for table in all_tables().tables:
            count = f"SELECT count(*) FROM {table}"
            assert source.execute(count).fetchone() == target.execute(count).fetchone()
    new = make_service(key_file=old.home / "master.key", **shared)
    assert new.get_run(ran.id).run == ran.result.run
    assert new.run("kept", token).json == 7


@pytest.mark.parametrize("retire_keys", [False, True])
def test_when_a_revoke_returns_it_holds_on_every_replica(pair, retire_keys):
    one, two = pair
    issued, tokens = one.issue(token_pb2.ROLE_OPERATOR), token_pb2_grpc.TokenServiceStub(one.channel)
    browse = Browsing(two, issued.token).open()
    if retire_keys:
        tokens.RotateKey(token_pb2.RotateKeyRequest(retire_old_keys=True), metadata=one.auth(issued.token))
    else:
        tokens.RevokeToken(token_pb2.RevokeTokenRequest(id=issued.info.id), metadata=one.auth(issued.token))
    assert browse.id not in Browsing(one, one.token("operator")).listed()
