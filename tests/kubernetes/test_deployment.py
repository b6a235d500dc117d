"""The manifests in deploy/kubernetes, with two replicas."""

import json
import threading
from types import SimpleNamespace

import grpc
import pytest

from skillcell.v1 import run_pb2
from tests.support.browsing import Browsing
from tests.support.company import PASSWORD, Authority, tinyproxy
from tests.support.deployment import NAMESPACE, deployed
from tests.support.kubernetes import CELLS, kubectl, listed
from tests.support.service import eventually, skill
from tests.support.site import Site

pytestmark = pytest.mark.timeout(400)

SHOP = "shop.example.com"
# It goes on until the site says "go".
WAITER = """
print("waiting", file=sys.stderr)
while do("goto", ARGS["url"]) and do("text") != "go":
    time.sleep(1)
print(json.dumps("went"))
"""


@pytest.fixture(scope="module")
def company(node, tmp_path_factory):
    """Its site is on the node's loopback, under a name that only the proxy resolves."""
    folder = tmp_path_factory.mktemp("company")
    authority = Authority(folder)
    with (
        Site({"/": "<p>inside"}, name=SHOP, tls=authority.serving(SHOP)) as site,
        tinyproxy(folder, address=node, connect_ports=[site.port], hosts=[SHOP]) as proxy,
    ):
        yield SimpleNamespace(authority=authority, site=site, proxy=proxy)


@pytest.fixture(scope="module")
def deployment(cluster_state, node, company):
    with deployed(cluster_state, node, company) as applied:
        yield applied


@pytest.fixture(autouse=True)
def logs_for_a_failure(deployment):
    yield
    print(kubectl("events", *NAMESPACE), deployment.logs())


@pytest.fixture
def gate(make_site, node):
    """Starts runs that wait until `gate.open` is set."""

    class Gate:
        open = threading.Event()
        site = make_site({"/": lambda request: "<p>go" if Gate.open.is_set() else "<p>wait"}, address=node)

        def begin(self, replica):
            arguments = {"args": [f"url={self.site.url()}"], "timeout_seconds": 300}
            return replica.begin(skill(WAITER, host=node), **arguments).until(lambda ran: ran.stderr)

    return Gate()


def test_skills_run_through_both_replicas_as_one_service(deployment, make_site, node):
    one, two = deployment.replicas()
    site, token = make_site({"/": "<p>the page"}, address=node), one.issue().token
    reader = skill(f"do('goto', {site.url()!r}); print(json.dumps(do('text')))", host=node)
    for here, there in ((one, two), (two, one)):
        ran = here.run(reader, token)
        assert ran.json == "the page"
        assert there.get_run(ran.id).run == ran.result.run
    assert one.status().sandbox == "kubernetes"

    Browsing(one, token).open().do("goto", site.url())
    with Browsing(two, token) as elsewhere:
        assert elsewhere.do("text") == "the page"

    stories = two.inside("server", "skillcell", "run", "hackernews-frontpage", "--replay")
    assert json.loads(stories)["count"] == 30
    assert "(remote, at" in two.inside("server", "skillcell", "doctor")


def test_the_request_guard_lets_only_a_declared_write_through(deployment, make_site, node):
    page = """<button onclick="fetch('/star', {method: 'POST'})">Star</button>"""
    site, replica = make_site({"/": page, "/star": "done"}, address=node), deployment.replicas()[0]

    def run(writes):
        script = f"do('goto', {site.url()!r}); do('click', 'button'); print('{{}}')"
        return replica.run(
            skill(script, host=node, front=f"access: write\nwrites: {writes}"), unattended=True
        )

    refused = run("[]")
    assert refused.ending == (3, "APPROVAL_NEEDED")
    assert "POST /star" in str(refused.result.run.failure)
    assert site.hits("/star") == []
    assert run("[POST /star]").json == {}
    assert [request.method for request in site.hits("/star")] == ["POST"]


def test_pages_and_fetch_use_a_companys_proxy_and_authority(deployment, company):
    replica, url = deployment.replicas()[0], company.site.url()
    script = f"do('goto', {url!r}); print(json.dumps([do('text'), json.loads(do('fetch', {url!r}))['body']]))"
    assert replica.run(skill(script, host=SHOP)).json == ["inside", "<p>inside"]
    assert f"CONNECT {SHOP}:{company.site.port}" in company.proxy.requests()
    assert PASSWORD not in deployment.logs() + replica.inside("browser", "env")


def test_the_browser_holds_no_credentials(deployment):
    replica = deployment.replicas()[0]
    places = "/keys/master.key /tls/tls.key /data/home /shared /var/run/secrets/kubernetes.io"
    look = f"ls -d {places} 2>/dev/null; env | grep -o ^SKILLCELL_DATABASE_URL; true"
    assert len(replica.inside("server", "sh", "-c", look).split()) == 6
    assert replica.inside("browser", "sh", "-c", look) == ""


def test_the_services_and_the_budget_cover_both_replicas(deployment):
    addresses = {replica.address for replica in deployment.replicas()}

    def served():
        slices = listed("endpointslices", "skillcell")
        return [{one["addresses"][0] for one in found["endpoints"] or []} for found in slices]

    eventually(lambda: served() == [addresses, addresses])
    eventually(lambda: listed("poddisruptionbudgets", "skillcell")[0]["status"]["disruptionsAllowed"] == 1)


def test_a_killed_replica_fails_only_its_own_run(deployment, gate):
    one, two = deployment.replicas()
    doomed, spared = gate.begin(one), gate.begin(two)
    one.kill()
    with pytest.raises(grpc.RpcError):
        doomed.finish()
    assert eventually(lambda: two.get_run(doomed.id).run.outcome, 120) == run_pb2.OUTCOME_INTERRUPTED
    eventually(lambda: "Succeeded" in [pod["status"]["phase"] for pod in listed("pods", CELLS)])
    gate.open.set()
    assert spared.finish().json == "went"


def test_a_replaced_replica_drains_and_a_rolling_restart_loses_nothing(deployment, gate):
    old = deployment.replicas()
    token, runs = old[0].issue().token, [gate.begin(replica) for replica in old]
    kubectl("rollout", "restart", "deployment/skillcell", *NAMESPACE)
    eventually(lambda: "draining" in deployment.logs(), 240)
    gate.open.set()
    assert [ran.finish().json for ran in runs] == ["went", "went"]

    kubectl("rollout", "status", "deployment/skillcell", *NAMESPACE)
    new = deployment.replicas()
    assert not {replica.name for replica in new} & {replica.name for replica in old}
    assert [new[0].get_run(ran.id).run.outcome for ran in runs] == [run_pb2.OUTCOME_SUCCEEDED] * 2
    assert new[1].run(skill("print('{}')"), token).json == {}
