import json
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

import docker
import pytest

from skillcell.config import socket_path
from skillcell.errors import SkillcellError
from skillcell_runner.backends import OWNER_LABEL
from skillcell_server.base.home import hold_home, home_id
from skillcell_server.base.settings import Settings
from skillcell_server.doctor.checks import check_home
from skillcell_server.doctor.reset import reset
from tests.support.machine import bubblewrap_works, lacking
from tests.support.packaging import containers_of, path_with


def findings(done):
    return {finding["name"]: finding for finding in reversed(json.loads(done.out)["findings"])}


@pytest.fixture
def no_engine(tmp_path):
    return {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}


def test_a_sound_machine_has_every_lock_in_force(cli, cell_image, tmp_path):
    found = findings(cli("doctor", "--json").ok())
    assert found["sandbox"]["detail"] == "docker"
    assert found["cell image"]["detail"] == cell_image
    assert "Chromium" in found["browser"]["detail"]
    locks = {name: finding["state"] for name, finding in found.items() if name.startswith("lock: ")}
    assert {"lock: no network", "lock: seccomp", "lock: memory limit"} <= locks.keys()
    assert set(locks.values()) == {"ok"}
    assert not (tmp_path / "home").exists()


def test_each_fault_is_reported_apart(cli, no_engine, tmp_path):
    if not bubblewrap_works():
        lacking("bubblewrap does not work here")
    done = cli("doctor", "--json", SKILLCELL_BROWSER="/no/chromium", SKILLCELL_SANBOX="x", **no_engine)
    found = findings(done)
    assert done.code == 4
    assert (found["sandbox"]["state"], found["sandbox"]["detail"]) == ("ok", "bubblewrap")
    assert "No Docker engine answers" in found["sandbox"]["hint"]
    assert found["browser"]["state"] == "failed"
    assert "/no/chromium" in found["browser"]["detail"]
    assert "did you mean 'sandbox'" in found["settings"]["detail"]


def test_a_bare_machine_is_told_what_it_lacks(cli, no_engine, tmp_path):
    bare = {"PATH": path_with(tmp_path / "bin"), "PLAYWRIGHT_BROWSERS_PATH": tmp_path, **no_engine}
    done = cli("doctor", **bare)
    assert done.code == 4
    for said in ("No Docker engine", "bubblewrap is not installed", "No Chromium", "skillcell doctor --fix"):
        assert said in done.out

    done = cli("doctor", "--fix", SKILLCELL_BROWSER="/bin/true", XDG_CACHE_HOME=tmp_path, **bare)
    assert done.code == 4
    assert "going on without Bun" in done.err
    assert "This machine lacks: bubblewrap" in done.err


def test_a_machine_that_forbids_user_namespaces_is_explained(cli, tmp_path):
    path = path_with(tmp_path / "bin")
    refusal = "bwrap: setting up uid map: Permission denied"
    (tmp_path / "bin/bwrap").write_text(f"#!/bin/sh\necho '{refusal}' >&2\nexit 1\n")
    (tmp_path / "bin/bwrap").chmod(0o755)
    done = cli("doctor", "--json", PATH=path, SKILLCELL_SANDBOX="bubblewrap", SKILLCELL_BROWSER="/none")
    sandbox = findings(done)["sandbox"]
    assert sandbox["state"] == "failed"
    assert refusal in sandbox["detail"]
    assert "user namespaces" in sandbox["hint"]


def test_a_home_is_judged_by_what_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "open").mkdir()
    (tmp_path / "open").chmod(0o777)
    states = [check_home(tmp_path / name).state for name in ("new/home", "file/home", "open")]
    assert states == ["ok", "failed", "warning"]


def test_reset_removes_this_homes_leftovers_and_nothing_else(cli, docker_client, cell_image, tmp_path):
    home, other, outside = tmp_path / "home", tmp_path / "other", tmp_path / "outside"
    leftovers = ["server.json", "server.sock", "browser/chromium-1/x", "uploads/a/b.upload", ".id.abcd1234"]
    leftovers.append("skills/.staging-1/x/SKILL.md")
    kept = ["master.key", "skillcell.db", "agent.token", "skills/x/SKILL.md", "uploads/mine.txt", "notes"]
    files = [folder / name for folder in (home, other) for name in leftovers + kept] + [outside / "c.upload"]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    (home / "uploads/linked").symlink_to(outside)
    labels = {folder: f"{OWNER_LABEL}={home_id(folder)}" for folder in (home, other)}

    def remove(container):
        with suppress(docker.errors.NotFound):
            container.remove()

    with ExitStack() as stack:
        for folder in labels:
            container = docker_client.containers.create(cell_image, labels={OWNER_LABEL: home_id(folder)})
            stack.callback(remove, container)
        assert "containers 1, files and folders 6" in cli("reset").ok().err
        assert [len(containers_of(docker_client, label)) for label in labels.values()] == [0, 1]
    assert [file for file in files if not file.exists()] == [home / name for name in leftovers]


def test_reset_leaves_a_folder_that_is_no_home(cli, tmp_path):
    (tmp_path / "server.json").touch()
    assert "nothing to clear away" in cli("reset", SKILLCELL_HOME=tmp_path).ok().err
    assert list(tmp_path.iterdir()) == [tmp_path / "server.json"]


def test_reset_refuses_while_the_home_is_held(tmp_path):
    home_id(tmp_path)
    (tmp_path / "server.json").touch()
    with hold_home(tmp_path), pytest.raises(SkillcellError, match="already runs"):
        reset(Settings(home=tmp_path), print)
    assert (tmp_path / "server.json").exists()


@pytest.mark.slow
def test_a_killed_servers_home_works_after_reset(cli, make_service):
    service = make_service()
    sockets = [socket_path(service.home), Path(service.facts["debug_socket"])]
    service.stop(signal.SIGKILL)
    assert all(socket.exists() for socket in sockets)
    cli("reset", SKILLCELL_HOME=service.home).ok()
    assert not [path for name in ("server.json", "browser/*") for path in service.home.glob(name)]
    assert not any(socket.exists() for socket in sockets)
    token = service.token()
    assert service.start().run("hackernews-frontpage", token, replay=True).json["count"] == 30
