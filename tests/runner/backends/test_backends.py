"""What is particular to Docker or bubblewrap, and the choice between them."""

import asyncio
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import docker
import psutil
import pytest

import skillcell_runner
from skillcell_runner.backends import OWNER_LABEL
from skillcell_runner.backends.bubblewrap import BubblewrapBackend, remedy
from skillcell_runner.backends.runtime import find_runtime
from skillcell_runner.choose import open_backend
from skillcell_runner.errors import SandboxUnavailable
from skillcell_runner.locks import probe_locks
from tests.runner import test_locks as locks
from tests.runner.conftest import processes_of
from tests.support.cells import JOB, LIMITS, Cells, opened, options_for, start_a_server_with_two_cells, until
from tests.support.machine import as_nobody, lacking

PROBE_AS_A_PROGRAM = """
import asyncio
from skillcell_runner.backend import CellLimits
from skillcell_runner.backends.bubblewrap import BubblewrapBackend
from skillcell_runner.locks import probe_locks

async def main():
    locks = await probe_locks(await BubblewrapBackend.open(CellLimits(), None))
    print(len(locks), [lock for lock in locks if not lock.in_force])

asyncio.run(main())
"""
NO_NEW_PRIVILEGES = "kernel.call('prctl', lockdown.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)"


def altered_bubblewrap(folder, change):
    """A back end whose bwrap is run by a few lines of Python, which may alter the machine or `arguments`."""
    program = folder / "bwrap"
    program.write_text(
        f"#!{sys.executable}\nimport os, sys\nfrom skillcell_runner.guest import kernel, lockdown, seccomp\n"
        f"arguments = sys.argv\n{change}\nos.execv({shutil.which('bwrap')!r}, arguments)\n"
    )
    program.chmod(0o755)
    return BubblewrapBackend(LIMITS, str(program), find_runtime(None))


async def test_cells_die_with_a_killed_server(cells):
    server = await start_a_server_with_two_cells(options_for(cells.backend.name))
    try:
        left = [SimpleNamespace(id=name) for name in (await server.stdout.readline()).decode().split()]
        assert [await cells.exists(cell) for cell in left] == [True, True]
        processes = psutil.Process(server.pid).children(recursive=True)
    finally:
        server.kill()
        await server.wait()

    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    async def removed():
        return not any([await cells.exists(cell) for cell in left])

    await until(removed if cells.backend.name == "docker" else lambda: all(map(ended, processes)))


async def test_a_start_that_is_cancelled_leaves_no_container(docker_cells):
    options = options_for("docker")
    async with opened(options) as backend:
        starting = asyncio.create_task(backend.start())
        await asyncio.sleep(0.01)
        starting.cancel()
    with closing(docker.from_env()) as client:
        assert client.api.containers(all=True, filters={"label": f"{OWNER_LABEL}={options.owner}"}) == []


async def test_a_sweep_takes_only_its_owner_s_orphans(docker_cells):
    options = options_for("docker")
    async with opened(options) as earlier, opened(options) as later:
        orphan, own, another_s = await asyncio.gather(
            earlier.start(), later.start(), docker_cells.backend.start()
        )
        assert await later.sweep() == 1
        assert [await docker_cells.exists(cell) for cell in (orphan, own, another_s)] == [False, True, True]
        await another_s.destroy()


async def test_a_container_mounts_nothing_and_logs_nothing(docker_cells):
    async with opened(options_for("docker", oci_runtime="runc")) as backend:
        with closing(docker.from_env()) as client:
            container = client.api.inspect_container((await backend.start()).id)
    settings = container["HostConfig"]
    assert (container["Mounts"], settings["LogConfig"]["Type"], settings["Runtime"]) == ([], "none", "runc")


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        ("none", {}, "no sandbox named"),
        ("docker", {"oci_runtime": "absent"}, "no OCI runtime named 'absent'"),
        ("auto", {"image": "skillcell-absent:1"}, "lacks the cell image"),
        ("bubblewrap", {"oci_runtime": "runsc"}, "cannot use the OCI runtime"),
        ("bubblewrap", {"bun": "/absent/bun"}, "no Bun at /absent/bun"),
    ],
)
async def test_a_bad_setting_is_named(docker_cells, kind, changes, words):
    with pytest.raises(SandboxUnavailable, match=words):
        await open_backend(options_for(kind, **changes), print)


async def test_with_no_engine_auto_says_that_it_uses_bubblewrap(bubblewrap_cells, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    said = []
    assert (await open_backend(options_for("auto"), said.append)).name == "bubblewrap"
    assert said == ["No Docker engine answers (No such file or directory). Cells run on bubblewrap."]
    for options in (options_for("docker"), options_for("auto", oci_runtime="runsc")):
        with pytest.raises(SandboxUnavailable, match="No Docker engine answers"):
            await open_backend(options, print)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxUnavailable, match=r"No Docker engine answers.*bubblewrap is not installed"):
        await open_backend(options_for("auto"), print)


async def test_only_typescript_needs_bun(bubblewrap_cells):
    cells = Cells(await BubblewrapBackend.open(LIMITS, None), None, None)
    assert await cells.said("say('no Bun needed')") == "no Bun needed"
    with pytest.raises(SandboxUnavailable, match="has no Bun"):
        await cells.run(replace(JOB, language="typescript"))


async def test_destroying_a_bubblewrap_cell_waits_for_all_its_processes(bubblewrap_cells):
    cell = await bubblewrap_cells.backend.start()
    processes = processes_of(cell)
    await cell.destroy()
    assert [process.is_running() for process in processes] == [False] * 3  # bwrap, the guest and its fork


async def test_the_locks_hold_on_a_kernel_without_landlock(bubblewrap_cells, tmp_path):
    hide_landlock = (
        f"seccomp.NUMBERS['landlock'] = (444, 444); {NO_NEW_PRIVILEGES}; "
        "seccomp.install({'landlock': [(seccomp.RETURN, 0, 0, seccomp.FAIL | 38)]})"
    )
    cells = Cells(altered_bubblewrap(tmp_path, hide_landlock), None, None)
    assert await cells.said(locks.WRITE_JOB) == locks.ONLY_SCRATCH
    assert await cells.said(locks.REACH_FOR_THE_GUEST) == locks.OUT_OF_REACH
    (folder,) = [lock for lock in await probe_locks(cells.backend) if lock.name == "read-only skill folder"]
    assert folder.in_force
    assert "no Landlock" in folder.detail


async def test_the_guest_can_cut_a_network_that_the_probe_finds_open(bubblewrap_cells, tmp_path):
    # This cell shares the host's network. It is pointed only at listeners that the test made.
    backend = altered_bubblewrap(tmp_path, "arguments.remove('--unshare-net')")
    assert [lock.name for lock in await probe_locks(backend) if not lock.in_force] == ["no network"]
    launch = backend.launch

    async def launch_with_a_cut():
        sandbox = await launch()
        sandbox.setup["cut_network"] = True
        return sandbox

    backend.launch = launch_with_a_cut
    await locks.check_no_network(Cells(backend, None, None))


async def test_a_machine_that_forbids_user_namespaces_is_explained(bubblewrap_cells, tmp_path):
    forbid = f"{NO_NEW_PRIVILEGES}; seccomp.install(seccomp.everywhere())"
    with pytest.raises(SandboxUnavailable, match="bubblewrap cannot make a cell") as refusal:
        await altered_bubblewrap(tmp_path, forbid).start()
    assert "user namespaces" in refusal.value.hint
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")
    assert "sysctl kernel.apparmor_restrict_unprivileged_userns=0" in remedy(b"bwrap: refused", tmp_path)


def test_bubblewrap_works_for_an_ordinary_user_with_the_system_s_python(bubblewrap_cells):
    python = "/usr/bin/python3"
    if not Path(python).exists() or subprocess.call([python, "-c", "import tomllib"]):
        lacking("no system Python of version 3.11 or later")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(Path(skillcell_runner.__file__).parent, Path(folder, "skillcell_runner"))
        subprocess.check_call(["chmod", "-R", "a+rX", folder])
        printed = subprocess.check_output(
            [*as_nobody(), python, "-B", "-c", PROBE_AS_A_PROGRAM], cwd=folder, text=True
        )
    assert printed == "14 []\n"
