"""The owner of a server's pods. An owner must share their namespace, so it is a Lease and not the server."""

from datetime import UTC, datetime, timedelta

from skillcell_runner.backends import SERVER_LABEL
from skillcell_runner.backends.kubernetes.api import Cluster, Document, Missing

LEASE_SECONDS = 60


class Lease:
    def __init__(self, cluster: Cluster, labels: dict[str, str]) -> None:
        self._cluster, self._labels = cluster, labels
        self.name = f"server-{labels[SERVER_LABEL]}"
        self.reference: Document = {}

    async def renew(self) -> None:
        """Makes the lease anew if there is none, as when this server was cut off and taken for dead."""
        now = datetime.now(UTC).isoformat(timespec="microseconds")
        spec = {"leaseDurationSeconds": LEASE_SECONDS, "renewTime": now}
        try:
            change = [{"op": "replace", "path": "/spec", "value": spec}]
            lease = await self._cluster.call("patch", "lease", name=self.name, body=change)
        except Missing:
            body = {"metadata": {"name": self.name, "labels": self._labels}, "spec": spec}
            lease = await self._cluster.call("create", "lease", body=body)
        self.reference = {key: lease[key] for key in ("apiVersion", "kind")}
        self.reference |= {key: lease["metadata"][key] for key in ("name", "uid")}

    async def delete_expired(self) -> int:
        """Delete every lapsed lease, upon which the cluster deletes its pods. Returns how many pods."""
        count = 0
        for lease in (await self._cluster.call("list", "lease", label_selector=SERVER_LABEL))["items"]:
            spec, metadata = lease["spec"], lease["metadata"]
            end = datetime.fromisoformat(spec["renewTime"]) + timedelta(seconds=spec["leaseDurationSeconds"])
            if end < datetime.now(UTC) and metadata["name"] != self.name:
                selector = f"{SERVER_LABEL}={metadata['labels'][SERVER_LABEL]}"
                count += len((await self._cluster.call("list", "pod", label_selector=selector))["items"])
                await self._cluster.delete("lease", metadata["name"])
        return count
