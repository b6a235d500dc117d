"""Container engines other than plain Docker, and what earlier ones leave behind, on stand-ins."""

import hashlib
import json
from contextlib import closing

import docker
import pytest

from skillcell_runner.backend import CellLimits
from skillcell_runner.backends.docker import NoEngine, connect
from skillcell_runner.backends.isolation import docker_container, docker_guest_locks
from skillcell_runner.backends.podman import how_to_connect
from skillcell_runner.image import bases, builder
from skillcell_server.doctor.machine import check_credential_helpers, check_engine
from tests.support.site import Response

LIMITS = CellLimits()
DOCKER = {"OSType": "linux", "NCPU": 2, "MemoryLimit": True, "PidsLimit": True, "CpuCfsQuota": True}
PODMAN = DOCKER | {"BuildahVersion": "1.28.2", "Rootless": True}


@pytest.fixture
def config(tmp_path, monkeypatch):
    """The user's Docker configuration, on a machine whose only programs are those put in `tmp_path`."""
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "config.json").write_text("{}")
    return tmp_path / "config.json"


def install(path, script=""):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def engine_pages(info):
    return {"/version": json.dumps({"ApiVersion": "1.41"}), "/v1.41/info": json.dumps(info)}


@pytest.mark.parametrize(
    ("version", "manager", "controllers", "left_to_the_guest"),
    [
        ("v1", "cgroupfs", [], {"memory_bytes", "tasks", "cpus"}),
        ("v2", "cgroupfs", ["cpu", "memory", "pids"], {"memory_bytes", "tasks", "cpus"}),
        ("v2", "systemd", ["memory", "pids"], {"cpus"}),
        ("v2", "systemd", ["cpu", "memory", "pids"], set()),
    ],
)
def test_the_guest_applies_the_limits_that_rootless_podman_only_claims(
    make_site, monkeypatch, config, version, manager, controllers, left_to_the_guest
):
    host = {"cgroupVersion": version, "cgroupManager": manager, "cgroupControllers": controllers}
    site = make_site(engine_pages(PODMAN) | {"/v4.0.0/libpod/info": json.dumps({"host": host})})
    monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{site.port}")
    client, engine = connect()
    client.close()
    assert {name for name, limit in docker_guest_locks(LIMITS, engine).items() if limit} == left_to_the_guest
    asked = docker_container(LIMITS, engine, None)["HostConfig"]
    fields = {"memory_bytes": "Memory", "tasks": "PidsLimit", "cpus": "NanoCpus"}
    assert {name for name, field in fields.items() if not asked[field]} == left_to_the_guest


@pytest.mark.parametrize(
    ("default", "chosen", "disabled"),
    [("runc", None, True), ("runc", "runsc", False), ("runsc", None, False), ("runsc", "runc", True)],
)
def test_the_engine_brings_up_loopback_for_a_runtime_that_may_not(default, chosen, disabled):
    container = docker_container(LIMITS, DOCKER | {"DefaultRuntime": default}, chosen)
    assert (container["NetworkDisabled"], container["HostConfig"]["NetworkMode"]) == (disabled, "none")


def test_a_cell_gets_none_of_the_proxy_variables_that_podman_would_copy():
    assert {"https_proxy=", "HTTPS_PROXY=", "http_proxy="} <= set(
        docker_container(LIMITS, PODMAN, None)["Env"]
    )
    assert docker_container(LIMITS, DOCKER, None)["Env"] == []


def test_the_engine_is_found_by_its_context_and_a_dead_one_is_named(make_site, config):
    def use_context(name, host):
        """Writes the files that Docker's command line does."""
        folder = config.parent / "contexts/meta" / hashlib.sha256(name.encode()).hexdigest()
        folder.mkdir(parents=True)
        endpoints = {"docker": {"Host": host, "SkipTLSVerify": False}}
        (folder / "meta.json").write_text(json.dumps({"Name": name, "Metadata": {}, "Endpoints": endpoints}))
        config.write_text(json.dumps({"currentContext": name}))

    site = make_site(engine_pages(DOCKER | {"Name": "colima"}))
    use_context("colima", f"tcp://127.0.0.1:{site.port}")
    client, engine = connect()
    client.close()
    assert engine["Name"] == "colima"

    use_context("desktop-linux", f"unix://{config.parent}/gone.sock")
    with pytest.raises(NoEngine) as refusal:
        connect()
    assert "context is 'desktop-linux'" in refusal.value.hint
    assert "Podman" not in refusal.value.hint


def test_a_podman_that_does_not_serve_is_named_with_its_systems_commands(config, monkeypatch):
    install(config.parent / "podman")
    monkeypatch.setenv("DOCKER_HOST", f"unix://{config.parent}/gone.sock")
    with pytest.raises(NoEngine) as refusal:
        connect()
    assert "To use Podman" in refusal.value.hint
    assert "systemctl --user" in how_to_connect("linux")
    assert "podman machine start" in how_to_connect("darwin")


def test_podmans_slow_storage_is_named():
    def warnings(driver):
        return [found.detail for found in check_engine(PODMAN | {"Driver": driver}) if found.state != "ok"]

    assert "vfs" in warnings("vfs")[0]
    assert warnings("overlay") == []


@pytest.fixture
def pull_and_build(make_site):
    site = make_site(
        {
            "/v1.41/info": "{}",
            "/v1.41/images/create": "{}",
            f"/v1.41/images/{bases.PUBLISHED_BASE}/json": json.dumps({"Id": "sha256:0"}),
            "/v1.41/build": Response(json.dumps({"stream": "built"})),
        }
    )

    def both():
        said = []
        with closing(docker.DockerClient(site.origin, version="1.41")) as client:
            assert bases._pull(client, bases.PUBLISHED_BASE, said.append)
            builder.build(client, {"Dockerfile": b""}, "cell", bases.Bases("base", None), said.append, {})
        assert site.hits("/v1.41/build")
        return site.hits("/v1.41/images/create")[0].headers["X-Registry-Auth"], "\n".join(said)

    return both


@pytest.mark.parametrize(
    "leftover", [{"credsStore": "desktop"}, {"credHelpers": {docker.auth.INDEX_URL: "desktop"}}]
)
@pytest.mark.parametrize("script", [None, "echo the keychain is locked; exit 1"])
@pytest.mark.filterwarnings("ignore:docker-credential")
def test_a_credential_helper_that_is_gone_or_fails_stops_nothing(config, pull_and_build, leftover, script):
    config.write_text(json.dumps(leftover))
    if script:
        install(config.parent / "docker-credential-desktop", script)
    with pytest.raises(docker.errors.DockerException):  # What the SDK does, left to itself.
        docker.auth.load_config().resolve_authconfig()
    assert "pulling without credentials" in pull_and_build()[1]
    hints = [finding.hint for finding in check_credential_helpers()]
    assert [hint.endswith(f'"desktop" from {config}.') for hint in hints] == ([] if script else [True])


def test_a_working_credential_helper_still_signs_the_pull(config, pull_and_build):
    config.write_text(json.dumps({"credsStore": "keychain"}))
    install(config.parent / "docker-credential-keychain", """echo '{"Username": "ann", "Secret": "s"}'""")
    signed = {"ServerAddress": docker.auth.INDEX_URL, "Username": "ann", "Password": "s"}
    assert pull_and_build()[0] == docker.auth.encode_header(signed).decode()
