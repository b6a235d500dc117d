"""What is particular to pods."""

import asyncio
import json
import secrets
import subprocess
import threading
from contextlib import aclosing, contextmanager

import pytest
from kubernetes_asyncio import client, config

from skillcell_runner.backends import OWNER_LABEL
from skillcell_runner.backends.kubernetes.api import Cluster
from skillcell_runner.backends.kubernetes.pod import pod_spec
from skillcell_runner.choose import open_backend
from skillcell_runner.errors import SandboxUnavailable
from skillcell_runner.execution import execute
from tests.runner import test_locks as locks
from tests.support.cells import Cells, Host, job_of, opened, start_a_server_with_two_cells, until
from tests.support.kubernetes import CELLS, kubectl, listed, names


@contextmanager
def enforcing_deny_all():
    """Stands in for a network plugin. Like one, it learns of a pod only after the pod has started."""
    (policy,) = listed("networkpolicies", CELLS)
    assert policy["spec"] == {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    drop = "priority 0; ip saddr @cells drop; ip daddr @cells drop;"
    chains = "".join(f"chain {hook} {{ type filter hook {hook} {drop} }}\n" for hook in ("input", "forward"))
    rules = f"table ip enforced {{\nset cells {{ type ipv4_addr; }}\n{chains}}}\n"
    subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)
    watch = ["kubectl", "get", "pods", "-n", CELLS, "--watch", "-o", 'jsonpath={.status.podIP}{"\\n"}']

    def follow(lines):
        for address in filter(None, map(str.strip, lines)):
            subprocess.run(["nft", f"add element ip enforced cells {{ {address} }}"], check=True)

    with subprocess.Popen(watch, stdout=subprocess.PIPE, text=True) as watcher:
        follower = threading.Thread(target=follow, args=[watcher.stdout])
        follower.start()
        try:
            yield
        finally:
            watcher.kill()
            follower.join()
            subprocess.run(["nft", "delete table ip enforced"], check=True)


async def test_with_neither_a_policy_nor_the_guest_s_cut_the_cluster_is_refused(pod_options):
    options = pod_options(cut_network=False)
    with pytest.raises(SandboxUnavailable, match="reached the server's canary: no NetworkPolicy"):
        await open_backend(options, print)
    assert not names("pods,leases", CELLS, "--selector", f"{OWNER_LABEL}={options.owner}")


async def test_an_enforced_policy_is_enough_and_each_pod_must_prove_it(pod_options, node):
    with enforcing_deny_all():
        backend = await open_backend(pod_options(cut_network=False), print)
        await locks.check_no_network(Cells(backend, None, None, [node]))
    try:
        for attempt in (backend.start, backend.check):
            with pytest.raises(SandboxUnavailable, match="canary"):
                await attempt()
    finally:
        await backend.aclose()


async def test_nothing_from_the_stream_reaches_the_node_s_logs(cells, cluster_state):
    marker = secrets.token_hex(8)
    source = f"""
        print("{marker}", file=sys.stderr)
        post("/command", "{marker}")
        for path in ("/dev/termination-log", "/root/termination-log", "/proc/1/fd/1"):
            attempt(lambda: open(path, "w").write("{marker}"))
        say("{marker}")
    """
    cell = await cells.backend.start()
    assert marker.encode() in (await execute(cell, job_of(source), Host())).stdout
    control = secrets.token_hex(8)
    overrides = {"spec": {"automountServiceAccountToken": False, "restartPolicy": "Never"}}
    run = ["run", "talker", "--image", "skillcell-cell:local", "--overrides", json.dumps(overrides)]
    await asyncio.to_thread(kubectl, *run, "--", "echo", control)

    def logged(word):
        places = ["/var/log", cluster_state / "log", cluster_state / "kubelet/pods"]
        # A pod's volumes are its own memory, and hold the script.
        search = ["grep", "-rl", "--exclude-dir", "kubernetes.io~empty-dir", word, *places]
        return subprocess.run(search, capture_output=True, check=False).stdout

    await until(lambda: logged(control))
    assert not logged(marker)
    await cell.destroy()


async def test_a_pod_has_a_deadline_an_owner_and_the_runtime_class(pod_options):
    runtime_class = "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: plain}, handler: runc}"
    kubectl("apply", "-f", "-", stdin=f"---\n{runtime_class}")
    async with opened(pod_options(oci_runtime="plain", longest_run_seconds=100)) as backend:
        (pod,) = listed("pods", CELLS, "--field-selector", f"metadata.name={(await backend.start()).id}")
    assert (pod["spec"]["runtimeClassName"], pod["spec"]["activeDeadlineSeconds"]) == ("plain", 3700)
    assert [owner["kind"] for owner in pod["metadata"]["ownerReferences"]] == ["Lease"]


async def test_pods_that_race_for_the_quota_are_all_made(pod_options, cluster_state):
    options = pod_options()
    spec = pod_spec(options.image, options.limits, 60, None) | {"schedulerName": "nobody"}

    async def come_and_go(cluster):
        made = set()
        for _ in range(25):
            body = {"metadata": {"generateName": "racer-"}, "spec": spec}
            name = (await cluster.call("create", "pod", body=body))["metadata"]["name"]
            await cluster.delete("pod", name)
            made.add(name)
        return len(made)

    async def keep_changing_the_quota():
        """As the quota's controller and the other API servers do."""
        async with await config.new_client_from_config(str(cluster_state / "kubeconfig")) as admin:
            for turn in range(200):
                change = {"metadata": {"annotations": {"turn": str(turn)}}}
                await client.CoreV1Api(admin).patch_namespaced_resource_quota("cells", CELLS, change)

    async with aclosing(await Cluster.connect(CELLS, options.kubeconfig)) as cluster:
        racers = asyncio.gather(*(come_and_go(cluster) for _ in range(16)), return_exceptions=True)
        counts, _ = await asyncio.gather(racers, keep_changing_the_quota())
    assert counts == [25] * 16


async def test_a_killed_server_s_pods_end_at_once_and_go_with_its_lease(cells, pod_options):
    options = pod_options()
    its_own = ("--selector", f"{OWNER_LABEL}={options.owner}")
    server = await start_a_server_with_two_cells(options)
    assert set((await server.stdout.readline()).decode().split()) == names("pods", CELLS, *its_own)
    server.kill()
    await server.wait()
    await until(
        lambda: [pod["status"]["phase"] for pod in listed("pods", CELLS, *its_own)] == ["Succeeded"] * 2
    )

    assert await cells.backend.sweep() == 0
    (lease,) = names("leases", CELLS, *its_own)
    lapse = '{"spec": {"leaseDurationSeconds": 1}}'
    kubectl("patch", "lease", lease, "--namespace", CELLS, "--type", "merge", "--patch", lapse)
    await until(lambda: not names("pods,leases", CELLS, *its_own))
    assert await cells.said("say('unharmed')") == "unharmed"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"image": None}, "needs a cell image"),
        ({"image": "Not An Image"}, "InvalidImageName"),
        ({"oci_runtime": "absent"}, 'RuntimeClass "absent" not found'),
        ({"namespace": "skillcell"}, "forbidden"),
        ({"kubeconfig": "/absent"}, "no Kubernetes configuration"),
    ],
)
async def test_a_bad_setting_is_named(pod_options, changes, words):
    with pytest.raises(SandboxUnavailable, match=words):
        await open_backend(pod_options(**changes), print)


def test_the_server_s_role_ends_at_the_cells_namespace(server_kubeconfig):
    def may(*words):
        command = ["kubectl", "--kubeconfig", server_kubeconfig, "auth", "can-i", *words]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    assert may("create", "pods", "-n", CELLS)
    assert not may("get", "pods", "-n", "skillcell")
    assert not may("get", "secrets", "-n", CELLS)
    assert not may("delete", "networkpolicies", "-n", CELLS)
    assert not may("list", "nodes")
