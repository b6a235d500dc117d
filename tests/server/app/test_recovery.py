"""What fails, fails only the runs that it touches, and the server heals by itself."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import urllib.request
from contextlib import closing, suppress

import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from skillcell.client import Client
from skillcell.errors import SkillcellError
from skillcell.v1 import run_pb2, token_pb2, token_pb2_grpc
from skillcell_server.browser.engine import find_browser
from tests.support.browsing import Browsing
from tests.support.machine import lacking, need_docker
from tests.support.service import WAITER, eventually, refusal, skill, under_way

pytestmark = pytest.mark.slow

HELLO = skill("do('url'); print('{}')")


def serving(service):
    status = health_pb2_grpc.HealthStub(service.channel).Check(health_pb2.HealthCheckRequest()).status
    return status == health_pb2.HealthCheckResponse.SERVING


def living(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] if process.is_running() and process.status() != psutil.STATUS_ZOMBIE else []
    return found


def browser_processes(service):
    found = []
    for process in psutil.Process(service.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            line = " ".join(process.cmdline())
            found += [process] if "--remote-debugging-pipe" in line and "--type=" not in line else []
    return found


def test_after_kill_9_nothing_lives_on_and_nothing_stored_is_lost(make_service, make_site):
    need_docker()
    service, site = make_service(sandbox="docker", warm_cells=1), make_site({"/": "go on"})
    token, done = service.issue().token, service.run(HELLO)
    running = under_way(service, site)
    children = psutil.Process(service.process.pid).children(recursive=True)
    assert service.cells()
    assert browser_processes(service)

    service.process.kill()
    service.stop()
    eventually(lambda: not living(children))
    eventually(lambda: not service.cells(running_only=True))
    left, seen = service.cells(), len(site.requests)
    (service.home / "skills/.staging-1/half").mkdir(parents=True)
    (service.home / "skills/whole").mkdir()
    service.start()

    assert [path.name for path in (service.home / "skills").iterdir()] == ["whole"]
    assert not left & service.cells()
    assert service.get_run(running.id).run.outcome == run_pb2.OUTCOME_INTERRUPTED
    assert service.get_run(done.id).run == done.result.run
    assert service.run(HELLO, token).json == {}
    assert len(site.requests) == seen  # it was not tried again


def test_a_run_that_was_cut_off_is_not_simply_to_be_repeated(make_service, make_site):
    need_docker()
    service, args = make_service(sandbox="docker"), {"site": make_site({"/": "go on"}).url()}

    def remove_the_cell(_):
        subprocess.run(["docker", "rm", "--force", *service.cells()], check=False, capture_output=True)

    with Client.from_environment(service.environ) as client:
        for cut_off, reason in [
            (remove_the_cell, "SANDBOX_UNAVAILABLE"),
            (lambda _: service.process.kill(), "INTERRUPTED"),
        ]:
            with pytest.raises(SkillcellError) as caught:
                client.run(WAITER, args=args, on_stderr=cut_off)
            assert caught.value.reason.name == reason
            assert "Check what it did" in caught.value.hint
            assert caught.value.details["run_id"] in service.log
    service.stop()
    service.start()  # which removes the stopped cell


def test_sigterm_drains_and_a_second_one_interrupts(make_service, make_site):
    service, quick, slow = make_service(), make_site({"/": "go on"}), make_site({"/": "go on"})
    finishing, lingering = under_way(service, quick), under_way(service, slow)
    service.process.send_signal(signal.SIGTERM)
    eventually(lambda: not serving(service))
    assert refusal(lambda: service.run(HELLO)).reason == "SERVER_UNAVAILABLE"
    quick.pages["/"] = "stop"
    assert finishing.finish().json == {}
    service.process.send_signal(signal.SIGTERM)
    assert lingering.finish().ending == (4, "INTERRUPTED")
    assert service.process.wait(60) == 0


def test_a_lost_browser_fails_its_runs_and_health_follows_it(make_service, make_site, tmp_path):
    link = tmp_path / "chromium"
    link.symlink_to(find_browser(None))
    service = make_service(browser=link, metrics_listen="127.0.0.1:0")
    running = under_way(service, make_site({"/": "go on"}))
    link.unlink()
    browser_processes(service)[-1].kill()  # the first may be a shell script that started it

    assert running.finish().ending == (4, "BROWSER_UNAVAILABLE")
    eventually(lambda: not serving(service))
    assert str(link) in service.status().problems[0]
    assert str(link) in service.run(HELLO).result.run.failure.message

    link.symlink_to(find_browser(None))
    eventually(lambda: serving(service))
    good = service.run(HELLO)
    assert good.json == {}

    refusal(lambda: service.run(HELLO, "forged"))
    with urllib.request.urlopen(f"http://127.0.0.1:{service.facts['metrics_port']}/metrics") as page:
        metrics = page.read().decode().splitlines()
    assert {
        'skillcell_runs_total{outcome="succeeded"} 1.0',
        'skillcell_runs_total{outcome="unavailable"} 2.0',
        'skillcell_run_stage_seconds_count{stage="script"} 2.0',
        'skillcell_refusals_total{reason="BAD_TOKEN"} 1.0',
        "skillcell_runs_queued 0.0",
        "skillcell_warm_cells 0.0",
    } <= set(metrics)
    lines = [json.loads(line) for line in service.log.splitlines()]
    assert [line["message"] for line in lines if line.get("run_id") == good.id] == [
        "run accepted",
        "run ended",
    ]


def test_with_no_engine_a_run_exits_4_with_the_cause(make_service, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    service = make_service(sandbox="docker")
    ran = service.run(HELLO)
    assert ran.ending == (4, "SANDBOX_UNAVAILABLE")
    assert "Docker" in ran.result.run.failure.message
    assert not serving(service)


@pytest.fixture
def small_disk(tmp_path):
    if os.geteuid() != 0:
        lacking("mounting a small disk needs root")
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "small", disk], check=True)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    assert shutil.disk_usage(disk).free == 0


def test_a_full_disk_refuses_new_runs_and_loses_no_result(small_disk, make_service, make_site):
    service, site = make_service(small_disk / "home"), make_site({"/": "go on"})
    running = under_way(service, site)
    fill(small_disk)

    failure = refusal(lambda: service.run(HELLO))
    assert (failure.reason, "full" in failure.message) == ("STORE_UNAVAILABLE", True)
    site.pages["/"] = "stop"
    assert running.finish().json == {}
    assert "history does not have this result yet" in running.events[-1].message

    (small_disk / "filler").unlink()
    assert service.run(HELLO).json == {}
    assert service.get_run(running.id).run.outcome == run_pb2.OUTCOME_SUCCEEDED


def test_on_a_full_disk_health_fails_and_a_revoke_holds_even_past_a_crash(
    small_disk, make_service, make_site
):
    service, site = make_service(small_disk / "home"), make_site({"/": "go on"})
    tokens = token_pb2_grpc.TokenServiceStub(service.channel)
    first, second = service.issue(), service.issue()
    browse = Browsing(service, first.token).open()
    running = service.begin(WAITER, first.token, args=[f"site={site.url()}"]).until(lambda ran: ran.stderr)

    fill(small_disk)
    assert any("is full" in problem for problem in service.status().problems)
    assert not serving(service)
    tokens.RevokeToken(token_pb2.RevokeTokenRequest(id=first.info.id), metadata=service.operator())
    assert refusal(lambda: browse.do("goto", site.url("/after"))).reason == "BAD_TOKEN"
    assert (running.finish().ending, site.hits("/after")) == ((3, "BAD_TOKEN"), [])
    (small_disk / "filler").unlink()
    eventually(lambda: serving(service))
    with closing(sqlite3.connect(service.home / "skillcell.db")) as database:
        eventually(
            lambda: database.execute("SELECT id FROM tokens WHERE revoked").fetchall() == [(first.info.id,)]
        )

    fill(small_disk)
    tokens.RevokeToken(token_pb2.RevokeTokenRequest(id=second.info.id), metadata=service.operator())
    service.stop(signal.SIGKILL)
    (small_disk / "filler").unlink()
    service.start()
    assert refusal(lambda: service.run(HELLO, second.token)).reason == "BAD_TOKEN"

    third, old = service.issue(), service.token()
    fill(small_disk)
    rotate = token_pb2_grpc.TokenServiceStub(service.channel).RotateKey
    failure = refusal(
        lambda: rotate(token_pb2.RotateKeyRequest(retire_old_keys=True), metadata=service.operator())
    )
    assert "Every token is revoked" in failure.message
    assert refusal(lambda: service.run(HELLO, third.token)).reason == "BAD_TOKEN"
    (small_disk / "filler").unlink()
    eventually(lambda: service.token() != old)
    assert service.run(HELLO).json == {}
