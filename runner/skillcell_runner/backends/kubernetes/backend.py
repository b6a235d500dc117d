"""The back end: it makes pods, renews the lease that owns them, and proves that each has no network."""

import asyncio
import logging
import math
import secrets
import socket
import time
from contextlib import AsyncExitStack, aclosing, suppress

from skillcell_runner.backend import IMAGE_PATH, Backend, Cell
from skillcell_runner.backends import OWNER_LABEL, SERVER_LABEL
from skillcell_runner.backends.isolation import pod_guest_locks
from skillcell_runner.backends.kubernetes.api import Cluster, Document
from skillcell_runner.backends.kubernetes.lease import LEASE_SECONDS, Lease
from skillcell_runner.backends.kubernetes.pod import HANDOFF_COMMAND, pod_spec
from skillcell_runner.backends.kubernetes.session import PodSandbox
from skillcell_runner.choose import SandboxOptions
from skillcell_runner.errors import SandboxUnavailable

log = logging.getLogger(__name__)

START_SECONDS = 120  # A node may have to pull the image.
WARM_SECONDS = 3600  # How long a pod may wait for a job.
STILL_STARTING = ("ContainerCreating", "PodInitializing")


class KubernetesBackend(Backend):
    name = "kubernetes"

    def __init__(self, cluster: Cluster, options: SandboxOptions, image: str) -> None:
        super().__init__(options.limits)
        self._cluster, self._options, self._image = cluster, options, image
        self._labels = {OWNER_LABEL: options.owner, SERVER_LABEL: secrets.token_hex(8)}
        self._lease = Lease(cluster, self._labels)
        self._closing = AsyncExitStack()
        self._unremoved: set[str] = set()  # Pods that the API was not there to delete.
        self._open_network: SandboxUnavailable | None = None

    @classmethod
    async def open(cls, options: SandboxOptions) -> "KubernetesBackend":
        """Starts one cell, so that a cluster which cannot make a safe one is refused at once."""
        if not options.image:
            message = "The kubernetes sandbox needs a cell image that the nodes can pull."
            raise SandboxUnavailable(message, "Set SKILLCELL_CELL_IMAGE.")
        backend = cls(await Cluster.connect(options.namespace, options.kubeconfig), options, options.image)
        try:
            await backend._set_up()
            await (await backend.start()).destroy()
        except BaseException:
            await backend.aclose()
            raise
        return backend

    async def launch(self) -> PodSandbox:
        options, name = self._options, f"cell-{secrets.token_hex(8)}"
        stale_at = time.monotonic() + WARM_SECONDS
        deadline = WARM_SECONDS + math.ceil(options.longest_run_seconds)
        pod = {
            "metadata": {"name": name, "labels": self._labels, "ownerReferences": [self._lease.reference]},
            "spec": pod_spec(self._image, self.limits, deadline, options.oci_runtime),
        }
        try:
            await self._cluster.call("create", "pod", body=pod)
            await self._until_running(name)
            session = await self._cluster.exec(name, HANDOFF_COMMAND)
        except SandboxUnavailable:
            await self._remove(name)
            raise
        setup = {
            "environment": {"PATH": IMAGE_PATH},
            "canary": self.canary,
            **pod_guest_locks(self.limits, options.cut_network),
        }
        return PodSandbox(
            self._cluster, name, session, setup, self.limits.memory_bytes, stale_at, self._remove
        )

    async def admit(self, cell: Cell) -> None:
        self._open_network = None
        if cell.facts["reached_canary"]:
            why = "this kernel does not support it" if self._options.cut_network else "it is turned off"
            self._open_network = SandboxUnavailable(
                "A cell reached the server's canary: no NetworkPolicy blocks its traffic. "
                f"The cell's own network filter did not block this test connection, because {why}.",
                "Use a network plugin that enforces the deny-all policy in deploy/kubernetes, "
                "or set SKILLCELL_KUBERNETES_CUT_NETWORK=true on Linux 5.9 or later.",
            )
            raise self._open_network

    async def sweep(self) -> int:
        """Replicas share the namespace, so only a lapsed lease shows that a pod is an orphan."""
        return await self._lease.delete_expired()

    async def check(self) -> None:
        await self._cluster.call("list", "pod", limit=1)
        if self._open_network:
            raise SandboxUnavailable(self._open_network.message, self._open_network.hint)

    async def aclose(self) -> None:
        await super().aclose()
        with suppress(SandboxUnavailable):  # The lease then lapses, and another server deletes it.
            await self._closing.aclose()

    async def _set_up(self) -> None:
        self._closing.push_async_callback(self._cluster.aclose)
        await self._lease.renew()
        self._closing.push_async_callback(self._cluster.delete, "lease", self._lease.name)
        self._closing.callback(asyncio.create_task(self._renew_and_sweep()).cancel)
        address = await asyncio.to_thread(_own_address, self._cluster.host)
        canary = await asyncio.start_server(lambda _, writer: writer.close(), address, 0)
        self._closing.callback(canary.close)
        self.canary = canary.sockets[0].getsockname()[:2]

    async def _renew_and_sweep(self) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 6)
            try:
                await self._lease.renew()
                await self.sweep()
                await asyncio.gather(*map(self._remove, self._unremoved))
            except SandboxUnavailable as error:
                log.warning("could not renew the cells' lease or remove old pods: %s", error)

    async def _until_running(self, name: str) -> None:
        cause = "it was deleted"
        with suppress(TimeoutError):
            async with asyncio.timeout(START_SECONDS), aclosing(self._cluster.watch_pod(name)) as changes:
                async for pod in changes:
                    if pod["status"]["phase"] == "Running":
                        return
                    cause, final = _why_not_running(pod["status"])
                    if final:
                        break
        raise SandboxUnavailable(
            f"A cell's pod did not start: {cause.rstrip('.')}.",
            f"See `kubectl events --namespace {self._options.namespace}`.",
        )

    async def _remove(self, name: str) -> None:
        try:
            await self._cluster.delete("pod", name)
            self._unremoved.discard(name)
        except SandboxUnavailable as error:
            log.warning("could not delete pod %s: %s", name, error)
            if name in {cell.id for cell in self._cells}:
                self._unremoved.add(name)


def _why_not_running(status: Document) -> tuple[str, bool]:
    """The cause, and whether more waiting is useless."""
    for container in status.get("containerStatuses", []):
        for state in container["state"].values():
            if (reason := state.get("reason")) and reason not in STILL_STARTING:
                return f"{reason}: {state.get('message', 'no message')}", True
    if status["phase"] != "Pending":
        return status.get("message") or status["phase"], True
    unmet = [one for one in status.get("conditions", []) if one["status"] == "False" and "message" in one]
    return unmet[0]["message"] if unmet else "it is still pending", False


def _own_address(api_host: str) -> str:
    """This server's address in the cluster. Connecting a datagram socket picks a route and sends nothing."""
    family, kind, _, _, address = socket.getaddrinfo(api_host, 443, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as route:
        route.connect(address)
        return str(route.getsockname()[0])
