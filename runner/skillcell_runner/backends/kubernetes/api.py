"""The calls to the cluster, in plain dictionaries: the client's typed models cost more than the calls."""

import asyncio
import json
import os
import random
import time
from collections.abc import AsyncGenerator, Awaitable, Iterator, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from kubernetes_asyncio import client, config
from kubernetes_asyncio.config.kube_config import KubeConfigLoader
from kubernetes_asyncio.stream import WsApiClient

from skillcell_runner.errors import SandboxUnavailable

Document = dict[str, Any]

CALL_SECONDS = 30
RENEW_SECONDS = 60
_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1, 1, 2, 2)
APPLY_THE_MANIFESTS = "Check the cells' namespace, its role and its quota against deploy/kubernetes."


class Missing(SandboxUnavailable):
    pass


class _Busy(SandboxUnavailable):
    """The cluster did nothing, and the same request may soon pass."""


class _TokenRenewal:
    """Runs before each call. The client would use a kubeconfig's first token for good."""

    def __init__(self, loader: KubeConfigLoader) -> None:
        self._loader, self._renewed = loader, time.monotonic()
        self._renewing = asyncio.Lock()

    async def __call__(self, configuration: client.Configuration) -> None:
        async with self._renewing:
            if time.monotonic() - self._renewed < RENEW_SECONDS:
                return
            try:
                async with asyncio.timeout(CALL_SECONDS):
                    # It runs an exec plugin again only if the token has under five minutes left.
                    await self._loader.load_and_set(configuration)
            except (config.ConfigException, OSError) as error:
                message = f"The kubeconfig's token could not be renewed: {str(error) or 'no answer'}."
                raise SandboxUnavailable(message, "Sign in to the cluster again, then try again.") from error
            self._renewed = time.monotonic()


class Cluster:
    """One namespace of a cluster. Every method raises SandboxUnavailable."""

    def __init__(
        self, configuration: client.Configuration, namespace: str, pauses: Sequence[float] = _PAUSES
    ) -> None:
        configuration.connection_pool_maxsize = 0  # No limit, as each cell holds a connection.
        self.host = urlsplit(str(configuration.host)).hostname or ""
        self._namespace, self._pauses = namespace, pauses
        self._rest, self._streams = client.ApiClient(configuration), WsApiClient(configuration)
        core, leases = client.CoreV1Api(self._rest), client.CoordinationV1Api(self._rest)
        self._apis: dict[str, object] = {"pod": core, "lease": leases}

    @classmethod
    async def connect(cls, namespace: str, kubeconfig: str | None) -> "Cluster":
        kubeconfig = kubeconfig or os.environ.get("KUBECONFIG")
        configuration = client.Configuration()
        try:
            if "KUBERNETES_SERVICE_HOST" in os.environ and not kubeconfig:
                config.load_incluster_config(configuration)
            else:
                loader = await config.load_kube_config(kubeconfig, client_configuration=configuration)
                configuration.refresh_api_key_hook = _TokenRenewal(loader)
        except (config.ConfigException, OSError) as error:
            message = f"There is no Kubernetes configuration: {error}"
            raise SandboxUnavailable(message, "Set KUBECONFIG, or run the server in a pod.") from error
        return cls(configuration, namespace)

    async def call(self, verb: str, kind: str, **arguments: object) -> Document:
        with _failures():
            async with await self._request(
                verb, kind, _request_timeout=CALL_SECONDS, **arguments
            ) as response:
                document: Document = await response.json()
                return document

    async def delete(self, kind: str, name: str) -> None:
        with suppress(Missing):
            await self.call("delete", kind, name=name, grace_period_seconds=0)

    async def watch_pod(self, name: str) -> AsyncGenerator[Document, None]:
        """The pod as it is, then after each change, until it is deleted."""
        with _failures():
            watching = self._request("list", "pod", watch=True, field_selector=f"metadata.name={name}")
            async with await watching as response:
                async for line in response.content:
                    event = json.loads(line)
                    if event["type"] not in ("ADDED", "MODIFIED"):
                        return
                    yield event["object"]

    async def exec(self, pod: str, command: list[str]) -> aiohttp.ClientWebSocketResponse:
        core: Any = client.CoreV1Api(self._streams)
        with _failures():
            connecting: Awaitable[
                aiohttp.ClientWebSocketResponse
            ] = await core.connect_get_namespaced_pod_exec(
                pod,
                self._namespace,
                command=command,
                stdin=True,
                stdout=True,
                stderr=True,
                _preload_content=False,
            )
            return await connecting

    async def aclose(self) -> None:
        await self._rest.close()
        await self._streams.close()

    async def _request(self, verb: str, kind: str, **arguments: object) -> aiohttp.ClientResponse:
        for pause in self._pauses:
            with suppress(_Busy):
                return await self._request_once(verb, kind, **arguments)
            await asyncio.sleep(pause * random.uniform(0.5, 1.5))
        return await self._request_once(verb, kind, **arguments)

    async def _request_once(self, verb: str, kind: str, **arguments: object) -> aiohttp.ClientResponse:
        method = getattr(self._apis[kind], f"{verb}_namespaced_{kind}")
        response: aiohttp.ClientResponse = await method(
            namespace=self._namespace, _preload_content=False, **arguments
        )
        if response.ok:
            return response
        async with response:
            is_json = response.content_type == "application/json"
            status = await response.json() if is_json else {}
        message = f"Kubernetes refused to {verb} a {kind}: {status.get('message', response.reason)}."
        if (
            response.status == HTTPStatus.TOO_MANY_REQUESTS
            or status.get("reason") == "Conflict"  # Every new pod writes to the quota, and writers race.
            or "status unknown for quota" in message  # A new quota has not been counted yet.
        ):
            raise _Busy(message, "The cluster is busy. Try again.")
        error = Missing if response.status == HTTPStatus.NOT_FOUND else SandboxUnavailable
        raise error(message, APPLY_THE_MANIFESTS)


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except aiohttp.WSServerHandshakeError as error:
        message = f"Kubernetes refused an exec session with status {error.status}."
        raise SandboxUnavailable(message, APPLY_THE_MANIFESTS) from error
    except (aiohttp.ClientError, OSError) as error:
        message = f"The Kubernetes API does not answer: {str(error) or type(error).__name__}."
        raise SandboxUnavailable(message, "Check the cluster, then try again.") from error
