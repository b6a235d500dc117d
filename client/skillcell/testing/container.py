"""The service of compose.yaml, as one testcontainer: a server, and its browser on a network apart."""

import itertools
import json
import os
import secrets
import socket
import subprocess
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal, Self

from docker.errors import APIError, NotFound
from docker.utils.socket import frames_iter
from testcontainers.core.config import testcontainers_config
from testcontainers.core.container import DockerContainer, Reaper
from testcontainers.core.network import Network

from skillcell.client import Client
from skillcell.company_network import read_authorities, read_proxy
from skillcell.config import PREFIX
from skillcell.errors import Reason, SkillcellError
from skillcell.local import module_command
from skillcell.testing import tunnel

Role = Literal["agent", "operator"]

_GRPC_PORT = 7411
_POLL_SECONDS = 0.5
_STOP_SECONDS = 30
_LOCKED: Mapping[str, Any] = {
    "read_only": True,
    "cap_drop": ["ALL"],
    "security_opt": ["no-new-privileges:true"],
    "init": True,
}
_INTERNAL = {"internal": True, "options": {"com.docker.network.bridge.inhibit_ipv4": "true"}}
_FOR_BUILDS = ("upstream_proxy", "extra_ca")
_EXTRA_CA = "/tmp/extra-ca.pem"
_BROWSER = "python -m skillcell_server.browser.engine.remote --host 0.0.0.0 --proxy-name server"


def build_images(settings: Mapping[str, str] | None = None) -> dict[str, str]:
    """The tags of this installation's cell, browser and server images, built unless the engine has them."""
    given = {PREFIX + key.upper(): value for key, value in (settings or {}).items() if key in _FOR_BUILDS}
    command = module_command("skillcell_server.doctor.images")
    done = subprocess.run(command, env=os.environ | given, capture_output=True, check=False)
    if done.returncode:
        message = f"skillcell's images could not be built:\n{done.stderr.decode(errors='replace').strip()}"
        raise SkillcellError(Reason.SANDBOX_UNAVAILABLE, message)
    images: dict[str, str] = json.loads(done.stdout)
    return images


class SkillcellContainer(DockerContainer):
    """Use it in a `with` block: at its end no container, network or volume of it is left.

    `settings` are the server's, by their keys in config.toml. `images` has a tag for each of "cell",
    "browser" and "server"; by default they are built from the installed skillcell.
    """

    def __init__(
        self,
        *,
        settings: Mapping[str, str] | None = None,
        images: Mapping[str, str] | None = None,
        start_timeout: float = 180,
    ) -> None:
        self._settings = {key.lower(): str(value) for key, value in (settings or {}).items()}
        extra_ca = self._settings.get("extra_ca")
        self._authorities = read_authorities(extra_ca and Path(extra_ca).expanduser())
        self._proxy = read_proxy(self._settings.get("upstream_proxy"), os.environ)
        self.images = dict(images or build_images(self._settings))
        super().__init__("", **_LOCKED)
        self.image = self.images["server"]  # As given: a registry mirror's prefix would not find it.
        self._give_command(self, "skillcell serve")
        self._start_timeout = start_timeout
        self._undo = ExitStack()
        self.address = ""  # Set by `start`.
        self._exposed: set[int] = set()
        self._secret = secrets.token_hex()

    def token(self, role: Role = "agent") -> str:
        done = self.exec(["cat", f"/data/{role}.token"])
        if done.exit_code:
            raise SkillcellError(Reason.SERVER_UNAVAILABLE, f"The server has no {role} token")
        return done.output.decode().strip()

    def client(self, role: Role = "agent") -> Client:
        return Client(self.address, self.token(role))

    def environment(self, role: Role = "agent") -> dict[str, str]:
        """The variables that point the CLI at this service."""
        variables = {"ADDRESS": self.address, "TOKEN": self.token(role)}
        return {PREFIX + name: value for name, value in variables.items()}

    def expose_host_port(self, port: int) -> None:
        """Let skills reach your site on this process's localhost:`port`, by that same address."""
        if port not in self._exposed:
            self._tunnel("listen", port)
            self._exposed.add(port)

    def start(self) -> Self:
        try:
            if not testcontainers_config.ryuk_disabled:
                Reaper.get_instance()
            inside = self._undo.enter_context(Network(docker_network_kw=dict(_INTERNAL)))
            self.with_network(self._undo.enter_context(Network()))
            self.browser = self._undo.enter_context(self._browser(inside))
            super().start()
            with suppress(APIError):  # A server that has ended already; its log says why.
                inside.connect(self.get_container_id(), ["server"])
            self._wait_until_healthy()
            self._open_address()
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self, force: bool = True, delete_volume: bool = True) -> None:
        with self._undo:
            if self._container is not None:
                with suppress(NotFound):
                    # Gently first, so that the server has removed its cells by the time this returns.
                    self._container.stop(timeout=_STOP_SECONDS)
                    super().stop(force, delete_volume)
                self._container = None
        self._exposed.clear()

    def _browser(self, network: Network) -> DockerContainer:
        browser = DockerContainer(
            "",
            env={"SKILLCELL_BROWSER_SECRET": self._secret},
            network=network,
            network_aliases=["browser"],
            dns=["127.0.0.1"],
            shm_size="2g",
            **_LOCKED,
        )
        browser.image = self.images["browser"]
        self._give_command(browser, _BROWSER)
        return browser.with_tmpfs_mount("/tmp", "size=2g,mode=1777")

    def _give_command(self, container: DockerContainer, command: str) -> None:
        """The authorities go as arguments: the engine may not see this disk, and the image is read-only."""
        if self._authorities:
            container.with_env(f"{PREFIX}EXTRA_CA", _EXTRA_CA)
        script = f'printf %s "$@" > {_EXTRA_CA} && exec {command}'
        container.with_command(["sh", "-c", script, "sh", *self._authorities])

    def _configure(self) -> None:
        # Besides the server's own ports, which stay refused, only exposed ones are on its loopback.
        private = ",".join(filter(None, ["127.0.0.1", self._settings.get("allow_private")]))
        settings = {
            "sandbox": "docker",
            "cell_image": self.images["cell"],
            "browser": f"ws://browser:3000/{self._secret}",
            "listen": f"127.0.0.1:{_GRPC_PORT}",
            "drain_timeout": "1s",
            **self._settings,
            "allow_private": private,
        }
        if self._proxy:
            settings["upstream_proxy"] = self._proxy.url_with_password
            self.env.setdefault("no_proxy", self._proxy.no_proxy)
        self.env = {PREFIX + key.upper(): value for key, value in settings.items()} | self.env
        self.with_volume_mapping(testcontainers_config.ryuk_docker_socket, "/var/run/docker.sock", "rw")
        self.with_tmpfs_mount("/tmp", "mode=1777").with_tmpfs_mount("/data", "mode=700")

    def _tunnel(self, containers_role: str, port: int) -> tunnel.Tunnel:
        api = self.get_docker_client().client.api
        command = ["python", "-m", tunnel.__name__, containers_role, str(port)]
        execution = api.exec_create(self.get_container_id(), command, stdin=True)
        stream: Any = api.exec_start(execution["Id"], socket=True)
        self._undo.callback(stream.close)
        raw = getattr(stream, "_sock", stream)
        raw.settimeout(None)
        chunks = (data for _, data in frames_iter(stream, tty=False))  # type: ignore[no-untyped-call]
        first = next(chunks, b"")
        if not first.startswith(tunnel.READY):
            message = f"Port {port} cannot be forwarded: {first.decode(errors='replace').strip()}"
            raise SkillcellError(Reason.IN_USE, message, "Use another port")
        our_end = tunnel.Tunnel(raw.sendall, port)
        tunnel.in_background(our_end.receive, itertools.chain([first.removeprefix(tunnel.READY)], chunks))
        return our_end

    def _open_address(self) -> None:
        """A published port would be out of reach of some testers, and in reach of strangers for others."""
        listener = self._undo.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._undo.callback(_wake, listener)
        tunnel.in_background(self._tunnel("dial", _GRPC_PORT).offer, listener)
        self.address = f"127.0.0.1:{listener.getsockname()[1]}"

    def _wait_until_healthy(self) -> None:
        deadline = time.monotonic() + self._start_timeout
        while True:
            self.reload()
            if self.status != "running" or time.monotonic() > deadline:
                logs = b"".join((*self.browser.get_logs(), *self.get_logs())).decode(errors="replace")
                ending = "\n".join(logs.splitlines()[-15:])
                raise SkillcellError(Reason.SERVER_UNAVAILABLE, f"The service did not start:\n{ending}")
            with suppress(APIError):
                if self.exec(["python", "-m", "skillcell_server.doctor.health"]).exit_code == 0:
                    return
            time.sleep(_POLL_SECONDS)


def _wake(listener: socket.socket) -> None:
    """Closing alone would leave its thread waiting in accept."""
    with suppress(OSError):
        listener.shutdown(socket.SHUT_RDWR)
