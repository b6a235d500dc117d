"""A server with its default settings in a temporary home, and what it uses of the machine."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import docker
import psutil

from benchmarks.ports import reserve_port
from skillcell.aio import AsyncClient
from skillcell.client import Client
from skillcell.config import load_settings
from skillcell.local import LocalServer
from skillcell_runner.backends import OWNER_LABEL
from skillcell_server.base.home import home_id

_QUIET_SHARE = 0.1


class Server:
    def __init__(self, home: Path, environ: dict[str, str]) -> None:
        self.home = home
        self.environ = environ
        self.client = Client.from_environment(environ)
        status = self.client.status()
        if status.problems:
            raise SystemExit("\n".join(status.problems))
        self.process = psutil.Process(status.pid)
        self.sandbox = status.sandbox
        self.remote_browser: psutil.Process | None = None

    def async_client(self) -> AsyncClient:
        return AsyncClient.from_environment(self.environ)

    def operator(self) -> Client:
        return Client(self.client.endpoint.address, (self.home / "operator.token").read_text().strip())

    def warm_up(self) -> None:
        """Wait until both pools have something and the machine has gone quiet."""
        if not self.client.status().browser.startswith(
            "Chromium"
        ):  # It starts for the first run that needs it.
            self.client.run("page-tables", args={"url": "https://example.com/tables"}, replay=True)
        while not ((status := self.client.status()).warm_cells and status.warm_contexts):
            time.sleep(0.05)
        settle()

    def containers(self) -> list[int]:
        """The process id of each of its cells on Docker; 0 for one that is not running."""
        if self.sandbox != "docker":
            return []
        pids = []
        with closing(docker.from_env()) as engine:
            label = f"{OWNER_LABEL}={home_id(self.home)}"
            for container in engine.containers.list(all=True, filters={"label": label}, ignore_removed=True):
                pids.append(container.attrs["State"]["Pid"])
        return pids

    def processes(self) -> list[psutil.Process]:
        """The server, its browser and its cells, with the engine's shim for each container."""
        found = self._own_processes()
        for pid in filter(None, self.containers()):
            with suppress(psutil.Error):
                cell = psutil.Process(pid)
                found += [cell, *filter(None, [cell.parent()]), *cell.children(recursive=True)]
        return found

    def browser(self) -> psutil.Process | None:
        # The deepest, since Debian starts Chromium through a shell script.
        for process in reversed(self._own_processes()):
            with suppress(psutil.Error):
                line = " ".join(process.cmdline())
                if "--remote-debugging-pipe" in line and "--type=" not in line:
                    return process
        return None

    def _own_processes(self) -> list[psutil.Process]:
        roots = filter(None, (self.process, self.remote_browser))
        return [process for root in roots for process in (root, *root.children(recursive=True))]

    def browser_starts(self) -> int:
        return (self.home / "server.log").read_text().count("browser started")

    def unexpected_faults(self) -> list[str]:
        lines = (self.home / "server.log").read_text().splitlines()
        return [json.loads(line)["trace"] for line in lines if '"unexpected fault"' in line]


def pss_mib(processes: list[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 2**20


def busy_seconds() -> float:
    """CPU time that the whole machine has spent, so that the Docker engine's share counts too."""
    times = psutil.cpu_times()
    return float(times.user + times.nice + times.system + times.irq + times.softirq)


def settle(longest: float = 3) -> None:
    """Let refills and removals end, so that they fall on no sample."""
    deadline = time.monotonic() + longest
    while time.monotonic() < deadline:
        before = busy_seconds()
        time.sleep(0.1)
        if busy_seconds() - before <= 0.1 * _QUIET_SHARE + 0.001:
            return


@contextmanager
def running_remote_browser(page_memory: str) -> Iterator[tuple[str, psutil.Process]]:
    """Yields its endpoint and its process."""
    port, secret = reserve_port(), secrets.token_hex(16)
    command = [sys.executable, "-m", "skillcell_server.browser.engine.remote", "--port", str(port)]
    environ = {**os.environ, "SKILLCELL_BROWSER_SECRET": secret, "SKILLCELL_PAGE_MEMORY_BYTES": page_memory}
    with subprocess.Popen(command, env=environ, stdout=subprocess.PIPE) as process:
        try:
            if not (process.stdout and process.stdout.readline()):
                raise SystemExit("the remote browser did not start")
            yield f"ws://127.0.0.1:{port}/{secret}", psutil.Process(process.pid)
        finally:
            process.terminate()


@contextmanager
def running_server(sandbox: str, **settings: object) -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="skillcell-bench-") as home:
        chosen = {"home": home, "sandbox": sandbox, "allow_private": "127.0.0.1", **settings}
        environ = {key: value for key, value in os.environ.items() if not key.startswith("SKILLCELL_")}
        environ |= {f"SKILLCELL_{key.upper()}": str(value) for key, value in chosen.items()}
        try:
            server = Server(Path(home), environ)
            with server.client:
                yield server
        finally:
            LocalServer(load_settings(environ), environ, print).stop()
