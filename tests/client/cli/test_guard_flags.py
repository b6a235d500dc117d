"""Each way of imposing the guard, judged by what reaches the site."""

import pytest

from skillcell.v1.trust_pb2 import SetTrustRequest
from skillcell.v1.trust_pb2_grpc import TrustServiceStub
from tests.support.cli import write_skill
from tests.support.service import skill
from tests.support.site import Site

PAGES = {"/": '<form method="post" action="/star"><button>Star</button></form>', "/star": "<p>Starred</p>"}
SCRIPT = "do('goto', ARGS['site']); do('click', 'button'); print(1)"


@pytest.mark.slow
def test_an_imposed_guard_stops_what_is_not_declared_and_approved(service, cli):
    older, declaring = skill(SCRIPT), skill(SCRIPT, front="writes: [POST /star]")
    guarded_token = service.issue(guard=True).token
    with Site(PAGES) as site:

        def outcome(ref, token=None, **fields):
            before = len(site.hits("/star"))
            ran = service.run(ref, token, args=[f"site={site.url()}"], unattended=True, **fields)
            return ran.ending[0], len(site.hits("/star")) - before

        assert outcome(older) == outcome(declaring) == (0, 1)
        assert outcome(older, guard=True) == outcome(declaring, guarded_token) == (3, 0)
        service.trust(declaring)
        assert outcome(declaring, guarded_token) == (0, 1)
        request = SetTrustRequest(digest=service.trust(older), approved=True, guard=True)
        TrustServiceStub(service.channel).SetTrust(request, metadata=service.operator())
        assert outcome(older) == (3, 0)

        browse = cli("browse", "open", "--guard", "--unattended", "--host", site.host).ok().out.strip()
        cli("browse", "--id", browse, "goto", site.url()).ok()
        assert cli("browse", "--id", browse, "click", "button").code == 3
        cli("browse", "close", browse).ok()
        assert len(site.hits("/star")) == 3


@pytest.mark.slow
def test_an_imposed_guard_holds_on_a_server_that_started_without_it(cli):
    name = write_skill(cli, f"{SCRIPT}  # The test above has guarded the digest of SCRIPT.")
    issued = cli.as_person("token", "issue", "--role", "agent", "--guard").ok()
    with Site(PAGES) as site:
        run = "run", name, "--arg", f"site={site.url()}", "--unattended"
        for variables in {"SKILLCELL_GUARD": "true"}, {"SKILLCELL_TOKEN": issued.out.strip()}:
            refused = cli(*run, **variables)
            assert (refused.code, site.hits("/star")) == (3, [])
            assert "- POST /star" in refused.err
        cli(*run).ok()
        assert len(site.hits("/star")) == 1
