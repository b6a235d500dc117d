"""Passes a call on to the replica that holds its run or browse, with the caller's own token."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from cryptography import x509
from google.rpc import error_details_pb2, status_pb2

from skillcell.errors import Reason, SkillcellError
from skillcell_server.base.settings import Settings
from skillcell_server.store.database import Database
from skillcell_server.store.replicas import Replica


class Peers:
    def __init__(self, settings: Settings, database: Database, replica: Replica) -> None:
        self._settings = settings
        self._database = database
        self._replica = replica

    def is_here(self, replica_id: str) -> bool:
        return replica_id == self._replica.id

    async def others(self) -> dict[str, str]:
        """The address of each other living replica, by id. It is empty for one that gave none."""
        if not self._database.shared:
            return {}
        alive = await self._database.call(self._replica.alive)
        return {replica_id: address for replica_id, address in alive.items() if not self.is_here(replica_id)}

    @asynccontextmanager
    async def channel(self, replica_id: str) -> AsyncIterator[grpc.aio.Channel]:
        address = (await self._database.call(self._replica.alive)).get(replica_id)
        if not address:
            raise SkillcellError(
                Reason.SERVER_UNAVAILABLE,
                "The replica that holds it "
                + ("is gone" if address is None else "has no SKILLCELL_PEER_ADDRESS"),
            )
        async with self._open(address) as channel:
            try:
                yield channel
            except grpc.aio.AioRpcError as failure:
                raise _error_of(failure) from None

    def _open(self, address: str) -> grpc.aio.Channel:
        options: list[tuple[str, object]] = [("grpc.enable_http_proxy", 0)]
        if not self._settings.tls_cert:
            return grpc.aio.insecure_channel(address, options)
        # Replicas share one certificate, which names the service and not each pod.
        chain = self._settings.tls_cert.read_bytes()
        names = x509.load_pem_x509_certificate(chain).extensions.get_extension_for_class(
            x509.SubjectAlternativeName
        )
        options.append(("grpc.ssl_target_name_override", str(names.value[0].value).replace("*", "peer")))
        roots = self._settings.tls_ca.read_bytes() if self._settings.tls_ca else chain
        return grpc.aio.secure_channel(address, grpc.ssl_channel_credentials(roots), options)


def _error_of(failure: grpc.aio.AioRpcError) -> SkillcellError:
    info = error_details_pb2.ErrorInfo()
    raw = (failure.trailing_metadata() or {}).get("grpc-status-details-bin")
    if isinstance(raw, bytes) and any(
        detail.Unpack(info) for detail in status_pb2.Status.FromString(raw).details
    ):
        reason = Reason.__members__.get(info.reason, Reason.INTERNAL)
        return SkillcellError(reason, failure.details() or "", info.metadata["hint"], info.metadata)
    return SkillcellError(
        Reason.SERVER_UNAVAILABLE, f"The replica that holds it does not answer: {failure.details()}"
    )
