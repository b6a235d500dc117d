"""The locks that Docker and bubblewrap keep, on rootless Podman."""

import asyncio
import re
from contextlib import closing

import docker
import pytest

from skillcell_runner.choose import open_backend
from skillcell_runner.errors import SandboxUnavailable
from skillcell_runner.image.bases import LOCAL_BASE, Bases
from skillcell_runner.image.builder import tag_for
from skillcell_runner.image.cell import ensure_cell_image, read_recipe
from tests.runner.test_locks import *  # noqa: F403
from tests.support.cells import Cells, opened, options_for


@pytest.fixture(scope="module")
async def cells(podman):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", podman)
        async with opened(options_for("docker")) as backend:
            yield Cells(backend, None, None)


async def test_podman_adds_no_writable_mount(cells):
    """Landlock would refuse the writes too, but not every kernel has it."""
    source = """
        mounts = {line.split()[1] for line in open("/proc/mounts")}
        say(sorted(path for path in mounts if os.path.isdir(path) and os.access(path, os.W_OK)))
    """
    assert set(await cells.said(source)) - {"/dev/mqueue"} == {"/tmp"}


async def test_a_runtime_that_podman_would_ignore_is_refused(cells):
    with pytest.raises(SandboxUnavailable, match="would run cells with runc, not with runsc"):
        await open_backend(options_for("docker", oci_runtime="runsc"), print)


async def test_no_container_outlives_its_cell(cells, podman):
    started = [await cells.backend.start() for _ in range(3)]
    await asyncio.gather(*(cell.destroy() for cell in started))
    with closing(docker.DockerClient(podman)) as client:
        assert client.api.containers(all=True, filters={"name": [cell.id for cell in started]}) == []


def test_podman_builds_an_image(podman, cell_image, monkeypatch):
    monkeypatch.setattr("skillcell_runner.image.cell.prepare_bases", lambda *_: Bases(LOCAL_BASE, None))
    ours = read_recipe()
    # The step that names a file which may be missing is the one that builders differ on.
    (optional,) = re.findall(r"COPY .*extra-ca.*", ours["Dockerfile"].decode())
    steps = f'FROM localhost/{cell_image} AS cell\n{optional}\nRUN ["test", "-s", "/requirements/cell.txt"]\n'
    recipe = {**ours, "Dockerfile": steps.encode()}
    with closing(docker.DockerClient(podman)) as client:
        assert ensure_cell_image(client, print, recipe=recipe) == tag_for("cell", recipe)
        assert client.images.get(tag_for("cell", recipe)).labels["skillcell.bun"] == "no"
