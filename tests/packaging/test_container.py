import hashlib
import random
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from testcontainers.core.labels import LABEL_SESSION_ID, SESSION_ID

from skillcell.errors import Reason, SkillcellError
from skillcell.testing import SkillcellContainer
from skillcell.v1 import trust_pb2
from skillcell.v1.trust_pb2_grpc import TrustServiceStub
from skillcell_runner.backends import OWNER_LABEL
from tests.support.cli import Cli, clean_environment
from tests.support.company import PASSWORD, Authority, tinyproxy
from tests.support.packaging import containers_of
from tests.support.service import eventually, skill, skill_files

OURS = f"{LABEL_SESSION_ID}={SESSION_ID}"
READ = skill('do("goto", ARGS["url"]); print(json.dumps(do("text").strip()))')


@pytest.fixture(scope="module")
def container(docker_client):
    with SkillcellContainer() as started:
        yield started


def belongings(engine):
    networks = {network.id for network in engine.networks.list(filters={"label": OURS})}
    return containers_of(engine, OURS) | networks


def test_a_site_on_loopback_is_reached_once_it_is_exposed(container, make_site):
    pages = {
        f"/{n}": " ".join(hashlib.sha256(f"{n} {i}".encode()).hexdigest() for i in range(4000))
        for n in range(4)
    }
    site = make_site(pages)
    with container.client() as client:
        assert not client.run(READ, args={"url": site.url("/0")}, check=False).ok
        assert not site.requests

        container.expose_host_port(site.port)
        with ThreadPoolExecutor(len(pages)) as threads:
            read = threads.map(lambda path: client.run(READ, args={"url": site.url(path)}).json(), pages)
            assert list(read) == list(pages.values())


def test_the_cli_sends_and_gets_large_files(container, tmp_path):
    script = """
        import shutil
        shutil.copy(os.environ["SKILLCELL_IN"] + "/big", os.environ["SKILLCELL_OUT"])
        print(1)
    """
    (tmp_path / "copy").mkdir()
    for name in ("SKILL.md", "script.py"):
        (tmp_path / "copy" / name).write_bytes(skill_files(script)[name])
    (tmp_path / "big").write_bytes(random.Random(1).randbytes(10 * 2**20))
    cli = Cli(clean_environment(SKILLCELL_HOME=tmp_path / "home", **container.environment()), tmp_path)
    cli("run", "./copy", "--input", "big", "--out", "back").ok()
    assert (tmp_path / "back/big").read_bytes() == (tmp_path / "big").read_bytes()


def test_the_servers_own_port_cannot_be_exposed(container):
    with pytest.raises(SkillcellError, match=r"7411 cannot be forwarded: .*in use"):
        container.expose_host_port(7411)


def test_an_exposed_port_with_no_site_fails_the_run(container):
    with socket.socket() as bound, container.client() as client:
        bound.bind(("127.0.0.1", 0))
        port = bound.getsockname()[1]
        container.expose_host_port(port)
        result = client.run(READ, args={"url": f"http://127.0.0.1:{port}/"}, check=False)
    assert result.exit_code == 1


def test_its_port_is_on_loopback_and_its_browser_is_apart(container, docker_client):
    container.reload()
    assert container.get_wrapped_container().ports == {}
    assert container.address.startswith("127.0.0.1:")
    browser = docker_client.api.inspect_container(container.browser.get_container_id())
    (network,) = browser["NetworkSettings"]["Networks"]
    assert docker_client.api.inspect_network(network)["Internal"]
    assert (browser["Config"]["User"], browser["Mounts"]) == ("65532:65532", [])


def test_a_skill_with_scripts_runs(container, make_site):
    site = make_site({"/": "<title>Shop</title>"})
    container.expose_host_port(site.port)
    ref = skill(
        f'do("goto", "{site.url()}"); print(json.dumps(do("js", "document.title")))', front="access: script"
    )
    with container.client("operator") as operator:
        trust = operator.stub(TrustServiceStub)
        digest = trust.GetTrust(trust_pb2.GetTrustRequest(skill=ref)).digest
        trust.SetTrust(trust_pb2.SetTrustRequest(digest=digest, approved=True))
        assert operator.run(ref).json() == "Shop"


def test_it_runs_behind_a_companys_proxy_and_authority(container, make_site, tmp_path, monkeypatch):
    authority = Authority(tmp_path)
    site = make_site({"/": "inside"}, tls=authority.serving("127.0.0.1"))
    container.expose_host_port(site.port)
    with container.client() as client:
        assert "EXTRA_CA" in str(client.run(READ, args={"url": site.url()}, check=False).run.failure)

    both = skill(f"""
        do("goto", "{site.url()}")
        print(json.dumps([do("text"), json.loads(do("fetch", "{site.url()}"))["body"]]))
    """)
    settings = {"upstream_proxy": "env", "extra_ca": authority.path}
    with tinyproxy(tmp_path, connect_ports=[site.port]) as proxy:
        with monkeypatch.context() as patch:
            patch.setenv("https_proxy", proxy.url)
            patch.setenv("no_proxy", "direct.localhost")
            behind = SkillcellContainer(settings=settings, images=container.images)
        with behind, behind.client() as client:
            behind.expose_host_port(proxy.port)  # The site's own port is not, so the proxy is the only way.
            assert client.run(both).json() == ["inside"] * 2
            assert PASSWORD not in str(behind.browser.get_wrapped_container().attrs)


def test_nothing_is_left_behind(docker_client):
    before = belongings(docker_client)
    with SkillcellContainer(settings={"warm_cells": "1"}) as started:
        cells = f"{OWNER_LABEL}={started.exec(['cat', '/data/id']).output.decode()}"
        eventually(lambda: containers_of(docker_client, cells))
        assert len(belongings(docker_client) - before) == 4
    assert belongings(docker_client) == before
    assert not containers_of(docker_client, cells)


def test_a_failed_start_gives_the_cause_and_leaves_nothing(docker_client):
    before = belongings(docker_client)
    with (
        pytest.raises(SkillcellError, match="SKILLCELL_TIMEOUT is wrong") as failed,
        SkillcellContainer(settings={"timeout": "soon"}),
    ):
        pass
    assert failed.value.reason is Reason.SERVER_UNAVAILABLE
    assert belongings(docker_client) == before
