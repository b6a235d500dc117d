"""The Docker engine, where one answers."""

from docker import DockerClient

from skillcell_runner.backends.docker import NoEngine, connect
from skillcell_server.base.settings import Settings


def the_engine() -> DockerClient:
    return connect()[0]


def any_engine() -> DockerClient | None:
    try:
        return the_engine()
    except NoEngine:
        return None


def engine_for_cells(settings: Settings) -> DockerClient | None:
    return any_engine() if settings.sandbox in ("auto", "docker") else None
