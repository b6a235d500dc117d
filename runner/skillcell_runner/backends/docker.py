"""Cells as containers, on Docker or on an engine that serves its API."""

import asyncio
import logging
import os
import secrets
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeVar

import docker
from docker.context.config import get_current_context_name
from docker.errors import APIError, DockerException, ImageNotFound, NotFound

from skillcell_runner.backend import IMAGE_PATH, Backend, CellLimits
from skillcell_runner.backends import OWNER_LABEL, SERVER_LABEL, stderr_suffix
from skillcell_runner.backends.attach import Attachment
from skillcell_runner.backends.isolation import docker_container, docker_guest_locks
from skillcell_runner.backends.podman import how_to_connect, real_limits, require_runtime
from skillcell_runner.boot import BOOTSTRAP, PYTHON_FLAGS
from skillcell_runner.errors import RunnerError, SandboxUnavailable, out_of_memory
from skillcell_runner.image import ensure_cell_image

T = TypeVar("T")
log = logging.getLogger(__name__)

THREADS = 8
API_SECONDS = 60
CONFLICT = 409
ENGINE_ERRORS = (DockerException, OSError, EOFError)  # The errors of `requests` are OSErrors.
START_THE_ENGINE = "Start Docker, or on Linux set SKILLCELL_SANDBOX=bubblewrap."


class NoEngine(SandboxUnavailable):
    """No engine answers, as opposed to one that answers and cannot make a cell."""


class DockerBackend(Backend):
    name = "docker"

    def __init__(
        self,
        client: docker.DockerClient,
        engine: Mapping[str, Any],
        limits: CellLimits,
        owner: str,
        find_image: Callable[[], str],
        oci_runtime: str | None,
    ) -> None:
        super().__init__(limits)
        self._client, self._engine, self._oci_runtime = client, engine, oci_runtime
        self._labels = {OWNER_LABEL: owner, SERVER_LABEL: secrets.token_hex(8)}
        self._find_image, self._image = find_image, ""
        self._threads = ThreadPoolExecutor(THREADS, "docker")
        self._unremoved: set[str] = set()  # Containers that the engine was not there to remove.

    @classmethod
    async def open(
        cls,
        limits: CellLimits,
        owner: str,
        image: str | None,
        oci_runtime: str | None,
        progress: Callable[[str], None],
        build_environment: Callable[[], Mapping[str, str]],
    ) -> "DockerBackend":
        """Builds the cell image if it is missing or stale, unless `image` names one."""
        client, engine = await asyncio.to_thread(connect)
        loop = asyncio.get_running_loop()

        def report(text: str) -> None:
            loop.call_soon_threadsafe(progress, text)

        def find_image() -> str:
            if image is None:
                return ensure_cell_image(client, report, build_environment())
            client.images.get(image)
            return image

        backend = cls(client, engine, limits, owner, find_image, oci_runtime)
        try:
            require_runtime(engine, oci_runtime)
            if oci_runtime and oci_runtime not in engine.get("Runtimes", {}):
                raise SandboxUnavailable(
                    f"Docker has no OCI runtime named {oci_runtime!r}.",
                    f"Register it with the engine, or choose from: {', '.join(engine.get('Runtimes', {}))}.",
                )
            backend._image = await backend._call(find_image)
        except BaseException:
            await backend.aclose()
            raise
        return backend

    async def launch(self) -> "DockerSandbox":
        name = f"skillcell-cell-{secrets.token_hex(8)}"
        attachment = None
        try:
            await self._call(self._create, name)
            try:  # Before the start, or the first output would be lost.
                async with asyncio.timeout(API_SECONDS):
                    attachment = await Attachment.open(self._client.api, name)
            except ENGINE_ERRORS as error:
                raise _unavailable(error) from error
            await self._call(self._client.api.start, name)
        except SandboxUnavailable:
            if attachment:
                attachment.close()
            await self.remove(name)
            raise
        setup = {"environment": {"PATH": IMAGE_PATH}, **docker_guest_locks(self.limits, self._engine)}
        return DockerSandbox(self, name, attachment, setup)

    async def sweep(self) -> int:
        filters = {"label": f"{OWNER_LABEL}={self._labels[OWNER_LABEL]}"}
        found = await self._call(partial(self._client.api.containers, all=True, filters=filters))
        orphans = [
            one["Id"] for one in found if one["Labels"].get(SERVER_LABEL) != self._labels[SERVER_LABEL]
        ]
        await asyncio.gather(*map(self.remove, orphans))
        return len(orphans)

    async def check(self) -> None:
        await self._call(self._client.api.ping)
        await asyncio.gather(*map(self.remove, self._unremoved))

    async def aclose(self) -> None:
        await super().aclose()
        await asyncio.gather(*map(self.remove, self._unremoved))
        self._threads.shutdown(wait=False)
        self._client.close()

    async def remove(self, container: str) -> None:
        try:
            await self._call(self._remove, container)
            self._unremoved.discard(container)
        except SandboxUnavailable as error:
            log.warning("could not remove container %s: %s", container, error)
            if not isinstance(error, NoEngine) or container in {cell.id for cell in self._cells}:
                self._unremoved.add(container)

    async def ran_out_of_memory(self, container: str, since: int) -> bool:
        """The container removes itself, so only the engine's events still know."""

        def ask() -> bool:
            filters = {"container": container, "event": "oom"}
            now: Any = time.time()  # Whole seconds would miss the event, or wait for the next second.
            with closing(self._client.api.events(since, now, filters)) as events:
                return any(events)

        return await self._call(ask)

    def _create(self, name: str) -> None:
        create: Callable[..., object] = self._client.api.create_container_from_config
        try:
            create(self._config(), name)
        except ImageNotFound:  # It was pruned while the server ran.
            self._image = self._find_image()
            create(self._config(), name)

    def _remove(self, container: str) -> None:
        try:
            self._remove_once(container)
        except APIError:  # Podman refuses if the cell ends by itself just before the kill.
            self._remove_once(container)

    def _remove_once(self, container: str) -> None:
        with suppress(NotFound):
            try:
                self._client.api.remove_container(container, force=True, v=True)
            except APIError as error:
                if error.status_code != CONFLICT:
                    raise
                self._client.api.wait(container, timeout=API_SECONDS, condition="removed")

    def _config(self) -> dict[str, Any]:
        locked = docker_container(self.limits, self._engine, self._oci_runtime)
        return {
            "Image": self._image,
            "Entrypoint": ["python3", *PYTHON_FLAGS, "-c", BOOTSTRAP],
            "Hostname": "cell",
            "WorkingDir": "/",
            "Labels": self._labels,
            "Healthcheck": {"Test": ["NONE"]},
            "StopSignal": "SIGKILL",  # The guest ignores other signals, so an engine would wait for it.
            "AttachStdin": True,
            "AttachStdout": True,
            "AttachStderr": True,
            "OpenStdin": True,
            **locked,
            "HostConfig": {"AutoRemove": True, "Init": False, **locked["HostConfig"]},
        }

    async def _call(self, function: Callable[..., T], *arguments: object) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, function, *arguments)
        except ENGINE_ERRORS as error:
            raise _unavailable(error) from error


class DockerSandbox:
    fresh = True
    no_bun_hint = (
        "Run `skillcell doctor --fix` to add Bun to the cell image. Then run `skillcell stop` and try again."
    )

    def __init__(
        self, backend: DockerBackend, name: str, attachment: Attachment, setup: Mapping[str, object]
    ) -> None:
        self.id, self.setup = name, setup
        self.read, self.write = attachment.read, attachment.write
        self._backend, self._attachment = backend, attachment
        self._started = int(time.time()) - 1

    async def why_ended(self) -> RunnerError:
        try:
            if await self._backend.ran_out_of_memory(self.id, self._started):
                return out_of_memory(self._backend.limits.memory_bytes)
        except SandboxUnavailable as error:
            return error
        return SandboxUnavailable(
            f"Docker lost the cell{stderr_suffix(self._attachment.stderr)}.",
            "Its container was stopped or removed, or the engine restarted. Try again.",
        )

    async def destroy(self) -> None:
        self._attachment.close()
        await self._backend.remove(self.id)


def connect() -> tuple[docker.DockerClient, dict[str, Any]]:
    try:
        client = docker.from_env(timeout=API_SECONDS, max_pool_size=THREADS)
        engine = client.api.info()
        engine |= real_limits(client.api, engine)
    except ENGINE_ERRORS as error:
        raise _no_engine(error) from error
    if engine.get("OSType") != "linux":
        raise NoEngine("The Docker engine does not run Linux containers.", "Switch it to Linux containers.")
    return client, engine


def _unavailable(error: BaseException) -> SandboxUnavailable:
    if isinstance(error, ImageNotFound):
        message = f"Docker lacks the cell image: {error.explanation}."
        return SandboxUnavailable(message, "Build or pull the image that SKILLCELL_CELL_IMAGE names.")
    if isinstance(error, APIError):
        return SandboxUnavailable(f"Docker refused: {error.explanation}.", "Run `skillcell doctor`.")
    return _no_engine(error)


def _no_engine(error: BaseException) -> NoEngine:
    while cause := error.__cause__ or error.__context__:  # The SDK wraps the true cause several times.
        error = cause
    if isinstance(error, PermissionError):
        hint = "Join the `docker` group, use a rootless engine, or set SKILLCELL_SANDBOX=bubblewrap."
        return NoEngine("This user may not use the Docker engine's socket.", hint)
    reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
    hints = (START_THE_ENGINE, _about_the_context(), how_to_connect())
    return NoEngine(f"No Docker engine answers ({reason}).", "\n".join(filter(None, hints)))


def _about_the_context() -> str | None:
    """It may be left from an engine that was uninstalled."""
    context = os.environ.get("DOCKER_CONTEXT") or get_current_context_name()
    if os.environ.get("DOCKER_HOST") or context == "default":
        return None
    return f"The Docker context is {context!r}. `docker context use NAME` chooses another."
