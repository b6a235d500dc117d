import asyncio
import os
from pathlib import Path

import pytest
import yaml

from tests.support.cells import Cells, opened, options_for
from tests.support.kubernetes import CELLS, MANIFESTS, kubectl, names
from tests.support.machine import lacking
from tests.support.service import eventually


@pytest.fixture(scope="session")
def cluster_state():
    """Only the cluster that the script made will do, never one that KUBECONFIG happens to name."""
    if "CLUSTER_STATE" not in os.environ:
        lacking("no test cluster: run scripts/test-kubernetes")
    return Path(os.environ["CLUSTER_STATE"])


@pytest.fixture(scope="session")
def node(cluster_state):
    return os.environ["CLUSTER_NODE"]


@pytest.fixture(scope="session")
def server_kubeconfig(cluster_state):
    """The server's own service account, so that every test also shows that its role is enough."""
    account = list(yaml.safe_load_all((MANIFESTS / "server.yaml").read_text()))[:2]
    kubectl("apply", "-f", "-", "-f", MANIFESTS / "cells.yaml", stdin=yaml.safe_dump_all(account))
    eventually(lambda: names("serviceaccounts", CELLS))
    eventually(lambda: "used" in kubectl("get", "quota", "cells", "--namespace", CELLS, "--output", "yaml"))
    config = yaml.safe_load((cluster_state / "kubeconfig").read_text())
    config["users"][0]["user"]["token"] = kubectl("create", "token", "skillcell", "-n", "skillcell").strip()
    path = cluster_state / "server-kubeconfig"
    path.write_text(yaml.safe_dump(config))
    return path


@pytest.fixture(scope="session")
def pod_options(server_kubeconfig):
    image = "skillcell-cell:local"
    return lambda **changes: options_for(
        "kubernetes", **{"image": image, "kubeconfig": str(server_kubeconfig), **changes}
    )


@pytest.fixture(scope="session")
async def cells(pod_options, node):
    async def exists(cell):
        return cell.id in await asyncio.to_thread(names, "pods", CELLS)

    async def remove(cell):
        await asyncio.to_thread(kubectl, "delete", "pod", cell.id, "--namespace", CELLS)

    async with opened(pod_options()) as backend:
        yield Cells(backend, exists, remove, [node])
