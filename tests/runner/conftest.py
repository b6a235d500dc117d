import asyncio
from contextlib import closing

import docker
import psutil
import pytest

from tests.support.cells import Cells, opened, options_for


def processes_of(cell):
    """bwrap and all under it."""
    try:
        bwrap = psutil.Process(int(cell.id.split("-")[1]))
        return [bwrap, *bwrap.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


@pytest.fixture(scope="session")
async def bubblewrap_cells():
    async def exists(cell):
        return bool(processes_of(cell))

    async def remove(cell):
        processes_of(cell)[1].kill()

    async with opened(options_for("bubblewrap")) as backend:
        yield Cells(backend, exists, remove)


@pytest.fixture(scope="session")
async def docker_cells():
    async def exists(cell):
        return bool(await asyncio.to_thread(client.api.containers, all=True, filters={"name": cell.id}))

    async def remove(cell):
        await asyncio.to_thread(client.api.remove_container, cell.id, force=True)

    async with opened(options_for("docker")) as backend:
        with closing(docker.from_env()) as client:
            yield Cells(backend, exists, remove)


@pytest.fixture(scope="session", params=["bubblewrap", "docker"])
def cells(request):
    return request.getfixturevalue(f"{request.param}_cells")
