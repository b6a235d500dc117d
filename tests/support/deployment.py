"""deploy/kubernetes, applied to the test cluster with what an operator must supply."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import grpc
import yaml

from tests.support.certificates import self_signed
from tests.support.kubernetes import MANIFESTS, kubectl, listed
from tests.support.postgres import Postgres
from tests.support.service import Service, eventually

SERVICE_NAME = "skillcell.skillcell.svc"
NAMESPACE = ("--namespace", "skillcell")


class Replica(Service):
    """One pod's server, called over TLS at the pod's own address."""

    def __init__(self, pod, certificate):
        self.name, self.address = pod["metadata"]["name"], pod["status"]["podIP"]
        options = [("grpc.ssl_target_name_override", SERVICE_NAME), ("grpc.use_local_subchannel_pool", 1)]
        credentials = grpc.ssl_channel_credentials(certificate.read_bytes())
        self.channel = grpc.secure_channel(f"{self.address}:7411", credentials, options)
        self._tokens = {}

    def inside(self, container, *command):
        return kubectl("exec", *NAMESPACE, self.name, "--container", container, "--", *command)

    def token(self, role="agent"):
        if role not in self._tokens:
            self._tokens[role] = self.inside("server", "cat", f"/data/home/{role}.token").strip()
        return self._tokens[role]

    def kill(self):
        """From the node, since a container's first process cannot be killed from inside."""
        (pod,) = listed("pods", "skillcell", "--field-selector", f"metadata.name={self.name}")
        container = pod["status"]["containerStatuses"][0]["containerID"].removeprefix("containerd://")
        subprocess.run(["ctr", "-n", "k8s.io", "tasks", "kill", "--signal", "KILL", container], check=True)


class Deployment:
    def __init__(self, certificate):
        self.certificate = certificate

    def replicas(self):
        def both_ready():
            pods = [pod for pod in listed("pods", "skillcell") if "deletionTimestamp" not in pod["metadata"]]
            states = [one for pod in pods for one in pod["status"].get("conditions", [])]
            ready = [one for one in states if (one["type"], one["status"]) == ("Ready", "True")]
            return len(pods) == len(ready) == 2 and pods

        return [Replica(pod, self.certificate) for pod in eventually(both_ready, 240)]

    def logs(self):
        everything = ("--all-containers", "--prefix", "--tail", "-1", "--ignore-errors")
        return kubectl("logs", *NAMESPACE, "--selector", "app.kubernetes.io/name=skillcell", *everything)


class PostgresForPods(Postgres):
    def start(self):
        with (self._folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all all trust\n")
        super().start(hosts="*")


@contextmanager
def deployed(state, node, company=None):
    """`company` has a `proxy` and an `authority`. The node itself is reached directly."""
    with tempfile.TemporaryDirectory(dir=state) as data, tempfile.TemporaryDirectory(dir=state) as overlay:
        postgres = PostgresForPods(Path(shutil.which("initdb")).parent, Path(data))
        postgres.start()
        try:
            certificate = _write_overlay(Path(overlay), node, company)
            kubectl("apply", "--kustomize", overlay)
            yield Deployment(certificate)
        finally:
            kubectl("delete", "deployment,pods", "--all", "--grace-period", "1", *NAMESPACE)
            postgres.stop()


def _write_overlay(folder, node, company):
    certificate, key = self_signed(folder, SERVICE_NAME)
    (folder / "shared").mkdir()
    (folder / "shared").chmod(0o777)
    volume = {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": "shared"},
        "spec": {
            "accessModes": ["ReadWriteMany"],
            "capacity": {"storage": "5Gi"},
            "hostPath": {"path": str(folder / "shared")},
        },
    }
    keys = [f"master.key={secrets.token_hex(32)}", f"database-url=postgresql://test@{node}/postgres"]
    tls = [f"tls.crt={certificate.name}", f"tls.key={key.name}", f"ca.crt={certificate.name}"]
    named = {"name": "skillcell", "namespace": "skillcell"}
    overlay = {
        "resources": [os.path.relpath(MANIFESTS, folder), "volume.yaml"],
        "configMapGenerator": [
            {**named, "behavior": "merge", "literals": [f"SKILLCELL_ALLOW_PRIVATE={node}"]}
        ],
        "secretGenerator": [{**named, "literals": keys}, {**named, "name": "skillcell-tls", "files": tls}],
    }
    if company:  # As docs/company-networks.md says.
        shutil.copy(company.authority.path, folder / "ca.pem")
        (folder / "upstream-proxy").write_text(f"{company.proxy.url}\n")
        overlay["configMapGenerator"][0]["literals"] += [
            "SKILLCELL_EXTRA_CA=/extra-ca/ca.pem",
            f"NO_PROXY=.svc,{node}",
        ]
        overlay["configMapGenerator"].append({**named, "name": "skillcell-extra-ca", "files": ["ca.pem"]})
        overlay["secretGenerator"][0]["files"] = ["upstream-proxy"]
    (folder / "volume.yaml").write_text(yaml.safe_dump(volume))
    (folder / "kustomization.yaml").write_text(yaml.safe_dump(overlay))
    return certificate
