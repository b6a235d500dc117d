"""Each way to install, on each sandbox: a user who is not root runs a skill that reads a local site."""

import secrets
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.company import Authority, tinyproxy
from tests.support.machine import bubblewrap_works, lacking
from tests.support.site import Site

DOCKER_SOCKET = Path("/var/run/docker.sock")


@dataclass
class Route:
    """How the server reaches the site. To add one, write a fixture like `direct` and name it in ROUTES."""

    site: Site
    variables: dict  # For the user's commands.
    check: object = None  # Called after the run, to assert that the request really came that way.


@pytest.fixture
def direct(make_site):
    return Route(make_site(), {"SKILLCELL_ALLOW_PRIVATE": "127.0.0.1"})


@pytest.fixture
def through_a_proxy(make_site, tmp_path, user):
    """With a password, to a site whose certificate comes from the company's own authority."""
    authority = Authority(Path(tempfile.mkdtemp(dir=user.home)))
    user.own(authority.path.parent)
    site = make_site(tls=authority.serving("127.0.0.1"))
    with tinyproxy(tmp_path, connect_ports=[site.port]) as proxy:

        def check():
            assert f"CONNECT 127.0.0.1:{site.port}" in proxy.requests()

        settings = {"SKILLCELL_UPSTREAM_PROXY": proxy.url, "SKILLCELL_EXTRA_CA": authority.path}
        yield Route(site, {"SKILLCELL_ALLOW_PRIVATE": "127.0.0.1", **settings}, check)


ROUTES = ["direct", "through_a_proxy"]


@pytest.fixture(params=["Docker", "Podman", "bubblewrap"])
def sandbox(request):
    """The words by which `doctor` shows it, and the options for `User.run` that choose it."""
    if request.param == "Docker":
        request.getfixturevalue("cell_image")
        return "Docker ", {"groups": [DOCKER_SOCKET.stat().st_gid], "SKILLCELL_SANDBOX": "docker"}
    if request.param == "Podman":
        return "Podman ", {"DOCKER_HOST": request.getfixturevalue("podman"), "SKILLCELL_SANDBOX": "docker"}
    if not bubblewrap_works():
        lacking("bubblewrap does not work here")
    return "bubblewrap", {"SKILLCELL_SANDBOX": "bubblewrap"}


@pytest.mark.parametrize("route_name", ROUTES)
@pytest.mark.parametrize("how", ["from_wheel", "from_git"])
def test_an_ordinary_user_runs_the_main_job(request, user, project, sandbox, how, route_name):
    installed, route = request.getfixturevalue(how), request.getfixturevalue(route_name)
    shown_as, options = sandbox
    words = secrets.token_hex(8)
    route.site.pages["/"] = f"<body><script>document.write('{words}'.toUpperCase())</script>"
    folder = user.own(project(route.site.host, Path(tempfile.mkdtemp(dir=user.home))))

    def skillcell(*arguments):
        variables = {"SKILLCELL_HOME": folder / "home", "SKILLCELL_WARM_CELLS": 0, **route.variables}
        return user.run(installed / "skillcell", *arguments, cwd=folder, **options, **variables)

    try:
        done = skillcell("run", "read-page", "--arg", f"url={route.site.url()}")
        assert done.json() == words.upper()
        assert f"on {options['SKILLCELL_SANDBOX']}" in done.err
    finally:
        skillcell("stop").ok()
    assert len(route.site.hits("/")) == 1
    if route.check:
        route.check()

    if (how, route_name) == ("from_wheel", "direct"):
        findings = skillcell("doctor", "--json").json()["findings"]
        assert any(finding["detail"].startswith(shown_as) for finding in findings)
        assert any(finding["detail"].endswith(", sandboxed)") for finding in findings)
        assert {finding["state"] for finding in findings if finding["name"].startswith("lock: ")} == {"ok"}
