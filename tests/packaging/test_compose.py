import ipaddress
import re
import secrets
import socket
from contextlib import ExitStack
from urllib.request import urlopen

import psutil
import pytest
from testcontainers.compose import DockerCompose
from testcontainers.core.network import Network

from skillcell_runner.backends import OWNER_LABEL
from tests.support.cli import Cli, clean_environment
from tests.support.company import PASSWORD, Authority, tinyproxy
from tests.support.packaging import ROOT, containers_of, program, run
from tests.support.service import eventually

CONNECT = "import socket, sys; socket.create_connection((sys.argv[1], int(sys.argv[2])), 10)"
HEAVY_PAGE = """<body><script>
  for (let n = 0; n < 12; n++) {
    const canvas = Object.assign(document.createElement("canvas"), {width: 2000, height: 2000});
    document.body.appendChild(canvas).getContext("2d").fillRect(0, 0, 2000, 2000);
  }
  document.body.append("drawn");
</script>"""


class Stack:
    def __init__(self, compose, engine, host_address):
        self.compose, self.engine, self.host_address = compose, engine, host_address

    def __call__(self, *words):
        return run(*self.compose.docker_compose_command(), *words, cwd=self.compose.context)

    def inspect(self, service):
        return self.engine.api.inspect_container(self.compose.get_container(service).ID)

    def address(self, port):
        return f"127.0.0.1:{self.compose.get_service_port('server', port)}"

    def token(self):
        """By the very command that the docs give."""
        (command,) = set(
            re.findall(r"TOKEN=\$\((docker compose .*agent.*)\)", (ROOT / "docs/compose.md").read_text())
        )
        return run(*command.split(), cwd=self.compose.context).ok().out.strip()

    def cli(self, folder):
        settings = {"SKILLCELL_ADDRESS": self.address(7411), "SKILLCELL_TOKEN": self.token()}
        return Cli(clean_environment(SKILLCELL_HOME=folder / "home", **settings), folder)

    def connects(self, service, host, port):
        return self("exec", "-T", service, "python", "-c", CONNECT, host, port).code == 0


@pytest.fixture(scope="module")
def stack(clone, docker_client, tmp_path_factory):
    name = f"skillcell-test-{secrets.token_hex(4)}"
    with ExitStack() as undo:
        patch = undo.enter_context(pytest.MonkeyPatch.context())
        if run("docker", "compose", "version").code:
            config = tmp_path_factory.mktemp("docker")
            (config / "cli-plugins").mkdir()
            (config / "cli-plugins/docker-compose").symlink_to(program("docker-compose"))
            patch.setenv("DOCKER_CONFIG", str(config))

        # The "host" of these tests is this machine's address on a network of their own.
        network = undo.enter_context(Network())
        host_address = docker_client.api.inspect_network(network.id)["IPAM"]["Config"][0]["Gateway"]
        variables = {
            "COMPOSE_PROJECT_NAME": name,
            "IMAGE_TAG": name,
            "HOST_ADDRESS": host_address,
            "SKILLCELL_ALLOW_PRIVATE": "host.docker.internal",
            **dict.fromkeys(("GRPC_PORT", "CONSOLE_PORT", "METRICS_PORT"), 0),
        }
        (clone.root / ".env").write_text("".join(f"{key}={value}\n" for key, value in variables.items()))
        (clone.root / ".env").chmod(0o666)
        clone.run("scripts/base-images").ok()

        @undo.callback
        def remove_images():
            for image in docker_client.images.list(f"skillcell-*:{name}"):
                docker_client.images.remove(
                    next(tag for tag in image.tags if tag.endswith(name)), noprune=True
                )

        yield Stack(undo.enter_context(DockerCompose(clone.root)), docker_client, host_address)


def test_up_gives_a_healthy_service_on_loopback(stack, tmp_path):
    server = stack.inspect("server")
    assert server["State"]["Health"]["Status"] == "healthy"
    published = [binding for bindings in server["NetworkSettings"]["Ports"].values() for binding in bindings]
    assert [binding["HostIp"] for binding in published] == ["127.0.0.1"] * 3

    cli = stack.cli(tmp_path)
    assert cli("run", "hackernews-frontpage", "--replay").json()["count"] == 30
    assert cli("run", "hackernews-frontpage", "--replay", SKILLCELL_TOKEN="forged").code == 3
    with urlopen(f"http://{stack.address(7413)}/metrics") as metrics:
        assert b"skillcell_healthy 1" in metrics.read()
    assert "remote, at browser:3000" in stack("exec", "-T", "server", "skillcell", "doctor").ok().out


def test_the_console_opens_from_the_host(stack):
    operator = stack("exec", "-T", "server", "cat", "/data/operator.token").ok().out.strip()
    done = stack("exec", "-T", "-e", f"SKILLCELL_TOKEN={operator}", "server", "skillcell", "console").ok()
    assert re.search(r"http://(127\.0\.0\.1|localhost):7412/", done.out + done.err)
    with urlopen(f"http://{stack.address(7412)}/") as page:
        assert b"<title>" in page.read()


def test_the_hosts_cli_runs_a_project_skill_against_a_site_on_the_host(stack, project, make_site):
    site = make_site(
        {"/": "on the host", "/heavy": HEAVY_PAGE}, name="host.docker.internal", address=stack.host_address
    )
    folder = project(site.host)
    assert stack("exec", "-T", "server", "test", "-e", folder).code == 1
    cli = stack.cli(folder)
    done = cli("run", "read-page", "--arg", f"url={site.url()}")
    assert done.json() == "on the host"
    assert "(project) on docker" in done.err
    assert cli("run", "read-page", "--arg", f"url={site.url('/heavy')}").json() == "drawn"


def test_the_browser_has_no_keys_no_socket_and_no_rights(stack):
    browser = stack.inspect("browser")
    mounts = {mount["Destination"]: mount["RW"] for mount in browser["Mounts"]}
    assert mounts == {"/secret": False, "/extra-ca.pem": False}
    assert not [variable for variable in browser["Config"]["Env"] if variable.startswith("SKILLCELL_")]
    status = stack("exec", "-T", "browser", "cat", "/proc/self/status").ok().out
    for line in ("Uid:\t65532", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1"):
        assert line in status
    assert stack("exec", "-T", "server", "sh", "-c", "command -v chromium-headless-shell").code != 0


def test_the_browser_reaches_nothing_but_the_proxies(stack, make_site):
    canary = make_site(address=stack.host_address)
    assert stack.connects("server", canary.host, canary.port)
    assert not stack.connects("browser", canary.host, canary.port)

    networks = {
        name.rpartition("_")[2]: on
        for name, on in stack.inspect("server")["NetworkSettings"]["Networks"].items()
    }
    assert stack.connects("server", networks["outside"]["IPAddress"], 7411)
    for network in networks.values():
        assert not stack.connects("browser", network["IPAddress"], 7411)

    def host_is_on(network):
        subnet = ipaddress.ip_network(f"{network['IPAddress']}/{network['IPPrefixLen']}", strict=False)
        own = [
            one.address
            for all_ in psutil.net_if_addrs().values()
            for one in all_
            if one.family == socket.AF_INET
        ]
        return any(ipaddress.ip_address(address) in subnet for address in own)

    assert {name: host_is_on(network) for name, network in networks.items()} == {
        "outside": True,
        "inside": False,
    }


def test_health_follows_the_browser_and_heals(stack, tmp_path):
    def healthy():
        return stack("exec", "-T", "server", "python", "-m", "skillcell_server.doctor.health").code == 0

    stack("kill", "browser").ok()
    eventually(lambda: not healthy(), 120)
    stack("start", "browser").ok()
    eventually(healthy, 120)
    assert stack.cli(tmp_path)("run", "hackernews-frontpage", "--replay").json()["count"] == 30


def test_state_outlives_the_containers_and_cells_do_not(stack, tmp_path):
    before = stack.cli(tmp_path)
    before("run", "hackernews-frontpage", "--replay").ok()
    history = before("runs", "--json").json()
    cells = f"{OWNER_LABEL}={stack('exec', '-T', 'server', 'cat', '/data/id').ok().out}"
    eventually(lambda: containers_of(stack.engine, cells))

    stack.compose.stop(down=False)
    stack("down").ok()
    assert not containers_of(stack.engine, cells)
    stack.compose.start()
    assert before("runs", "--json", SKILLCELL_ADDRESS=stack.address(7411)).json() == history


def test_it_runs_behind_a_companys_proxy_and_authority(stack, project, make_site, tmp_path):
    """Last, since it leaves the containers with these settings."""
    authority = Authority(tmp_path)
    site = make_site({"/": "inside"}, address=stack.host_address, tls=authority.serving(stack.host_address))
    with tinyproxy(tmp_path, address=stack.host_address, connect_ports=[site.port]) as proxy:
        variables = {
            "SKILLCELL_ALLOW_PRIVATE": site.host,
            "SKILLCELL_UPSTREAM_PROXY": proxy.url,
            "SKILLCELL_EXTRA_CA": authority.path,
        }
        up = [*stack.compose.docker_compose_command(), "up", "--wait", "--no-build", "--pull", "never"]
        run(*up, cwd=stack.compose.context, variables=variables).ok()
        done = stack.cli(project(site.host))("run", "read-page", "--arg", f"url={site.url()}")
        assert done.json() == "inside"
        assert f"CONNECT {site.host}:{site.port}" in proxy.requests()
    assert PASSWORD not in stack("logs").ok().out + str(stack.inspect("browser"))
