"""A Docker engine that the test starts, stops and starts again."""

import asyncio
import os
import secrets
import shutil
import ssl
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import docker
import psutil
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from skillcell_runner.image import ensure_cell_image
from tests.support.cells import Cells, opened, options_for
from tests.support.certificates import self_signed
from tests.support.machine import lacking
from tests.support.service import eventually, skill


class OwnEngine:
    """dockerd in namespaces of its own, where it sees nothing of the machine's engine."""

    def __init__(self, folder, storage_driver):
        self.folder, self.socket = folder, folder / "docker.sock"
        self.cgroup = f"skillcell-test-{secrets.token_hex(4)}"
        (folder / "daemon.json").write_text("{}")
        self._options = [
            *("--config-file", folder / "daemon.json", "--data-root", folder / "data"),
            *("--host", f"unix://{self.socket}", "--storage-driver", storage_driver),
            *("--cgroup-parent", f"/{self.cgroup}", "--exec-opt", "native.cgroupdriver=cgroupfs"),
            *("--bridge", "none", "--iptables=false"),
        ]

    def start(self):
        apart = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
        script = 'mount -t tmpfs tmpfs /run && dockerd "$@"; exit'
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen([*apart, "sh", "-c", script, "sh", *self._options], stderr=log)
        self.client = eventually(self._connect, 120)

    def stop(self):
        self.client.close()
        for process in psutil.Process(self._process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.name() == "dockerd":
                    process.terminate()
        self._process.wait(120)

    def _connect(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(docker.errors.DockerException):
            return docker.DockerClient(f"unix://{self.socket}")
        return None


@pytest.fixture(scope="module")
def own_engine():
    if os.geteuid() != 0 or not shutil.which("dockerd"):
        lacking("starting an engine needs root and dockerd")
    with closing(docker.from_env()) as client, tempfile.TemporaryDirectory() as folder:
        engine = OwnEngine(Path(folder), client.info()["Driver"])
        engine.image = ensure_cell_image(client, print)
        engine.start()
        try:
            engine.client.images.load(client.api.get_image(engine.image))
            yield engine
        finally:
            engine.stop()
            for group in Path("/sys/fs/cgroup").glob(f"**/{engine.cgroup}"):
                subprocess.run(["find", group, "-depth", "-type", "d", "-delete"], check=True)


def test_a_restarted_engine_fails_only_the_runs_that_it_touches(own_engine, make_service, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{own_engine.socket}")
    service = make_service(sandbox="docker", cell_image=own_engine.image)
    hello = skill("print('{}')")

    def health():
        return HealthStub(service.channel).Check(HealthCheckRequest()).status

    touched = service.begin(skill("print('up', file=sys.stderr); time.sleep(300)"), timeout_seconds=300)
    touched.until(lambda ran: ran.stderr)
    own_engine.stop()
    try:
        assert touched.finish().ending == (4, "SANDBOX_UNAVAILABLE")
        assert touched.stderr == "up\n"
        eventually(lambda: health() == HealthCheckResponse.NOT_SERVING)
        assert "No Docker engine answers" in service.run(hello).result.run.failure.message
    finally:
        own_engine.start()
    assert service.run(hello).json == {}
    eventually(lambda: health() == HealthCheckResponse.SERVING)
    service.stop()
    assert own_engine.client.api.containers(all=True) == []


async def test_cells_run_on_an_engine_behind_tls(own_engine, tmp_path, monkeypatch):
    certificate, key = self_signed(tmp_path, "localhost")
    for name, source in {"ca.pem": certificate, "cert.pem": certificate, "key.pem": key}.items():
        shutil.copy(source, tmp_path / name)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED

    async def pump(reader, writer):
        with closing(writer), suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)

    async def relay(reader, writer):
        engine_reader, engine_writer = await asyncio.open_unix_connection(own_engine.socket)
        await asyncio.gather(pump(reader, engine_writer), pump(engine_reader, writer))

    with closing(await asyncio.start_server(relay, "127.0.0.1", 0, ssl=tls)) as front:
        monkeypatch.setenv("DOCKER_HOST", f"tcp://localhost:{front.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("DOCKER_CERT_PATH", str(tmp_path))
        monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
        for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):  # The SDK would prefer these to ca.pem.
            monkeypatch.delenv(name, raising=False)
        async with opened(options_for("docker", image=own_engine.image)) as backend:
            assert await Cells(backend, None, None).said("say(post('/command', 'far'))") == [200, "far"]
