"""However a run ends, its container is gone, its token is dead, and it browses no more."""

import pytest

from skillcell.v1 import run_pb2
from tests.support.machine import need_docker
from tests.support.service import Service, eventually, skill

SCRIPT = skill("""
    import signal
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    print(os.environ["GSTACK_SKILL_TOKEN"], file=sys.stderr)
    while "go on" in (do("goto", ARGS["site"]) and do("html")):
        time.sleep(0.05)
    print("{}")
    sys.exit(int(ARGS["status"]))
""")
BORROWER = skill("print(call('url', token=ARGS['token'])[0])")


@pytest.fixture(scope="module")
def cold(tmp_path_factory):
    """With no warm cells, each container of this server belongs to a run."""
    need_docker()
    service = Service(tmp_path_factory.mktemp("home"), sandbox="docker", warm_cells=0)
    try:
        yield service.start()
    finally:
        service.stop()


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [
        ("success", run_pb2.OUTCOME_SUCCEEDED),
        ("failure", run_pb2.OUTCOME_FAILED),
        ("timeout", run_pb2.OUTCOME_TIMED_OUT),
        ("cancel", run_pb2.OUTCOME_CANCELLED),
        ("caller gone", run_pb2.OUTCOME_CANCELLED),
    ],
)
def test_nothing_outlives_a_run(cold, make_site, ending, outcome):
    site = make_site({"/": "go on"})
    eventually(lambda: not cold.cells())
    args = [f"site={site.url()}", f"status={int(ending == 'failure')}"]
    ran = cold.begin(SCRIPT, args=args, timeout_seconds=4 if ending == "timeout" else 100)
    token = ran.until(lambda ran: ran.stderr).stderr.split()[0]
    if ending != "timeout":
        eventually(lambda: site.requests)
        assert len(cold.cells()) == 1

    if ending in ("success", "failure"):
        site.pages["/"] = "stop"
    elif ending == "cancel":
        cold.runs.CancelRun(run_pb2.CancelRunRequest(id=ran.id), metadata=cold.auth())
    elif ending == "caller gone":
        ran.call.cancel()

    assert eventually(lambda: cold.get_run(ran.id).run.outcome) == outcome
    eventually(lambda: not cold.cells())
    seen = len(site.requests)
    assert cold.run(BORROWER, args=[f"token={token}"]).json == 401
    assert len(site.requests) == seen
